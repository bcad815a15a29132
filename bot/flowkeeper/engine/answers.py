"""Reads the parts of an agent's answer that the engine acts on."""

import re

# Models dress these lines in Markdown: "**VERDICT:** PASS", "## Verdict: `PASS`".
_VERDICT = re.compile(r"^[ \t#*_`-]*VERDICT[ *_`]*:[ \t*_`]*([A-Z]+)(?![A-Z]| *[|/])", re.I | re.M)
_REPLY = re.compile(r"^[ \t*_-]*REPLY #?(\d{1,20})[*_]*:[ \t*_]*(.*)\n?", re.M)


def verdict(artifact: str, words: tuple[str, str]) -> bool | None:
    """Whether the last verdict is the first of the two words; None when there is none."""
    given = [word.upper() for word in _VERDICT.findall(artifact) if word.upper() in words]
    return given[-1] == words[0] if given else None


def split_replies(artifact: str) -> tuple[str, dict[int, str]]:
    """The artifact without its answers to review threads, and those answers by thread."""
    replies = {int(thread): text.strip() for thread, text in _REPLY.findall(artifact)}
    return _REPLY.sub("", artifact), replies
