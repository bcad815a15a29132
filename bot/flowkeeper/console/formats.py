"""Sentences, money, counts and times, as the pages write them."""

from dataclasses import dataclass
from datetime import UTC, datetime

from markupsafe import Markup

from flowkeeper.engine.protocol import Usage
from flowkeeper.publish.i18n import Phrases


def _isolated(values: dict[str, object]) -> dict[str, object]:
    """Each value stays text, and keeps its own direction."""
    isolate = Markup("<bdi>{}</bdi>").format
    return {name: each if isinstance(each, int) else isolate(each) for name, each in values.items()}


@dataclass(frozen=True)
class Formats:
    phrases: Phrases

    def t(self, english: str, /, **values: object) -> Markup:
        return Markup(self.phrases.t(english, **_isolated(values)))

    def ngettext(self, singular: str, plural: str, count: int, /, **values: object) -> Markup:
        return Markup(self.phrases.ngettext(singular, plural, count, **_isolated(values)))

    def dollars(self, amount: float) -> Markup:
        return Markup('<bdi dir="ltr">{}</bdi>').format(
            "<$0.01" if 1e-9 < amount < 0.005 else f"${abs(amount):,.2f}"
        )

    def cost(self, usage: Usage) -> Markup:
        """An unknown price is never shown as zero."""
        if not usage.unpriced:
            return self.dollars(usage.cost)
        if usage.cost > 1e-9:
            return Markup(self.phrases.t("at least {amount}", amount=self.dollars(usage.cost)))
        return Markup(self.phrases.t("unknown"))

    def count(self, number: float) -> str:
        if number >= 999_950:
            return self.phrases.t("{number}M", number=format(number / 1e6, ",.1f"))
        if number >= 10_000:
            return self.phrases.t("{number}k", number=format(number / 1e3, ".1f"))
        return f"{number:,.0f}"

    def duration(self, seconds: float) -> str:
        minutes, seconds = divmod(round(seconds), 60)
        hours, minutes = divmod(minutes, 60)
        if hours >= 48:
            return self.phrases.t("{days} d {hours} h", days=format(hours // 24, ","), hours=hours % 24)
        if hours:
            return self.phrases.t("{hours} h {minutes} min", hours=hours, minutes=minutes)
        if minutes:
            return self.phrases.t("{minutes} min {seconds} s", minutes=minutes, seconds=seconds)
        return self.phrases.t("{seconds} s", seconds=seconds)

    def moment(self, at: datetime | float) -> Markup:
        """In UTC, until the page's script says how long ago it was."""
        utc = at.astimezone(UTC) if isinstance(at, datetime) else datetime.fromtimestamp(at, UTC)
        return Markup(f'<time datetime="{utc:%Y-%m-%dT%H:%M:%SZ}" dir="auto">{utc:%Y-%m-%d %H:%M} UTC</time>')
