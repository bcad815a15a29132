"""Syntax trees, for the languages whose projects need no configuration."""

from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from posixpath import splitext

from tree_sitter import Language, Node, Parser

# A larger file was generated, and is compared as bytes.
MAX_BYTES = 2_000_000
_SUFFIXES = {
    "python": ".py .pyi",
    "javascript": ".js .jsx .mjs .cjs",
    "typescript": ".ts .mts .cts",
    "tsx": ".tsx",
    "go": ".go",
    "rust": ".rs",
    "java": ".java",
    "kotlin": ".kt .kts",
    "c": ".c",
    "cpp": ".cc .cpp .cxx .h .hh .hpp .hxx",
}
_LANGUAGES = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def language_of(path: str) -> str | None:
    return _LANGUAGES.get(splitext(path)[1])


def parse(path: str, source: bytes) -> Node | None:
    name = language_of(path)
    return Parser(_grammar(name)).parse(source).root_node if name and len(source) <= MAX_BYTES else None


@cache
def _grammar(name: str) -> Language:
    if name in ("typescript", "tsx"):
        return Language(getattr(import_module("tree_sitter_typescript"), f"language_{name}")())
    return Language(import_module(f"tree_sitter_{name}").language())


def walk(root: Node, enters: Callable[[Node], bool] = lambda _: True) -> Iterator[Node]:
    """In source order, without recursion: a long chain of calls is as deep as it is long."""
    stack = [root]
    while stack:
        yield (node := stack.pop())
        if enters(node):
            stack += reversed(node.children)


def text_of(node: Node | None) -> bytes:
    return node.text or b"" if node else b""


def start_with_attributes(node: Node) -> int:
    """Rust's attributes and doc comments stand beside their item, where other grammars put them in it."""
    while (before := node.prev_sibling) and (
        before.type == "attribute_item" or before.child_by_field_name("outer")
    ):
        node = before
    return node.start_byte


def replaced(source: bytes, edits: list[tuple[int, int, bytes]]) -> bytes:
    """Each edit is a span and its new text. One that lies inside another is left out."""
    pieces, position = [], 0
    for start, end, text in sorted(edits, key=lambda edit: (edit[0], -edit[1])):
        if start >= position:
            pieces += [source[position:start], text]
            position = end
    return b"".join([*pieces, source[position:]])
