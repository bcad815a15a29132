"""Where a flow's jumps are drawn, in the margin beside its stages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from flowkeeper.console.editor.edits import text_of
from flowkeeper.definitions.flow import Stage

# The height of a stage and the gap below it, as in editor.css.
ROW, MIDDLE = 80, 32
COLUMN, WIDEST = 28, 112


@dataclass(frozen=True)
class Arrow:
    start: int
    end: int
    x: int
    # How often it may be taken. An arrow that follows a success has no limit.
    loops: str


def arrows(stages: Sequence[Mapping[str, object]]) -> list[Arrow]:
    row_of = {text_of(stage.get("id")): index for index, stage in enumerate(stages) if stage.get("id")}
    usual = Stage.model_fields["max_loops"].default
    jumps = [
        (index, row_of[name], str(stage.get("maxLoops") or usual)[:2] if key == "onFail" else "")
        for index, stage in enumerate(stages)
        for key in ("onFail", "next")
        if (name := text_of(stage.get(key))) in row_of
    ]
    columns: list[set[int]] = []
    placed = []
    # The shortest lie nearest, so that few cross.
    for source, target, loops in sorted(jumps, key=lambda jump: abs(jump[0] - jump[1])):
        rows = set(range(min(source, target), max(source, target) + 1))
        column = next((number for number, used in enumerate(columns) if used.isdisjoint(rows)), len(columns))
        if column == len(columns):
            columns.append(set())
        columns[column] |= rows
        placed.append((source, target, column, loops))
    step = min(COLUMN, WIDEST // max(len(columns), 1))
    return [
        Arrow(
            source * ROW + MIDDLE + (8 if loops else 22),
            target * ROW + MIDDLE - (18 if loops else 8),
            32 + column * step,
            loops,
        )
        for source, target, column, loops in placed
    ]
