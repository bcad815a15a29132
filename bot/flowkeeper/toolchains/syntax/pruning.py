"""Takes out of a test file what keeps it from loading, so that its other tests can be judged."""

import re
from collections.abc import Collection

from tree_sitter import Node

from flowkeeper.toolchains.syntax.parsing import parse, replaced, start_with_attributes, text_of, walk

_IMPORTS = {"import_statement", "import_from_statement", "use_declaration", "import_declaration", "import"}
_LISTS = {"named_imports", "use_list", "import_from_statement"}
_CONTAINERS = {
    "module", "program", "source_file", "translation_unit", "declaration_list", "class_body",
    "import_spec_list",
}  # fmt: skip
_TEST_CALL = re.compile(rb"(?:await )?(?:it|test|specify|t\.test)\b")
_PYTHON_STAND_IN = b"pass"


def pruned(path: str, source: bytes, lines: Collection[int], names: Collection[str]) -> bytes:
    """Without the imports of these names, and the tests or other declarations at these lines, from 1."""
    root = parse(path, source)
    if root is None or (root.has_error and not names):
        return source
    nothing = _PYTHON_STAND_IN if root.type == "module" else b""
    edits, mended = [], set[int]()
    for statement in walk(root, lambda node: node.type not in _IMPORTS):
        if statement.type in _IMPORTS and (spans := _listed_imports(statement, names)):
            edits += [(start, end, b"") for start, end in spans]
            mended.update(range(statement.start_point.row + 1, statement.end_point.row + 2))
        elif statement.type in _IMPORTS and _imports_only(statement, names):
            edits.append((statement.start_byte, statement.end_byte, nothing))
    rows = source.split(b"\n")
    for line in set(lines) - mended:
        if 0 < line <= len(rows) and (row := rows[line - 1]).strip():
            point = line - 1, len(row) - len(row.lstrip())
            if node := _declaration(root.descendant_for_point_range(point, point)):
                edits.append((start_with_attributes(node), node.end_byte, nothing))
    return replaced(source, edits)


def _entries(statement: Node) -> list[Node]:
    listing = next((node for node in walk(statement) if node.type in _LISTS), None)
    if listing is None:
        return []
    is_python = listing == statement
    return listing.children_by_field_name("name") if is_python else listing.named_children


def _is_named(entry: Node, names: Collection[str]) -> bool:
    return text_of(entry).partition(b" as ")[0].decode(errors="replace") in names


def _imports_only(statement: Node, names: Collection[str]) -> bool:
    entries = _entries(statement)
    return bool(entries) and all(_is_named(entry, names) for entry in entries)


def _listed_imports(statement: Node, names: Collection[str]) -> list[tuple[int, int]]:
    """The spans to remove from a list of imports in which something else stays."""
    entries = _entries(statement)
    staying = [entry for entry in entries if not _is_named(entry, names)]
    return [
        (entry.start_byte, entries[index + 1].start_byte)
        if entry.start_byte < staying[-1].start_byte
        else (entries[index - 1].end_byte, entry.end_byte)
        for index, entry in enumerate(entries)
        if staying and entry not in staying
    ]


def _declaration(node: Node | None) -> Node | None:
    """The innermost test, or member of a file, module or class, that holds the node."""
    around: list[Node] = []
    while node and node.parent:
        around.append(node)
        node = node.parent
    for each in around:
        parent = each.parent
        assert parent
        if each.type == "expression_statement" and _TEST_CALL.match(text_of(each)):
            return each
        owner = parent.parent.type if parent.parent else ""
        # An anonymous class is part of the test that makes it.
        is_member = parent.type in _CONTAINERS and owner != "object_creation_expression"
        if each.is_named and (is_member or (parent.type, owner) == ("block", "class_definition")):
            return each
    return None
