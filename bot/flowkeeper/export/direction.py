"""Which way text reads."""

import re
from collections.abc import Iterable

from flowkeeper.export.document import Block, Span, Table, spans_in

RTL_LETTERS = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
_WORD = re.compile(rf"([{RTL_LETTERS}]+)|[^\W\d_]+")


def reads_rtl(spans: Iterable[Span], otherwise: bool) -> bool:
    """By its words outside code. Arabic about software often starts with English, and has much of it."""
    words = [bool(word) for span in spans if "code" not in span.marks for word in _WORD.findall(span.text)]
    if not words:
        return otherwise
    return sum(words) / len(words) >= (0.2 if words[0] else 0.5)


def block_reads_rtl(block: Block, otherwise: bool) -> bool:
    if isinstance(block, Table):
        return reads_rtl((span for cell in block.rows[0] for span in cell.spans), otherwise)
    return reads_rtl(spans_in(block), otherwise)
