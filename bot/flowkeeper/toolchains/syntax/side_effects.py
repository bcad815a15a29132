"""Statements by which one test may change what later tests see."""

import re
from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from flowkeeper.toolchains.syntax.parsing import text_of, walk

_FUNCTIONS = {
    "function_definition", "function_declaration", "function_expression", "arrow_function",
    "method_declaration", "method_definition", "func_literal", "function_item",
}  # fmt: skip
# By a node's type, the field whose names it declares.
_DECLARING = {
    **dict.fromkeys([*_FUNCTIONS, "lambda_expression"], "parameters"),
    **dict.fromkeys(["variable_declarator", "var_spec", "enhanced_for_statement", "resource"], "name"),
    **dict.fromkeys(["assignment", "for_statement", "for_in_statement"], "left"),
    **dict.fromkeys(["short_var_declaration", "range_clause"], "left"),
    "as_pattern": "alias",
    **dict.fromkeys(["let_declaration", "for_expression"], "pattern"),
}
_ASSIGNMENTS = {
    "assignment", "augmented_assignment", "assignment_statement", "assignment_expression",
    "augmented_assignment_expression", "compound_assignment_expr",
}  # fmt: skip
_OTHER_WRITES = {"delete_statement", "update_expression", "inc_statement", "dec_statement"}
_MEMBERS = {"attribute", "subscript"}
_CALLS = {"call", "call_expression", "method_invocation"}
_ROOT = re.compile(rb"(?:await |del |delete )?\W*([\w$]+)")
_ONLY_CHECKS = re.compile(
    rb"(?i:assert|expect|should|check|verify)|^(require\.|pytest\.|fmt\.|(print|fail|new|self|this)\b)"
    rb"|^(it|test|describe|context|suite|specify)\b"
)
_EXPECTS_ERROR = re.compile(rb"(?i)with [^\n]*(raises|warns)")


def have_same_side_effects(old: Node, new: Node) -> bool:
    """As far as syntax shows. A call whose result is used is taken to have none."""
    functions = [Counter(map(text_of, _outer_functions(root))) for root in (old, new)]
    unchanged = functions[0].keys() & functions[1].keys()
    return Counter(_writes(old, unchanged)) == Counter(_writes(new, unchanged))


def _outside_functions(root: Node) -> Iterator[Node]:
    return walk(root, lambda node: node.type not in _FUNCTIONS)


def _outer_functions(root: Node) -> Iterator[Node]:
    return (node for node in _outside_functions(root) if node.type in _FUNCTIONS)


def _writes(root: Node, unchanged: set[bytes]) -> Iterator[bytes]:
    for node in _outside_functions(root):
        if node.type not in _FUNCTIONS:
            yield from _write(node, set())
        elif text_of(node) not in unchanged:
            own = {name for each in walk(node) for name in _declared(each)}
            yield from (write for each in walk(node) for write in _write(each, own))


def _declared(node: Node) -> list[bytes]:
    names = node.child_by_field_name(_DECLARING[node.type]) if node.type in _DECLARING else None
    found = walk(names, lambda each: each.type not in _MEMBERS) if names else ()
    return [text_of(each) for each in found if each.type.endswith(("identifier", "identifier_pattern"))]


def _write(node: Node, own: set[bytes]) -> list[bytes]:
    """The statement, if it assigns to what is not the function's own, or calls that and drops the result."""
    if node.type == "global_statement" or _is_bare_import(node):
        return [text_of(node)]
    if node.type in _OTHER_WRITES:
        target = text_of(node)
    elif node.type in _ASSIGNMENTS and (left := node.child_by_field_name("left")):
        # In Python that declares a name, where the test's own file is all that sees it.
        is_declaration = node.type == "assignment" and left.type not in _MEMBERS
        target = b"" if is_declaration else text_of(left)
    elif node.type == "expression_statement" and (callee := _callee(node)):
        target = b"" if _ONLY_CHECKS.search(callee) or _must_raise(node) else callee
    else:
        return []
    root = _ROOT.match(target)
    return [text_of(node)] if root and root[1] not in (*own, b"_", b"this") else []


def _is_bare_import(node: Node) -> bool:
    """JavaScript's `import "./plugin.js"`, which is there only for what loading it does."""
    return node.type == "import_statement" and node.named_children[0].type == "string"


def _callee(statement: Node) -> bytes:
    call = statement.named_child(0) if statement.named_child_count else None
    if call and call.type in ("await", "await_expression") and call.named_child_count:
        call = call.named_child(0)
    arguments = call.child_by_field_name("arguments") if call and call.type in _CALLS else None
    return text_of(call)[: arguments.start_byte - call.start_byte] if call and arguments else b""


def _must_raise(statement: Node) -> bool:
    around = statement.parent and statement.parent.parent
    return bool(around and around.type == "with_statement" and _EXPECTS_ERROR.match(text_of(around)))
