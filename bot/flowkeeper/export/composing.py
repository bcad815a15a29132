"""Makes a source into a document. Every text passes through here, and loses its secrets."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from flowkeeper.export.direction import reads_rtl
from flowkeeper.export.document import Block, Document, Heading, Span, Table, plain, spans_in, walk
from flowkeeper.export.reading import blocks_of
from flowkeeper.export.source import Part, Prose, Source
from flowkeeper.text.hazards import BREAK
from flowkeeper.text.html import safe_html
from flowkeeper.text.markdown import code_span, fence_closer, fenced, literal
from flowkeeper.text.secrets import redact
from flowkeeper.text.spans import splice
from flowkeeper.text.structure import normalize, parse

MAX_TITLE = 200
# A terminal's colours, what XML can't hold, and the overrides that make text read as something else.
_UNWANTED = re.compile(
    rf"\x1b\[[0-9;?]*[A-Za-z]|[\0-\x08\x0b-\x1f\x7f-\x9f{BREAK}\u202d\u202e\ufeff\ufffe\uffff]"
)
_FRONT_MATTER = re.compile(r"\A---\n([\w-]+:.*\n(?:.+\n){0,100}?)---$", re.MULTILINE)
_RULES = {"start": "---", "center": ":-:", "end": "--:"}


def compose(source: Source, secrets: Sequence[str], renders: bool = True) -> Document:
    """Unless it `renders`, prose gives no blocks. So Markdown can be had of what is too slow to render."""
    composer, blocks, texts = _Composer(secrets, renders), [], []
    for part in source.parts:
        read, markdown = composer.read(part)
        blocks += read
        texts.append(markdown)
    if len(texts) > 1:
        texts = ["\n\n".join(text.strip("\n") + fence_closer(text.strip("\n")) for text in texts) + "\n"]
    title = plain(blocks[0].spans) if blocks and isinstance(blocks[0], Heading) else ""
    return Document(
        title=" ".join((title or composer.clean(source.name)).split())[:MAX_TITLE],
        language=source.language or ("ar" if reads_rtl(spans_in(*blocks), otherwise=False) else "en"),
        blocks=blocks,
        markdown=texts[0],
        data=composer.data(source.data),
        flat=source.flat and composer.table(source.flat),
    )


class _Composer:
    def __init__(self, secrets: Sequence[str], renders: bool) -> None:
        self._secrets, self._renders = secrets, renders

    def clean(self, text: str) -> str:
        return redact(_UNWANTED.sub("", normalize(text.replace("\0", ""))), self._secrets)

    def read(self, part: Part) -> tuple[list[Block], str]:
        """The blocks, and the same as Markdown."""
        match part:
            case Prose():
                markdown = self.clean(part.markdown)
                markdown = _lowered(markdown, part.under) if part.under else markdown
                shown = _FRONT_MATTER.sub(lambda found: fenced(found[1], "yaml"), markdown)
                # An escape or an entity may have hidden a secret or a control character.
                blocks = blocks_of(self.clean(safe_html(shown))) if self._renders else []
                for heading in (each for each in walk(blocks) if isinstance(each, Heading)):
                    heading.level = max(heading.level, part.under + 1)
                return blocks, markdown
            case Heading():
                heading = replace(part, spans=self._spans(part.spans))
                return [heading], f"{'#' * heading.level} {_inline(heading.spans)}"
            case Table():
                table = self.table(part)
                header, *rows = ([_inline(cell.spans) for cell in row] for row in table.rows)
                lines = [header, [_RULES[align] for align in table.aligns()], *rows]
                return [table], "\n".join(f"| {' | '.join(line)} |" for line in lines)

    def table(self, table: Table) -> Table:
        rows = [[replace(cell, spans=self._spans(cell.spans)) for cell in row] for row in table.rows]
        return replace(table, rows=rows)

    def data(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.data(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self.data(each) for each in value]
        return self.clean(value) if isinstance(value, str) else value

    def _spans(self, spans: list[Span]) -> list[Span]:
        return [replace(span, text=self.clean(span.text)) for span in spans]


def _lowered(markdown: str, under: int) -> str:
    """Its top headings go just below that level, and the others keep their distance."""
    hashes = re.compile("#+")
    starts = (hashes.match(markdown, node.start) for node in parse(markdown) if node.kind == "Heading")
    marks = [mark for mark in starts if mark]
    shift = under + 1 - min((len(mark[0]) for mark in marks), default=0)
    return splice(markdown, ((*mark.span(), "#" * min(6, len(mark[0]) + shift)) for mark in marks))


def _inline(spans: list[Span]) -> str:
    """Our own spans have no mark but `code`."""
    texts = (code_span(span.text, in_table=True) if span.marks else literal(span.text) for span in spans)
    return "".join(texts).replace(BREAK, "")
