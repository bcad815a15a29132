"""Whether two versions of a file are the same program."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from pygments.lexers import TextLexer, find_lexer_class_for_filename
from pygments.token import Comment
from tree_sitter import Node

from flowkeeper.toolchains.syntax.parsing import MAX_BYTES, parse, text_of

# Comments that a compiler, a bundler or a checker obeys.
DIRECTIVE = re.compile(
    rb"\A(?:#!|//(?:go:|line |export |extern |nolint| ?\+build)|/// ?<"
    rb"|# *(?:type:|cython:|distutils:|pragma|noqa|pylint:|mypy:|pyright:|frozen_string_literal:))"
    rb"|\A#.*coding[:=]|@(?:ts-|jsx|flow|vite-ignore|__PURE__)|#__PURE__|sourceMappingURL=|webpack[A-Z]\w+:"
    rb"|eslint-(?:dis|en)able|(?:istanbul|[cv]8) ignore|\A/[/*] *(?i:falls? ?thr(?:ough|u))\W*\Z"
)
# What stands between the children of these is content, not layout.
_LITERAL = re.compile(r"string|literal$|^template_|^regex$|^preproc_arg$|^jsx_text$")
_CODE_LITERALS = ("composite_literal", "func_literal", "lambda_literal", "object_literal")


def same_program(path: str, old: bytes, new: bytes, *, but_for_docs: bool = False) -> bool:
    """Docstrings and Rust's doc comments are part of the program, unless `but_for_docs`."""
    trees = [parse(path, source) for source in (old, new)]
    if trees[0] is None or trees[1] is None or trees[0].has_error or trees[1].has_error:
        # Pygments makes all line endings alike, and a shell does not.
        return (b"\r" in old) == (b"\r" in new) and _uncommented(path, old) == _uncommented(path, new)
    # The comment above this import is C code.
    keeps_comments = path.endswith(".go") and b'import "C"' in new
    shapes = (_shape(tree, keeps_comments, but_for_docs) for tree in trees if tree)
    return all(ours == theirs for ours, theirs in zip_longest(*shapes))


def _shape(root: Node, keeps_comments: bool, but_for_docs: bool) -> Iterator[tuple[int, str, bytes]]:
    stack = [(root, 0)]
    while stack:
        node, depth = stack.pop()
        if node.type.endswith("comment"):
            is_doc = node.child_by_field_name("doc") is not None and not but_for_docs
            if keeps_comments or is_doc or DIRECTIVE.search(text_of(node)):
                yield 0, node.type, text_of(node).strip()
        elif _is_layout(node) or (but_for_docs and _is_docstring(node)):
            continue
        elif node.type == "parenthesized_expression" and root.type == "module":
            # Only in Python do they never mean more than the tree shows.
            stack += [(child, depth) for child in reversed(node.named_children)]
        elif not node.children or (_LITERAL.search(node.type) and node.type not in _CODE_LITERALS):
            yield depth, node.type, _unquoted(node)
        else:
            yield depth, node.type, b""
            stack += [(child, depth + 1) for child in reversed(node.children)]


def _is_layout(node: Node) -> bool:
    if node.type != "," or not (parent := node.parent):
        return node.type == "line_continuation"
    after = node.next_sibling
    while after and after.type.endswith("comment"):
        after = after.next_sibling
    closes = after is not None and after.type in (")", "]", "}")
    # In an index, in a macro's arguments and after another, a last comma has a meaning.
    is_hole = node.prev_sibling is None or not node.prev_sibling.is_named
    return closes and not is_hole and parent.type not in ("subscript", "token_tree", "tuple_pattern")


def _is_docstring(node: Node) -> bool:
    is_string = node.type == "expression_statement" and node.children[0].type == "string"
    return is_string and text_of(node).lstrip(b"rRuU").startswith((b'"""', b"'''"))


def _unquoted(node: Node) -> bytes:
    text = text_of(node)
    return b'"%b"' % text[1:-1] if node.type == "string" and re.fullmatch(rb"'[^'\"]*'", text) else text


def _uncommented(path: str, source: bytes) -> list[str] | bytes:
    """Without a syntax tree, layout may have a meaning, so only comments and blank lines are left out."""
    lexer = find_lexer_class_for_filename(path)
    if lexer is None or lexer is TextLexer or len(source) > MAX_BYTES // 10:
        return source
    kept = [""]
    for kind, text in lexer(stripnl=False, ensurenl=False).get_tokens(
        source.decode(errors="surrogateescape")
    ):
        is_comment = kind in (Comment, Comment.Single, Comment.Multiline)
        if is_comment and not DIRECTIVE.search(text.encode(errors="replace")):
            text = "\n" * text.endswith("\n")
        if not (kept[-1].strip() or text.strip()):
            text = kept.pop() + text
        # Of the space between two tokens, what counts is whether a line ends, and the next one's indent.
        kept.append(text if text.strip() else re.sub(r"\A\s*\n", "\n", text))
    return kept[1:]
