"""Lays a flow out from top to bottom, with its failure loops in columns beside it.

Each row draws its own stretch of every column, so rows may be of any height.
"""

from dataclasses import dataclass, field
from itertools import groupby

from flowkeeper.console.run_page.stages import StageDetail

# A loop that finds no column is still named on its stage.
MAX_COLUMNS = 4
# In pixels: how far down a row a loop arrives and leaves, and the columns' spacing.
ARRIVES, LEAVES, COLUMN, CORNER = 18, 40, 10, 6


@dataclass(frozen=True)
class Stretch:
    x: int
    top: int
    # None: it goes on into the next row.
    bottom: int | None
    # An SVG path of what joins the column to the row.
    joints: str
    taken: bool


@dataclass
class Row:
    stages: list[StageDetail]
    stretches: list[Stretch] = field(default_factory=list)


@dataclass(frozen=True)
class Graph:
    rows: list[Row]
    width: int


@dataclass
class _Loop:
    """All the failures that lead to one row."""

    target: int
    sources: set[int] = field(default_factory=set)
    taken: bool = False

    @property
    def span(self) -> range:
        return range(min(self.target, *self.sources), max(self.target, *self.sources) + 1)


def graph_of(stages: list[StageDetail]) -> Graph:
    rows = [Row(list(group)) for _, group in groupby(stages, lambda stage: stage.group or stage.id)]
    columns: list[set[int]] = [set() for _ in range(MAX_COLUMNS)]
    # The shortest go innermost, where they cross nothing.
    for loop in sorted(_loops(rows), key=lambda loop: len(loop.span)):
        if free := [number for number, used in enumerate(columns) if used.isdisjoint(loop.span)]:
            columns[free[0]].update(loop.span)
            for index in loop.span:
                rows[index].stretches.append(_stretch(loop, index, COLUMN * (free[0] + 2)))
    used = sum(map(bool, columns))
    return Graph(rows, used and COLUMN * (used + 1) + 2)


def _loops(rows: list[Row]) -> list[_Loop]:
    row_of = {stage.id: index for index, row in enumerate(rows) for stage in row.stages}
    loops: dict[int, _Loop] = {}
    for stage in (stage for row in rows for stage in row.stages):
        if stage.on_fail in row_of:
            loop = loops.setdefault(row_of[stage.on_fail], _Loop(row_of[stage.on_fail]))
            loop.sources.add(row_of[stage.id])
            loop.taken |= stage.loops > 0
    return list(loops.values())


def _stretch(loop: _Loop, index: int, x: int) -> Stretch:
    heights = [ARRIVES] * (index == loop.target) + [LEAVES] * (index in loop.sources)
    top = heights[0] if index == loop.span[0] else None
    bottom = heights[-1] if index == loop.span[-1] else None
    joints = [f"M7,{ARRIVES - 4} l-5,4 5,4"] * (index == loop.target)
    for y in heights:
        turn = CORNER if y == top else -CORNER if y == bottom else 0
        joints.append(f"M{2 * (y == ARRIVES)},{y} H{x - CORNER} q{CORNER},0 {CORNER},{turn}")
    return Stretch(x, top + CORNER if top else 0, bottom and bottom - CORNER, " ".join(joints), loop.taken)
