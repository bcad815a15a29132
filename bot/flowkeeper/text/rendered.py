"""What GitHub's own parser makes of some Markdown.

It gives no source positions, so it can't do `structure`'s work. It has the last word where the two differ.
"""

import html
from collections.abc import Iterator
from typing import NamedTuple

from flowkeeper.text.cmark import to_html
from flowkeeper.text.raw_html import tags_in

SET_APART_IN_HTML = ("code", "pre", "blockquote", "kbd", "samp", "tt")
# Browsers that know ruby text show nothing of it.
_HIDING = "rp"


class Stretch(NamedTuple):
    """Text that a reader sees, and the tag that follows it."""

    text: str
    is_set_apart: bool
    tag_name: str
    tag: str


def rendered(markdown: str) -> Iterator[Stretch]:
    """Takes normalized Markdown."""
    page = to_html(markdown) + "<br>"
    # For each open element, how many tables it lies in: an end tag can't reach out of a table.
    opened: dict[str, list[int]] = {name: [] for name in (*SET_APART_IN_HTML, _HIDING)}
    tables = position = 0
    for tag in tags_in(page):
        if not opened[_HIDING]:
            text = html.unescape(page[position : tag.start])
            yield Stretch(text, any(opened.values()), tag.name, page[tag.start : tag.end])
        position = tag.end
        if tag.name == "table":
            tables = max(0, tables + (-1 if tag.closes else 1))
        elif tag.name in opened and not tag.closes:
            opened[tag.name].append(tables)
        elif opened.get(tag.name) and opened[tag.name][-1] >= tables:
            opened[tag.name].pop()
