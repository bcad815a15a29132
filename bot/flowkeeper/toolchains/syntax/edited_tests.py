"""Which tests of a Python, Go or Rust file an edit concerns, where it leaves all that they share alone."""

import re
import sys
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import dropwhile

from tree_sitter import Node

from flowkeeper.toolchains.syntax.parsing import language_of, parse, start_with_attributes, text_of, walk

_IS_TEST = {
    "python": re.compile(r"test"),
    "go": re.compile(r"Test(?!Main$)|Example|Fuzz"),
    "rust": re.compile(r"(?!)"),
}
_RUST_TEST = re.compile(rb"(?m)^\s*#\[(\w+::)*test\b")
_IMPORTS = {"import_statement", "import_from_statement", "future_import_statement"}
_INERT = {"comment", "import_declaration", "package_clause"}
_FIXTURE = re.compile(rb"(?m)^\s*@[\w.]*fixture")
_GO_DECLARATIONS = {"function_declaration", "type_declaration", "var_declaration", "const_declaration"}
# Runners call these by themselves, for every test around.
_HOOK = re.compile(r"(?i)set_?up|tear_?down|pytest|load_tests|__|init$|TestMain$")
# A module, the name taken from it if any, and the name that this binds.
Import = tuple[str, str, str]


@dataclass
class _Parts:
    # By name, as `Class::test` in a class.
    tests: dict[str, bytes] = field(default_factory=dict)
    imports: set[Import] = field(default_factory=set)
    go_imports: set[bytes] = field(default_factory=set)
    # All else, each with the name that it declares or the class that holds it.
    shared: list[tuple[str, bytes]] = field(default_factory=list)
    classes: set[str] = field(default_factory=set)

    def add_test(self, name: str, node: Node) -> None:
        if name in self.tests:
            # It hides the earlier one.
            self.shared.append(("", text_of(node)))
        self.tests[name] = text_of(node)


@dataclass(frozen=True)
class EditedTests:
    """By their names, without their file or package."""

    added: list[str]
    changed: list[str]
    deleted: list[str]
    # The old tests that may fare differently now, since an edited one runs first or an import has gone.
    affected: list[str]
    new_imports: set[Import]

    def may_load_more(self, modules: Collection[str], old_lines: str) -> bool:
        """An old test may work only because a new import has loaded one of the project's `modules`.

        `old_lines` are the imports of the old test files.
        """
        root = parse("imports.py", old_lines.encode())
        nodes = [node for node in root.named_children if node.type in _IMPORTS] if root else []
        loaded = {f"{module}.{name}." for node in nodes for module, name, _ in _imports(node)}
        wanted = {
            f"{module}.{name}." if name and name in modules else f"{module}."
            for module, name, _ in self.new_imports
            if module.partition(".")[0] not in sys.stdlib_module_names
            and ("." in module or module in modules)
        }
        return any(not any(each.startswith(module) for each in loaded) for module in wanted)


def edited_tests(path: str, old: Node, new: Node) -> EditedTests | None:
    """None if the edit may affect the file's other tests."""
    language = language_of(path) or ""
    is_test = _IS_TEST.get(language)
    if is_test is None or old.has_error or new.has_error:
        return None
    before, after = (
        _rust_parts(each) if language == "rust" else _parts(each, is_test) for each in (old, new)
    )
    words = set(re.findall(r"\w+", text_of(old).decode(errors="replace")))

    def is_new(name: str, text: bytes = b"") -> bool:
        is_automatic = _HOOK.match(name) or b"fixture" in text
        return name.isidentifier() and name not in words and not is_automatic

    kept = [each for each in after.shared if not is_new(*each)]
    in_order = [[name for name in a.tests if name in b.tests] for a, b in ((before, after), (after, before))]
    bound = {each for _, _, each in after.imports - before.imports}
    if kept != before.shared or in_order[0] != in_order[1] or (words and not all(map(is_new, bound))):
        return None
    added = [name for name in after.tests if name not in before.tests]
    changed = [name for name in in_order[0] if before.tests[name] != after.tests[name]]
    if any(_is_reused(name, text_of(new)) for name in (*added, *changed)):
        return None
    # A new class may inherit its tests, and a new name may be given one that a function made.
    made = [name for name, text in after.shared if is_new(name, text) and is_test.match(name)]
    added += [*made, *(f"{name}::" for name in sorted(after.classes - before.classes))]
    deleted = [name for name in before.tests if name not in after.tests]
    # Rust's tests run at once, in no order.
    affected = [] if language == "rust" else _affected(before, after)
    return EditedTests(added, changed, deleted, affected, after.imports - before.imports)


