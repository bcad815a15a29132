"""Word. The body is written as XML, since python-docx searches the whole document at each addition."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from html import escape
from itertools import count
from urllib.parse import quote

from docx.document import Document as WordDocument
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from flowkeeper.export.direction import RTL_LETTERS, block_reads_rtl, reads_rtl
from flowkeeper.export.document import (
    Block,
    Code,
    Document,
    Heading,
    Listing,
    Paragraph,
    Quote,
    Rule,
    Span,
    Table,
)
from flowkeeper.export.paper import MAX_COLUMNS, Paper, paper_for
from flowkeeper.export.writers.word_styles import W, blank_document

# In twentieths of a point.
INDENT, UPRIGHT, SIDEWAYS = 400, 9638, 14570
# In the order that Word's schema wants.
_MARKS = {
    "bold": "<w:b/><w:bCs/>",
    "italic": "<w:i/><w:iCs/>",
    "strike": "<w:strike/>",
    "sup": '<w:vertAlign w:val="superscript"/>',
    "sub": '<w:vertAlign w:val="subscript"/>',
}
# Word takes the direction of spaces and punctuation from their run. These split off what reads the other way.
_LTR_STRETCH = re.compile(rf"([A-Za-z](?:[^{RTL_LETTERS}]*[A-Za-z0-9])?(?:\(\))?)")
_RTL_STRETCH = re.compile(rf"([{RTL_LETTERS}](?:[^A-Za-z]*[{RTL_LETTERS}])?)")
_BREAKS = {"\n": "<w:br/>", "\t": "<w:tab/>"}
_LRM = "<w:r><w:t>\u200e</w:t></w:r>"


def write(document: Document) -> bytes:
    paper = paper_for(document)
    word = blank_document(document, paper.is_sideways)
    page = word.element.body[-1]
    for xml in _Body(word, paper).blocks(document.blocks, _Place(document.is_rtl)):
        page.addprevious(parse_xml(re.sub("^<[\\w:]+", f"\\g<0> {nsdecls('w', 'r')}", xml)))
    output = io.BytesIO()
    word.save(output)
    return output.getvalue()


@dataclass(frozen=True)
class _Place:
    is_rtl: bool
    style: str = "Normal"
    indent: int = 0
    # How many lists it is in.
    level: int = 0


class _Body:
    def __init__(self, word: WordDocument, paper: Paper) -> None:
        self._word, self._paper = word, paper
        self._numbering = word.part.numbering_part.element
        # Above the template's own.
        self._ids = count(100)
        self._links: dict[str, str] = {}

    def blocks(self, blocks: list[Block], place: _Place) -> Iterator[str]:
        for block in blocks:
            here = replace(place, is_rtl=block_reads_rtl(block, place.is_rtl))
            match block:
                case Heading():
                    yield self._paragraph(block.spans, replace(here, style=f"Heading{block.level}"))
                case Paragraph():
                    yield self._paragraph(block.spans, here)
                case Code():
                    yield self._paragraph([Span(block.text)], replace(here, style="SourceCode", is_rtl=False))
                case Quote():
                    yield from self.blocks(block.blocks, replace(here, style="Quote", indent=here.indent + 1))
                case Listing():
                    yield from self._listing(block, here)
                case Rule():
                    yield self._paragraph([], replace(here, style="Rule"))
                case Table():
                    for part in block.sliced(MAX_COLUMNS):
                        yield self._table(part, here)
                        # Word joins two tables that touch.
                        yield self._paragraph([], replace(here, style="AfterTable"))

    def _listing(self, listing: Listing, place: _Place) -> Iterator[str]:
        inside = _Place(place.is_rtl, "ListParagraph", place.indent + 1, place.level + 1)
        level = f'<w:ilvl w:val="{min(place.level, 8)}"/>'
        marker = f'<w:numPr>{level}<w:numId w:val="{self._new_list(listing, inside)}"/></w:numPr>'
        for item in listing.items:
            lead = item[0] if item and isinstance(item[0], Paragraph) else None
            yield self._paragraph(lead.spans if lead else [], inside, marker=marker)
            yield from self.blocks(item[1:] if lead else item, inside)

    def _new_list(self, listing: Listing, inside: _Place) -> int:
        """Each has a numbering of its own, or it would count on from the last."""
        key, level = next(self._ids), min(inside.level - 1, 8)
        kind, sign = ("bullet", "•◦"[level % 2]) if listing.start is None else ("decimal", f"%{level + 1}.")
        levels = "".join(
            f'<w:lvl w:ilvl="{each}"><w:start w:val="{listing.start or 0}"/><w:numFmt w:val="{kind}"/>'
            f'<w:lvlText w:val="{sign}"/><w:lvlJc w:val="left"/>'
            f'<w:pPr><w:ind w:left="{INDENT * inside.indent}" w:hanging="320"/></w:pPr></w:lvl>'
            for each in range(level + 1)
        )
        self._numbering.insert(
            0, parse_xml(f'<w:abstractNum {W} w:abstractNumId="{key}">{levels}</w:abstractNum>')
        )
        self._numbering.append(
            parse_xml(f'<w:num {W} w:numId="{key}"><w:abstractNumId w:val="{key}"/></w:num>')
        )
        return key

    def _table(self, table: Table, place: _Place) -> str:
        shares, aligns = self._paper.widths(table), table.aligns(place.is_rtl)
        room = (SIDEWAYS if self._paper.is_sideways else UPRIGHT) - INDENT * place.indent
        widths = [round(room * share / sum(shares)) for share in shares]
        rows = []
        for down, row in enumerate(table.rows):
            cells = []
            for cell, width, align in zip(row, widths, aligns, strict=True):
                own = _Place(reads_rtl(cell.spans, otherwise=False), "TableText" if down else "TableHeading")
                # To Word, "left" is the side where a paragraph starts.
                at_start = (align == "start") == (own.is_rtl == place.is_rtl)
                side = "center" if align == "center" else "left" if at_start else "right"
                text = self._paragraph(cell.spans, own, side=side)
                cells.append(f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/></w:tcPr>{text}</w:tc>')
            # Word would cut off a row that may not split and is taller than a page.
            is_short = all(len(cell.text) < 100 and "\n" not in cell.text for cell in row)
            layout = "<w:cantSplit/>" * is_short + "<w:tblHeader/>" * (down == 0)
            rows.append(f"<w:tr><w:trPr>{layout}</w:trPr>{''.join(cells)}</w:tr>")
        grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
        return (
            f'<w:tbl><w:tblPr><w:tblStyle w:val="ReportTable"/>{"<w:bidiVisual/>" * place.is_rtl}'
            f'<w:tblW w:w="{room}" w:type="dxa"/><w:tblInd w:w="{INDENT * place.indent + 90}" w:type="dxa"/>'
            '<w:tblLayout w:type="fixed"/><w:tblLook w:val="0620" w:firstRow="1"/></w:tblPr>'
            f"<w:tblGrid>{grid}</w:tblGrid>{''.join(rows)}</w:tbl>"
        )

    def _paragraph(self, spans: list[Span], place: _Place, marker: str = "", side: str = "") -> str:
        layout = [
            f'<w:pStyle w:val="{place.style}"/>',
            marker,
            "<w:bidi/>" * place.is_rtl,
            f'<w:ind w:left="{INDENT * place.indent}"/>' if place.indent and not marker else "",
            side and f'<w:jc w:val="{side}"/>',
        ]
        runs = "".join(self._linked(span, "".join(_runs(span, place.is_rtl))) for span in spans)
        return f"<w:p><w:pPr>{''.join(layout)}</w:pPr>{runs}</w:p>"

    def _linked(self, span: Span, runs: str) -> str:
        if not span.link:
            return runs
        if span.link not in self._links:
            key = self._links[span.link] = f"rId{next(self._ids)}"
            # Word refuses a whole file for one malformed address.
            address = quote(span.link, safe="%/:?#[]@!$&'()*+,;=")
            self._word.part.rels.add_relationship(RELATIONSHIP_TYPE.HYPERLINK, address, key, is_external=True)
        return f'<w:hyperlink r:id="{self._links[span.link]}">{runs}</w:hyperlink>'


def _runs(span: Span, in_rtl: bool) -> Iterator[str]:
    is_code = "code" in span.marks
    style = "InlineCode" if is_code else "Hyperlink" if span.link else ""
    marks = span.marks - {"sub"} if "sup" in span.marks else span.marks
    font = (style and f'<w:rStyle w:val="{style}"/>') + "".join(
        _MARKS[mark] for mark in _MARKS if mark in marks
    )
    is_rtl = in_rtl and not is_code
    # Punctuation at the edge of code would jump to its other end.
    guard = _LRM if in_rtl and is_code else ""
    yield guard
    for at, stretch in enumerate((_LTR_STRETCH if is_rtl else _RTL_STRETCH).split(span.text)):
        if stretch:
            pieces = filter(None, re.split("([\n\t])", stretch))
            text = "".join(
                _BREAKS.get(it) or f'<w:t xml:space="preserve">{escape(it)}</w:t>' for it in pieces
            )
            yield f"<w:r><w:rPr>{font}{'<w:rtl/>' * (is_rtl != at % 2)}</w:rPr>{text}</w:r>"
    yield guard
