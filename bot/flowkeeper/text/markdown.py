"""Putting other people's text, and agents', into what we post."""

import re

from flowkeeper.text.hazards import BREAK, CLOSING_KEYWORD, MENTION, hazards, with_breaks
from flowkeeper.text.structure import normalize, parse

_FENCE = re.compile(r"`{3,}|~{3,}")
_SKIP_CI = re.compile(r"\[((?:skip|no)[ _-](?:ci|actions)|(?:ci|actions)[ _-]skip)\]", re.IGNORECASE)
_SKIP_CHECKS = re.compile(r"(skip)-(checks\s*:)", re.IGNORECASE)
# An underscore between letters or digits is never emphasis.
_PUNCTUATION = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)](?: |$))")
_MARKUP = re.compile(r"\\(?P<escaped>[\\`*_\[\]<>|~&$#+=.)-])|(?P<code>(`++).+?\3)|\*\*")
_LINKING = re.compile(r"@|#(?=\w)|:(?=//|[\w+-]{1,40}+:)|www(?=\.)|\bgh(?=-\d)|^/", re.IGNORECASE)


def defuse(markdown: str) -> str:
    """Make an agent's Markdown inert, and leave its code alone.

    Raw HTML and link definitions are shown as text, and images become links. Follow it with a blank line.
    """
    text = normalize(markdown)
    text = with_breaks(text, hazards(text))
    return text + fence_closer(text)


def defuse_plain(text: str) -> str:
    """The same for a title or a commit message, where backticks protect nothing."""
    text = CLOSING_KEYWORD.sub(r"\g<0> issue", text)
    text = _SKIP_CHECKS.sub(r"\1 \2", _SKIP_CI.sub(r"(\1)", text))
    return MENTION.sub("@" + BREAK, text)


def fit(markdown: str, max_bytes: int, tail: str) -> str:
    """At most `max_bytes` of UTF-8. Text that had to be cut ends with `tail`, in a paragraph of its own."""
    text = normalize(markdown)
    if len(text.encode()) <= max_bytes:
        return text
    ending = "\n\n" + tail.lstrip("\n") if tail else ""
    room = max_bytes - len(ending.encode())
    if room < 0:
        raise ValueError(f"The tail alone is over {max_bytes} bytes")
    reserved = 0
    while True:
        head = _head(text, max(room - reserved, 0))
        closer = fence_closer(head)
        if len(head.encode()) + len(closer) <= room:
            return head + closer + ending
        reserved = max(len(closer), 2 * reserved)


def code_span(text: str, *, in_table: bool = False) -> str:
    """Inline code, on one line."""
    line = " ".join(normalize(text).splitlines()) or " "
    # GitHub knows no mark longer than 80 backticks.
    line = re.sub(r"`{40}(?=`)", r"\g<0>" + BREAK, line)
    if in_table:
        line = re.sub(r"(?<=\\)(?=\|)", BREAK, line).replace("|", r"\|")
    mark = "`" * (_longest_backtick_run(line) + 1)
    padding = " " if line.strip(" ") and (line[0] in "` " or line[-1] in "` ") else ""
    return f"{mark}{padding}{line}{padding}{mark}"


def fenced(text: str, language: str = "") -> str:
    """A code block that nothing in the text can end. It must start a line."""
    # GitHub counts a fence's length only up to 255.
    body = re.sub(r"`{200}(?=`)", r"\g<0>" + BREAK, normalize(text)).removesuffix("\n")
    fence = "`" * max(3, _longest_backtick_run(body) + 1)
    name = re.sub(r"[^\w+#.-]", "", language)
    return f"{fence}{name}\n{body}\n{fence}"


def literal(text: str) -> str:
    """Plain text that shows as it is, in a line or a table cell, and links to nothing."""
    line = _LINKING.sub(r"\g<0>" + BREAK, " ".join(normalize(text).split()))
    return _LIST_NUMBER.sub(r"\1\\\2", _PUNCTUATION.sub(r"\\\g<0>", line))


def plain(markdown: str) -> str:
    """One of our own sentences, for a place that shows no Markdown. Code stays as it is."""
    return _MARKUP.sub(r"\g<escaped>\g<code>", markdown).replace(BREAK, "")


def _longest_backtick_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _head(text: str, size: int) -> str:
    head = text.encode()[:size].decode(errors="ignore")
    # One very long line is better cut than lost.
    if not text.startswith("\n", len(head)) and (line_end := head.rfind("\n")) >= len(head) // 2:
        head = head[:line_end]
    if "`" not in head:
        return head
    # Half a code span is prose, in which a mention would come alive.
    nearby = set(hazards(text[: 2 * size + 1000]))
    exposed = next((position for position in hazards(head) if position not in nearby), None)
    return head if exposed is None else head[: exposed - 1]


def fence_closer(markdown: str) -> str:
    """What ends a fence that would swallow the next paragraph. One in a list or a quote ends with that."""
    if not _FENCE.search(markdown):
        return ""
    last = parse(markdown + "\n\nnext")[-1]
    fence = _FENCE.search(markdown, last.start) if last.kind == "CodeBlock" else None
    if not fence:
        return ""
    return fence[0] if markdown.endswith("\n") else "\n" + fence[0]
