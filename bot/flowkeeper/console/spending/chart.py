"""The daily chart's geometry, in percentages of the plot, so that text keeps its size at any width."""

import math
from dataclasses import dataclass
from datetime import date
from typing import Literal

from flowkeeper.console.spending.months import Month
from flowkeeper.console.spending.overview import Overview
from flowkeeper.store.spending import Figures

Measure = Literal["dollars", "tokens"]

MOST_STEPS = 5
SMALLEST_STEP: dict[Measure, float] = {"dollars": 0.01, "tokens": 1}
# A line higher than so many times the tallest bar would flatten them all.
BUDGET_REACH = 3
# So that a small amount is not taken for none.
THINNEST = 0.6


@dataclass(frozen=True)
class Segment:
    series: str
    # From the top of the plot.
    y: float
    height: float


@dataclass(frozen=True)
class Column:
    day: date
    figures: Figures
    segments: list[Segment]


@dataclass(frozen=True)
class Chart:
    measure: Measure
    ticks: list[float]
    columns: list[Column]
    budget: float | None

    def y(self, amount: float) -> float:
        return round(100 - 100 * amount / self.ticks[-1], 2)

    @property
    def series(self) -> set[str]:
        return {segment.series for column in self.columns for segment in column.segments}


def chart(report: Overview, month: Month, today: date, measure: Measure, budget: float | None) -> Chart:
    rows = {date.fromisoformat(row.name): row for row in report.days}
    figures = {day: rows.get(day, Figures()) for day in month.days}
    daily = report.projection.daily_cost if report.projection else 0
    stacks = {day: _stack(each, measure, daily if day >= today else 0) for day, each in figures.items()}
    tallest = max(sum(stack.values()) for stack in stacks.values())
    line = budget if measure == "dollars" and budget and budget <= BUDGET_REACH * tallest else None
    ticks = round_ticks(max(tallest, line or 0), SMALLEST_STEP[measure])
    columns = [Column(day, figures[day], _segments(stacks[day], ticks[-1])) for day in month.days]
    return Chart(measure, ticks, columns, line)


def round_ticks(highest: float, smallest_step: float) -> list[float]:
    """From zero to just above `highest`, in steps of 1, 2 or 5 times a power of ten."""
    least = max(highest / (MOST_STEPS - 0.1), smallest_step)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * each for each in (1, 2, 5, 10) if power * each >= least)
    return [round(step * each, 2) for each in range(math.floor(round(highest / step, 6)) + 2)]


def _stack(day: Figures, measure: Measure, projected: float) -> dict[str, float]:
    if measure == "dollars":
        return {"cost": day.cost, "projected": max(projected - day.cost, 0)}
    fresh = max(day.input_tokens - day.cached_tokens, 0)
    return {"cached": day.cached_tokens, "input": fresh, "output": day.output_tokens}


def _segments(stack: dict[str, float], top: float) -> list[Segment]:
    segments, y = [], 100.0
    for series, amount in stack.items():
        if amount:
            height = max(100 * amount / top, THINNEST)
            y -= height
            segments.append(Segment(series, round(y, 2), round(height, 2)))
    return segments
