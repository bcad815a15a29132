"""Which parts of a comment are its author's own visible words."""

import re
import secrets
from collections.abc import Iterable

from flowkeeper.text.raw_html import elements, markup
from flowkeeper.text.rendered import SET_APART_IN_HTML, rendered
from flowkeeper.text.spans import Region, splice
from flowkeeper.text.structure import CARET, parse, region

_SET_APART = ("Code", "CodeBlock", "BlockQuote", "Image", "FootnoteDefinition")
# GitHub drops some of what follows a `[^` that is closed on a later line of its paragraph.
_BROKEN_FOOTNOTE = re.compile(rf"\[{CARET}(?![^\[\]\n]*+\]).*(?>(?:\n[ \t]*+.+)*)")
_FIRST_WORD = re.compile("/?[A-Za-z]*")


class Prose:
    """All but code, quotes, comments and other hidden text. Takes normalized Markdown."""

    def __init__(self, markdown: str) -> None:
        self._markdown = markdown
        nodes = parse(markdown)
        tags = markup(markdown, nodes)
        self._text = region(nodes, "Text", "HtmlBlock")
        self._apart = [
            *((node.start, node.end) for node in nodes if node.kind in _SET_APART),
            *((tag.start, tag.end) for tag in tags),
            *(span for name in SET_APART_IN_HTML for span in elements(tags, name, len(markdown))),
        ]
        doubtful = (m.span() for m in _BROKEN_FOOTNOTE.finditer(self.masked()))
        self._excluded = Region([*self._apart, *doubtful])

    def first_of(self, letters: Iterable[int]) -> int | None:
        """Of these positions of letters, the first that is prose both to our parser and to GitHub's."""
        ours = [at for at in letters if at in self._text and at not in self._excluded]
        # Nothing can hide a comment's first word, so the usual command needn't wait for another process.
        if not ours or _FIRST_WORD.fullmatch(self._markdown, 0, min(ours)):
            return min(ours, default=None)
        # A label among letters changes no syntax, and the author can't guess this one.
        label = secrets.token_hex(8)
        page = rendered(splice(self._markdown, ((at, at, f"x{label}{at}x") for at in ours)))
        shown = " ".join(stretch.text for stretch in page if not stretch.is_set_apart)
        return min(map(int, re.findall(rf"{label}(\d+)", shown)), default=None)

    def masked(self) -> str:
        """The Markdown at its own length, with an x for each character that is set apart."""
        edits = []
        position = 0
        for start, end in sorted(self._apart):
            if end > position:
                start = max(start, position)
                edits.append((start, end, "x" * (end - start)))
                position = end
        return splice(self._markdown, edits)
