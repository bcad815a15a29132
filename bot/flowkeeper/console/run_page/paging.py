"""A long list, a page at a time."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal, TypeVar

from fastapi import Query
from pydantic import PositiveInt

Item = TypeVar("Item")
Page = Annotated[PositiveInt | Literal["last"], Query(description="From 1. Past the end means the last.")]


def page_of(items: Sequence[Item], wanted: Page, size: int) -> tuple[Sequence[Item], int, int]:
    """The page's items, its number, and how many pages there are."""
    pages = max(1, math.ceil(len(items) / size))
    page = pages if wanted == "last" else min(wanted, pages)
    return items[(page - 1) * size : page * size], page, pages
