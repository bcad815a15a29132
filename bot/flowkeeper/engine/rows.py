"""Tests that are rows of one table: the same test with other parameters."""

import re
from collections.abc import Mapping

from flowkeeper.engine.protocol import Case

_PARAMETERS = re.compile(
    # pytest and JUnit, a repeated name, rstest, and a subtest of Go's or an instance of GoogleTest's
    r"(?<=\w)(?:\([^()]*\))?\[.*\]$| #\d+$|::case_\d.*$|(?<=\w)/(?<!::)(?!.*::)[^ ]*$"
    # Values in a title
    r"""|(?<![\w.])-?\d+(?:\.\d+)*\b(?!.*::)|(?<!\w)(["'`]).*?\1|\[[^][]*\]|\{[^{}]*\}""",
    re.DOTALL,
)
_WORD = re.compile(r"[^\W_]+")


def without_parameters(name: str) -> str:
    return _PARAMETERS.sub("", name)


def corrected(
    broken: set[str], witnesses: set[str], base: Mapping[str, Case], now: Mapping[str, Case]
) -> set[str]:
    """Those of the broken tests that have become witnesses. Each row needs a witness of its own."""
    found, free = broken & witnesses, sorted(witnesses - broken)
    for old in sorted(broken - witnesses):
        # A row that is known by its position may have moved. Any other that is still there is no witness.
        if old in now and not _is_numbered(old):
            continue
        if new := next((each for each in free if _is_correction(old, each, base, now)), None):
            found.add(old)
            free.remove(new)
    return found


def _parameters(name: str) -> list[str]:
    return [word for found in _PARAMETERS.finditer(name) for word in _WORD.findall(found[0])]


def _is_numbered(name: str) -> bool:
    return re.search(r"(\[|#|/|::case_)\d+\]?$", name) is not None


def _is_correction(old: str, new: str, base: Mapping[str, Case], now: Mapping[str, Case]) -> bool:
    if without_parameters(old) != without_parameters(new) and not _beside(old, base) & _beside(new, now):
        return False
    before, after = _parameters(old), _parameters(new)
    # A row with several values, none of which is left, was deleted.
    return min(len(before), len(after)) < 2 or not set(before).isdisjoint(after)


def _beside(name: str, cases: Mapping[str, Case]) -> set[str]:
    """The tests that are declared on the same line, as a loop declares them."""
    own = cases[name]
    return {
        other for other, case in cases.items() if own.line and (case.file, case.line) == (own.file, own.line)
    }
