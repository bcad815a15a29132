"""PDF, by Typst, which shapes and orders Arabic itself and needs no system library.

The document reaches pdf.typ as JSON and is never evaluated, so it can name no file, package or address.
"""

import json
import re
import shutil
import tempfile
from importlib.util import find_spec
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from typing import Any

import typst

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
from flowkeeper.export.formats import FONT_PACKAGES
from flowkeeper.export.paper import MAX_COLUMNS, PADDING, WORD, Paper, paper_for, width_of
from flowkeeper.export.writers.pdf_parts import parts_of
from flowkeeper.text.hazards import BREAK

MAX_COLOURED = 20_000
# The time to lay out a paragraph, or a line of code, grows with the square of its pieces.
MAX_PIECES, MAX_LINE = 200, 2000
MAX_LINK = 4000
# In points.
LONGEST_WORD = 180
# Its letters are joined, so a cut would show.
_ARABIC = re.compile(f"[{RTL_LETTERS}]")
_LONG_LINE = re.compile(f".{{{MAX_LINE}}}(?=.)")


def write(document: Document) -> bytes:
    paper = paper_for(document)
    about = {"title": document.title, "language": document.language, "sideways": paper.is_sideways}
    parts = parts_of(_blocks(document.blocks, document.is_rtl, paper))
    if len(parts) == 1:
        return _typeset(about | {"blocks": parts[0]}, first_page=None)
    # It is slow to import, and few documents need it.
    from pypdf import PdfReader, PdfWriter

    whole = PdfWriter()
    for blocks in parts:
        part = PdfReader(BytesIO(_typeset(about | {"blocks": blocks}, first_page=len(whole.pages) + 1)))
        whole.append(part)
        _free_layouts()
    whole.metadata = part.metadata
    whole.write(written := BytesIO())
    return written.getvalue()


def _typeset(content: dict[str, Any], first_page: int | None) -> bytes:
    """`first_page` is for a part of a document."""
    # The packages' own code is never run.
    specs = filter(None, map(find_spec, FONT_PACKAGES))
    fonts = [folder for spec in specs for folder in spec.submodule_search_locations or ()]
    with tempfile.TemporaryDirectory() as root:
        return typst.compile(
            str(shutil.copy(Path(__file__).with_suffix(".typ"), root)),
            root=root,
            font_paths=fonts,
            sys_inputs={"document": json.dumps(content | {"first-page": first_page})},
            # Joining the parts would drop them.
            pdf_tags=first_page is None,
        )


def _free_layouts() -> None:
    """Typst caches each until ten later documents have not used it, and has no call to clear them."""
    for _ in range(10):
        typst.compile(b"", ignore_system_fonts=True)


def _blocks(blocks: list[Block], is_rtl: bool, paper: Paper) -> list[dict[str, Any]]:
    made = []
    for block in blocks:
        way = block_reads_rtl(block, is_rtl)
        for part in block.sliced(MAX_COLUMNS) if isinstance(block, Table) else [block]:
            made.append({"kind": type(part).__name__, "rtl": way, **_fields(part, way, paper)})
    return made


def _fields(block: Block, is_rtl: bool, paper: Paper) -> dict[str, Any]:
    match block:
        case Heading():
            return {"level": block.level, "spans": _spans(block.spans)}
        case Paragraph():
            return {"spans": _spans(block.spans)}
        case Code():
            language = block.language if block.language and len(block.text) <= MAX_COLOURED else None
            return {"text": _LONG_LINE.sub("\\g<0>\n", block.text), "language": language}
        case Quote():
            return {"blocks": _blocks(block.blocks, is_rtl, paper)}
        case Listing():
            return {"start": block.start, "items": [_blocks(item, is_rtl, paper) for item in block.items]}
        case Rule():
            return {}
        case Table():
            widths = paper.widths(block)
            cells = [
                [reads_rtl(cell.spans, otherwise=False), _spans(cell.spans, width - PADDING)]
                for row in block.rows
                for cell, width in zip(row, widths, strict=True)
            ]
            return {"widths": widths, "aligns": block.aligns(is_rtl), "cells": cells}


def _spans(spans: list[Span], room: float = LONGEST_WORD) -> list[Any]:
    """Each is its pieces, its marks and its link. A line may end between two pieces."""
    return [
        [_pieces(span, min(room, LONGEST_WORD)), list(span.marks), span.link[:MAX_LINK]] for span in spans
    ]


def _pieces(span: Span, room: float) -> list[str]:
    """Typst lets a word that is longer than its line run off the page."""
    text, is_code = span.text, "code" in span.marks
    words = (word for word in WORD.finditer(text) if not _ARABIC.match(word[0]))
    long_words = (word for word in words if width_of(word[0], is_code) > room + 1)
    step = max(2, min(8, int(room / width_of("m"))))
    cuts = [at for word in long_words for at in range(word.start() + step, word.end(), step)]
    pieces = [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]
    # A zero-width space is quicker, but comes along when the text is copied.
    return pieces if len(pieces) <= MAX_PIECES else [BREAK.join(pieces)]
