"""Cuts the blocks that pdf.typ takes into parts, since Typst holds over a megabyte for each page."""

import json
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, TypeVar

Item = TypeVar("Item")

# Of JSON. It fills from 30 to 70 pages.
PART_CHARACTERS = 250_000


def parts_of(blocks: list[dict[str, Any]]) -> list[list[dict[str, Any]]]:
    """There is always one."""
    parts = list(_batches(piece for block in blocks for piece in _pieces(block)))
    for part, following in pairwise(parts):
        while len(part) > 1 and part[-1]["kind"] == "Heading":
            following.insert(0, part.pop())
    return parts


def _pieces(block: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A block that fits a part stays as it is."""
    match block["kind"]:
        case "Table":
            cells, count = block["cells"], len(block["widths"])
            for rows in _batches(cells[at : at + count] for at in range(count, len(cells), count)):
                yield block | {"cells": [cell for row in (cells[:count], *rows) for cell in row]}
        case "Listing":
            start = block["start"]
            for items in _batches(block["items"]):
                yield block | {"items": items, "start": start}
                start = None if start is None else start + len(items)
        case "Code":
            yield from (block | {"text": "\n".join(lines)} for lines in _batches(block["text"].split("\n")))
        case "Quote":
            yield from (block | {"blocks": part} for part in parts_of(block["blocks"]))
        case "Paragraph":
            yield from (block | {"spans": spans} for spans in _batches(block["spans"]))
        case _:
            yield block


def _batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    batch: list[Item] = []
    filled = 0
    for item in items:
        size = len(json.dumps(item, ensure_ascii=False))
        if batch and filled + size > PART_CHARACTERS:
            yield batch
            batch, filled = [], 0
        batch.append(item)
        filled += size
    yield batch
