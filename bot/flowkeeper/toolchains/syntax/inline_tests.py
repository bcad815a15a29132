"""The tests that Rust keeps inside its source files."""

import re
from typing import NamedTuple

from tree_sitter import Node

from flowkeeper.toolchains.syntax.parsing import parse, replaced, start_with_attributes, text_of

_FOR_TESTS = re.compile(
    rb"#\[\s*(?:cfg\(\s*(?:test|all\((?:[^()]|\([^()]*\))*?(?<![\"\w-])test\s*[,)].*?)\s*\)\s*\]"
    rb"|(?:\w+::)*(?:test|rstest|test_case|quickcheck)\b)",
    re.DOTALL,
)
# The headings of the modules and `impl` blocks around an item, then its own.
Place = tuple[bytes, ...]


class _Layout(NamedTuple):
    tests: dict[Place, tuple[int, int]]
    # Where each container's last item ends.
    ends: dict[Place, int]


def keeps_tests_inline(path: str) -> bool:
    return path.endswith(".rs")


def inline_tests(source: bytes) -> list[bytes]:
    return [source[start:end] for start, end in spans_of_tests(source)]


def spans_of_tests(source: bytes) -> list[tuple[int, int]]:
    return list(_layout(source).tests.values())


def with_tests_of(donor: bytes, source: bytes) -> bytes:
    """The source's code, with the donor's tests in place of its own."""
    theirs = {place: donor[start:end] for place, (start, end) in _layout(donor).tests.items()}
    ours = _layout(source)
    edits = [
        # One that goes takes the space before it along, so that this undoes an addition exactly.
        (start, end, theirs[place]) if place in theirs else (len(source[:start].rstrip()), end, b"")
        for place, (start, end) in ours.tests.items()
    ]
    for container, end in ours.ends.items():
        added = [
            text for place, text in theirs.items() if place[:-1] == container and place not in ours.tests
        ]
        edits.append((end, end, b"".join(b"\n\n" + text for text in added)))
    return replaced(source, edits)


def _layout(source: bytes) -> _Layout:
    found, root = _Layout({}, {}), parse("lib.rs", source)
    containers: list[tuple[Place, Node]] = [((), root)] if root else []
    for outer, container in containers:
        items = container.named_children
        found.ends[outer] = items[-1].end_byte if items else container.start_byte + bool(outer)
        for item in items:
            if item.type.endswith(("attribute_item", "comment")):
                continue
            start, body = start_with_attributes(item), item.child_by_field_name("body")
            heading = source[item.start_byte : body.start_byte] if body else text_of(item)
            place = (*outer, b" ".join(heading.split()))
            while place in found.tests or place in found.ends:
                place = (*outer, place[-1] + b"'")
            if _FOR_TESTS.search(re.sub(rb"(?m)^\s*//.*", b"", source[start : item.start_byte])):
                found.tests[place] = start, item.end_byte
            elif body and item.type in ("mod_item", "impl_item"):
                found.ends[place] = 0
                containers.append((place, body))
    return found
