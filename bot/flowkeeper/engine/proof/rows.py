"""Tests that are rows of one table: the same test with other parameters."""

import re
from collections import defaultdict
from collections.abc import Mapping

from flowkeeper.engine.protocol import Case

# As runners write them: pytest and JUnit, rstest, GoogleTest, and Go.
_SUFFIX = re.compile(
    r"(?<=\w)(?:\([^()]*\))?(\[.*\])$|::case_(\d.*)$|/(\d+)$|(?<=::)(?:Test|Example|Fuzz)\w*/(\S*)$",
    re.DOTALL,
)
_VALUE_IN_TITLE = re.compile(
    r"""(?<![\w.])-?\d+(?:\.\d+)*\b(?!.*::)|(?<!\w)(["'`]).*?\1|\[[^][]*\]|\{[^{}]*\}"""
)
_WORD = re.compile(r"[^\W_]+")
# pytest names a value that it can't print by its argument and its row's position.
_POSITION = re.compile(r"(?<=[a-z])\d+$")


def without_parameters(name: str) -> str:
    if suffix := _SUFFIX.search(name):
        return name[: suffix.start(suffix.lastindex or 0)].rstrip("/")
    return _VALUE_IN_TITLE.sub("", name)


def own_name(test: str) -> str:
    """How the names of all rows of its table begin, without their file or package."""
    return re.split(r"[\[/ ]", test.partition("::")[2])[0]


def is_named(test: str, name: str) -> bool:
    """In Rust, a function's name comes after those of modules that its file doesn't show."""
    return f"::{name}::" in f"::{own_name(test)}::"


def corrected(
    broken: set[str], witnesses: set[str], base: Mapping[str, Case], now: Mapping[str, Case]
) -> set[str]:
    """Those of the broken tests that have become witnesses. Each row needs a witness of its own."""
    found, free = broken & witnesses, sorted(witnesses - broken)
    if not (broken - found and free):
        return found
    then, today = _by_line(base), _by_line(now)
    for old in sorted(broken - found):
        # A row that is known by its position may have moved. Any other that is still there is no witness.
        if old in now and not any(
            word.isdecimal() or _POSITION.search(word) for word in _parameters(old)[:1]
        ):
            continue
        beside = then.get((base[old].file, base[old].line), set())
        for new in free:
            if _is_correction(old, new, not beside.isdisjoint(today.get((now[new].file, now[new].line), ()))):
                found.add(old)
                free.remove(new)
                break
    return found


def _by_line(cases: Mapping[str, Case]) -> dict[tuple[str, int | None], set[str]]:
    """A loop declares its tests on one line, whatever their titles."""
    lines: dict[tuple[str, int | None], set[str]] = defaultdict(set)
    for name, case in cases.items():
        if case.line:
            lines[case.file, case.line].add(name)
    return lines


def _parameters(name: str) -> list[str]:
    if suffix := _SUFFIX.search(name):
        return _WORD.findall(suffix[suffix.lastindex or 0])
    return [word for value in _VALUE_IN_TITLE.finditer(name) for word in _WORD.findall(value[0])]


def _is_correction(old: str, new: str, in_one_loop: bool) -> bool:
    """A row of which no value is left was deleted."""
    before, after = ([_POSITION.sub("", word) for word in _parameters(name)] for name in (old, new))
    pairs = [*zip(before, after, strict=False), *zip(reversed(before), reversed(after), strict=False)]
    keeps_a_value = any(ours == theirs for ours, theirs in pairs)
    is_same_test = without_parameters(old) == without_parameters(new)
    if _SUFFIX.search(old):
        return is_same_test and (keeps_a_value or (len(pairs) == 2 and "".join(before + after).isdecimal()))
    return (is_same_test and keeps_a_value) or (in_one_loop and (keeps_a_value or len(pairs) <= 2))
