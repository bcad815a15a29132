"""Which parts of a comment are its author's own visible words."""

from flowkeeper.text.raw_html import elements, markup
from flowkeeper.text.spans import Region, splice
from flowkeeper.text.structure import parse, region

_SET_APART = ("Code", "CodeBlock", "BlockQuote", "Image", "FootnoteDefinition")
_SET_APART_IN_HTML = ("code", "pre", "blockquote", "kbd", "samp", "tt")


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
            *(span for name in _SET_APART_IN_HTML for span in elements(tags, name, len(markdown))),
        ]
        self._excluded = Region(self._apart)

    def __contains__(self, position: int) -> bool:
        return position in self._text and position not in self._excluded

    def masked(self, filler: str) -> str:
        """The Markdown at its own length, with `filler` for each character that is set apart."""
        edits = []
        position = 0
        for start, end in sorted(self._apart):
            if end > position:
                start = max(start, position)
                edits.append((start, end, filler * (end - start)))
                position = end
        return splice(self._markdown, edits)
