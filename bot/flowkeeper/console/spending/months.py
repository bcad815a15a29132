"""Calendar months, in UTC."""

import calendar
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from babel.dates import format_date

from flowkeeper.console.errors import HttpError
from flowkeeper.console.rendering import Renderer

YEARS = range(2000, 3000)


@dataclass(frozen=True, order=True)
class Month:
    year: int
    number: int

    def __str__(self) -> str:
        return f"{self.year}-{self.number:02}"

    @classmethod
    def of(cls, day: date) -> "Month":
        return cls(day.year, day.month)

    @classmethod
    def read(cls, text: str, today: date, renderer: Renderer) -> "Month":
        """No text means this month."""
        try:
            day = datetime.strptime(text.strip(), "%Y-%m").date() if text.strip() else today
        except ValueError:
            day = date.min
        if day.year not in YEARS:
            raise HttpError(
                422, renderer.t("Give the month as YYYY-MM, such as {month}.", month=cls.of(today))
            )
        return cls.of(day)

    @property
    def days(self) -> list[date]:
        _, length = calendar.monthrange(self.year, self.number)
        return [date(self.year, self.number, day + 1) for day in range(length)]

    @property
    def previous(self) -> "Month":
        return Month.of(self.days[0] - timedelta(days=1))

    @property
    def next(self) -> "Month":
        return Month.of(self.days[-1] + timedelta(days=1))

    def name(self, renderer: Renderer) -> str:
        return format_date(self.days[0], "MMMM", renderer.language)
