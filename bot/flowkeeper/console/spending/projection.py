"""What the month may cost by its end."""

from collections.abc import Sequence
from datetime import date, timedelta

from pydantic import BaseModel, Field

from flowkeeper.console.spending.months import Month
from flowkeeper.store.spending import Row

# Whole weeks, so that weekends weigh as they should. From any day, it stays within the month before.
LONGEST_BASIS = 28


class Projection(BaseModel):
    """An estimate: the cost so far, with today and each day that is left brought up to `daily_cost`."""

    cost: float
    daily_cost: float
    basis_days: int = Field(description="The full days that `daily_cost` averages. With 0, it is today's.")
    unpriced: bool = Field(description="Some prices are unknown, and left out.")


def project(rows: Sequence[Row], today: date) -> Projection | None:
    """`rows` are this month's days and the last's. None when no model was used lately."""
    used = {date.fromisoformat(row.name): row for row in rows if row.cost or row.unpriced}
    month = Month.of(today).days
    # The days before a first use would water the average down.
    start = max(today - timedelta(days=LONGEST_BASIS), min([today, *used]))
    counted = [row for day, row in used.items() if day >= min(start, month[0])]
    if not counted:
        return None

    def cost(day: date) -> float:
        return used[day].cost if day in used else 0

    basis_days = (today - start).days
    daily = sum(cost(day) for day in used if start <= day < today) / basis_days if basis_days else cost(today)
    return Projection(
        cost=sum(cost(day) if day < today else max(cost(day), daily) for day in month),
        daily_cost=daily,
        basis_days=basis_days,
        unpriced=any(row.unpriced for row in counted),
    )
