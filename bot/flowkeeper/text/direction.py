"""Makes Markdown that has Arabic in it read from right to left on GitHub.

GitHub gives a paragraph, a heading or a list the direction of its first letter, and leaves tables and code
blocks left to right. One `dir` around everything would turn the code blocks too. The marks are entities,
which show in the source, and none goes inside code, which people copy.
"""

import re
from collections.abc import Iterator

from flowkeeper.text.spans import Edit, splice
from flowkeeper.text.structure import Node, inline_runs, normalize, parse_warily, region

RIGHT, LEFT = "&rlm;", "&lrm;"
_ARABIC = re.compile("[\u0620-\u064a]")
_LETTER = re.compile(r"[^\W\d_]")
# A mention, or a word such as a commit's id, whose leading digits would be moved to its other end.
_FRAGILE = re.compile(r"(?<!\S)(?:@[\w-]+(?:/[\w.-]+)?|[0-9]+[A-Za-z][A-Za-z0-9]*(?![^\s.,\u060c)]|\.\S))")
_TASK_BOX = re.compile(r"\[[ x]\] ")
_SUMMARY = re.compile(r"<summary(?=>[^<]*[\u0620-\u064a])")


def right_to_left(markdown: str) -> str:
    text = normalize(markdown)
    nodes = parse_warily(text)
    tables = [node for node in nodes if node.kind == "Table" and _ARABIC.search(text, node.start, node.end)]
    in_table = region(tables, "Table")
    edits = [edit for node in tables for edit in _turned_table(text, node)]
    for run in filter(None, inline_runs(nodes)):
        if run[0].start in in_table or any(
            each.kind == "Text" and _ARABIC.search(each.detail) for each in run
        ):
            edits += _marks(text, run, needs_lead=run[0].start not in in_table)
    for node in nodes:
        if node.kind == "HtmlBlock":
            found = _SUMMARY.finditer(text, node.start, node.end)
            edits += [_insert(each.end(), ' dir="rtl"') for each in found]
    return splice(text, edits)


def _insert(position: int, text: str) -> Edit:
    return position, position, text


def _turned_table(text: str, table: Node) -> Iterator[Edit]:
    # Inside a list or a quote, the wrapper would end that.
    if table.start == 0 or text[table.start - 1] == "\n":
        yield _insert(table.start, '<div dir="rtl">\n\n')
        yield _insert(table.end, "\n</div>\n\n" if text[table.end - 1] == "\n" else "\n\n</div>")


def _marks(text: str, run: list[Node], needs_lead: bool) -> Iterator[Edit]:
    letters = (_LETTER.search(node.detail) for node in run if node.kind in ("Text", "Code"))
    first = next(filter(None, letters), None)
    if needs_lead and first and not _ARABIC.match(first[0]):
        yield _insert(_start_of_words(text, run[0].start), RIGHT)
    for node in run:
        if node.kind == "Code":
            yield from _kept_left_to_right(node.start, node.end, node.detail)
        elif node.kind == "Text":
            for word in _FRAGILE.finditer(text, node.start, node.end):
                yield from _kept_left_to_right(*word.span(), word[0])


def _start_of_words(text: str, start: int) -> int:
    if box := _TASK_BOX.match(text, start):
        return box.end()
    # The parser leaves an escape's backslash out of its text.
    return start - text.endswith("\\", 0, start)


def _kept_left_to_right(start: int, end: int, shown: str) -> Iterator[Edit]:
    """Punctuation at an edge would jump to the other one: `/flow` would show as `flow/`."""
    if not shown[:1].isalpha():
        yield _insert(start, LEFT)
    yield _insert(end, RIGHT if shown[-1:].isalpha() else LEFT + RIGHT)
