"""The examples in documentation that Python and Rust run as tests."""

import re
from collections.abc import Iterator
from itertools import takewhile

from tree_sitter import Node

from flowkeeper.toolchains.syntax.parsing import language_of, parse, replaced, text_of, walk

_EXAMPLE = {
    "python": re.compile(rb"(?m)^[ \t]*>>>.*(?:\n[ \t]*\S.*)*"),
    "rust": re.compile(rb"```.*?```", re.DOTALL),
}


def with_examples_of(path: str, donor: bytes, source: bytes) -> bytes:
    """The source's code, with the donor's documentation wherever the examples in it differ."""
    example = _EXAMPLE.get(language_of(path) or "")
    if example is None:
        return source
    theirs = _documentation(path, donor)
    edits = [
        (start, end, text)
        for owner, (start, end) in _documentation(path, source).items()
        if owner in theirs
        and example.findall(text := donor[slice(*theirs[owner])]) != example.findall(source[start:end])
    ]
    return replaced(source, edits)


def _documentation(path: str, source: bytes) -> dict[tuple[bytes, ...], tuple[int, int]]:
    """The span of each docstring or run of doc comments, by the names of what holds it."""
    root, spans = parse(path, source), {}
    for node in walk(root) if root else ():
        if text := _docstring(node) or _doc_comments(node):
            # Rust's `///` is about the item that follows.
            owner = _item_after(node) if text[0].child_by_field_name("outer") else node
            spans[_names(owner)] = text[0].start_byte, text[-1].end_byte
    return spans


def _docstring(node: Node) -> list[Node]:
    statements = (each for each in node.named_children if each.type != "comment")
    first = next(statements, None) if node.type in ("module", "block") else None
    is_string = first and first.type == "expression_statement" and first.children[0].type == "string"
    return [first] if first and is_string else []


def _doc_comments(node: Node) -> list[Node]:
    def is_doc(each: Node | None) -> bool:
        return each is not None and text_of(each)[:3] == text_of(node)[:3] and each.type == node.type

    if node.type != "line_comment" or text_of(node)[:3] not in (b"///", b"//!") or is_doc(node.prev_sibling):
        return []
    return [node, *takewhile(is_doc, _following(node))]


def _following(node: Node) -> Iterator[Node]:
    while after := node.next_sibling:
        yield (node := after)


def _item_after(node: Node) -> Node:
    return next(
        (each for each in _following(node) if not each.type.endswith(("comment", "attribute_item"))), node
    )


def _names(node: Node | None) -> tuple[bytes, ...]:
    names = []
    while node:
        fields = ("trait", "type") if node.type == "impl_item" else ("name",)
        names += [text_of(node.child_by_field_name(field)) for field in fields]
        node = node.parent
    return tuple(filter(None, names))
