"""One HTML file that runs nothing and loads nothing."""

from html import escape
from pathlib import Path

from flowkeeper.export.direction import block_reads_rtl, reads_rtl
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

_TAGS = {"code": "code", "bold": "strong", "italic": "em", "strike": "del", "sup": "sup", "sub": "sub"}


def write(document: Document) -> bytes:
    return f"""<!doctype html>
<html lang="{document.language}" {_dir(document.is_rtl)}>
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>{escape(document.title)}</title>
<style>
{Path(__file__).with_name("html.css").read_text()}</style>
</head>
<body>
{_blocks(document.blocks, document.is_rtl)}
</body>
</html>
""".encode()


def _dir(is_rtl: bool) -> str:
    return 'dir="rtl"' if is_rtl else 'dir="ltr"'


def _blocks(blocks: list[Block], is_rtl: bool) -> str:
    return "\n".join(_block(block, block_reads_rtl(block, is_rtl)) for block in blocks)


def _block(block: Block, is_rtl: bool) -> str:
    way = _dir(is_rtl)
    match block:
        case Heading():
            return f"<h{block.level} {way}>{_spans(block.spans)}</h{block.level}>"
        case Paragraph():
            return f"<p {way}>{_spans(block.spans)}</p>"
        case Code():
            return f"<pre><code>{escape(block.text)}</code></pre>"
        case Quote():
            return f"<blockquote {way}>{_blocks(block.blocks, is_rtl)}</blockquote>"
        case Listing():
            items = "".join(f"<li>{_blocks(item, is_rtl)}</li>\n" for item in block.items)
            tag, start = ("ul", "") if block.start is None else ("ol", f' start="{block.start}"')
            return f"<{tag}{start} {way}>\n{items}</{tag}>"
        case Rule():
            return "<hr>"
        case Table():
            return f'<div class="table" {way}>{_table(block, is_rtl)}</div>'


def _table(table: Table, is_rtl: bool) -> str:
    aligns, rows = table.aligns(is_rtl), []
    for at, row in enumerate(table.rows):
        tag = "td" if at else "th"
        cells = (
            f'<{tag} class="{align}"><bdi {_dir(reads_rtl(cell.spans, otherwise=False))}>'
            f"{_spans(cell.spans)}</bdi></{tag}>"
            for cell, align in zip(row, aligns, strict=True)
        )
        rows.append(f"<tr>{''.join(cells)}</tr>\n")
    return f"<table>\n<thead>{rows[0]}</thead>\n<tbody>{''.join(rows[1:])}</tbody></table>"


def _spans(spans: list[Span]) -> str:
    return "".join(map(_span, spans))


def _span(span: Span) -> str:
    html = escape(span.text).replace("\n", "<br>")
    for tag in (tag for mark, tag in _TAGS.items() if mark in span.marks):
        html = f"<{tag}>{html}</{tag}>"
    return f'<a href="{escape(span.link)}">{html}</a>' if span.link else html
