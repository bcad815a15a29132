"""Whether the words that come with a change claim that it fixes something."""

import re

_CLOSES_ISSUE = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s++"
    r"(?:([\w.-]{1,100}+/[\w.-]{1,100}+)?#|gh-|(https?://\S{1,300})/issues/)(\d{1,10})",
    re.IGNORECASE,
)
# Elsewhere in a title these words are mostly names, as in "Add a fix command" and "Read fixed widths".
_TITLE = re.compile(
    r"(?:^|[:;,\])/]|\s-\s|\s(?:and|to)\s|#\d+|[A-Z]-\d+)\W*+fix(?:e[sd]|ing)?\b(?!-)"
    r"|(?<![\w`-])fix(?:es)?(?:\W*$| for\b)|\b(?:bug|hot)[ -]?fix|^\W*+bug\b",
    re.IGNORECASE,
)


def closed_issues(text: str) -> list[tuple[str, int]]:
    """Each one's repository, as a name, an address or nothing, and its number."""
    return [(name or address, int(number)) for name, address, number in _CLOSES_ISSUE.findall(text)]


def claims_fix(title: str, *descriptions: str) -> bool:
    return bool(_TITLE.search(title) or any(map(_CLOSES_ISSUE.search, (title, *descriptions))))