def _affected(before: _Parts, after: _Parts) -> list[str]:
    old = [name for name in after.tests if name in before.tests]
    if before.imports - after.imports or before.go_imports - after.go_imports:
        return old
    edited = [name for name, text in after.tests.items() if before.tests.get(name) != text]
    later = set(dropwhile(lambda name: name not in edited, after.tests))
    # unittest runs the tests of a class in the order of their names.
    first = {name.partition("::")[0]: name for name in sorted(edited, reverse=True)}
    return [name for name in old if name in later or name > first.get(name.partition("::")[0], name)]


def _is_reused(test: str, source: bytes) -> bool:
    """By a test that calls it, or a class that inherits it."""
    owner, _, function = (re.escape(part.encode()) for part in test.rpartition("::"))
    inherited = owner and re.search(rb"(?m)^\s*class \w+\([^)]*\b%s\b" % owner, source)
    return bool(inherited or re.search(rb"(?<!def )(?<!func )(?<!fn )\b%s\(" % function, source))


def _parts(root: Node, is_test: re.Pattern[str]) -> _Parts:
    parts = _Parts()
    for node in root.named_children:
        definition, name = _definition(node)
        body = definition.child_by_field_name("body")
        if node.type == "import_declaration":
            parts.go_imports |= {text_of(each) for each in walk(node) if each.type == "import_spec"}
        if node.type in _IMPORTS:
            parts.imports |= _imports(node)
        elif _is_test(node, is_test):
            parts.add_test(name, node)
        elif definition.type == "class_definition" and body:
            parts.classes.add(name)
            parts.shared.append((name, text_of(node)[: body.start_byte - node.start_byte].rstrip()))
            for member in body.named_children:
                if _is_test(member, is_test):
                    parts.add_test(f"{name}::{_definition(member)[1]}", member)
                elif not _is_inert(member):
                    parts.shared.append((name, text_of(member)))
        elif not _is_inert(node):
            parts.shared.append((name, text_of(node)))
    return parts


def _rust_parts(root: Node) -> _Parts:
    """An attribute makes a test there, whatever its name."""
    parts, source, containers = _Parts(), text_of(root), [("", root)]
    for module, container in containers:
        for item in container.named_children:
            is_remark = item.type.endswith("comment") and not item.child_by_field_name("doc")
            if item.type == "attribute_item" or is_remark or item.child_by_field_name("outer"):
                continue
            name, body = module + _text(item.child_by_field_name("name")), item.child_by_field_name("body")
            is_module = item.type == "mod_item" and body
            end = body.start_byte if is_module and body else item.end_byte
            text = source[start_with_attributes(item) - root.start_byte : end - root.start_byte]
            if item.type == "function_item" and _RUST_TEST.search(text) and name not in parts.tests:
                parts.tests[name] = text
            else:
                parts.shared.append(("", text))
            if is_module and body:
                containers.append((f"{name}::", body))
    return parts


def _is_test(node: Node, is_named_so: re.Pattern[str]) -> bool:
    """A fixture often has a name like `test_client`."""
    definition, name = _definition(node)
    is_function = definition.type in ("function_definition", "function_declaration")
    return bool(is_function and is_named_so.match(name) and not _FIXTURE.search(text_of(node)))


def _is_inert(node: Node) -> bool:
    if node.type == "expression_statement":
        return node.named_children[0].type == "string" and b">>>" not in text_of(node)
    # Go's directives are comments, and a package may be imported only for what that does.
    return node.type in _INERT and not re.search(rb'^//go:|\b_ +"', text_of(node))


def _definition(node: Node) -> tuple[Node, str]:
    """Without its decorators, and the one name that it declares, if it does."""
    inner = node.child_by_field_name("definition") or node
    only = inner.named_children[0] if inner.named_child_count == 1 else inner
    if inner.type == "expression_statement":
        named = only.child_by_field_name("left") if only.type == "assignment" else None
    elif inner.type in ("function_definition", "class_definition", *_GO_DECLARATIONS):
        named = inner.child_by_field_name("name") or only.child_by_field_name("name")
    else:
        named = None
    return inner, _text(named)


def _imports(node: Node) -> set[Import]:
    module = (
        "__future__" if node.type.startswith("future") else _text(node.child_by_field_name("module_name"))
    )
    found = set()
    for each in node.children_by_field_name("name"):
        name, alias = (
            _text(each.child_by_field_name("name") or each),
            _text(each.child_by_field_name("alias")),
        )
        found.add((module, name, alias or name) if module else (name, "", alias or name))
    return found or {(module, "*", "*")}


def _text(node: Node | None) -> str:
    return text_of(node).decode(errors="replace")
