"""Makes each test of a Python or JavaScript file fail when it runs, while the file still loads."""

from tree_sitter import Node

from flowkeeper.toolchains.syntax.parsing import language_of, parse, replaced, text_of, walk

_THROW = b'{ throw new Error("spoilt"); }'
_BODIES = {"python": b"raise AssertionError", "javascript": _THROW, "typescript": _THROW, "tsx": _THROW}


def can_make_fail(path: str) -> bool:
    return language_of(path) in _BODIES


def with_failing_tests(path: str, source: bytes) -> bytes:
    """As it was, where no test is recognised."""
    root, failing = parse(path, source), _BODIES[language_of(path) or ""]
    bodies = filter(None, map(_body_of_test, walk(root))) if root else ()
    return replaced(source, [(body.start_byte, body.end_byte, failing) for body in bodies])


def _body_of_test(node: Node) -> Node | None:
    field = node.child_by_field_name
    if node.type == "function_definition" and text_of(field("name")).startswith(b"test"):
        return field("body")
    if node.type == "call_expression" and text_of(field("function")) in (b"it", b"test"):
        given = field("arguments")
        bodies = (each.child_by_field_name("body") for each in (given.named_children if given else ()))
        return next(filter(None, bodies), None)
    return None
