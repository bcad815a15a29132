"""The spending page and its API."""

from datetime import UTC, datetime
from urllib.parse import urlencode

from fastapi import APIRouter
from fastapi.responses import Response

from flowkeeper.console.context import SignedIn
from flowkeeper.console.spending.chart import Measure, chart
from flowkeeper.console.spending.months import YEARS, Month
from flowkeeper.console.spending.overview import Overview, by_installation, overview

pages, api = APIRouter(), APIRouter()


@api.get("/spending")
def spending(context: SignedIn, month: str = "", repository: str = "") -> Overview:
    """A month's tokens, dollars, time and outcomes, with the budget and a projection."""
    repos, today = context.repos(repository), datetime.now(UTC).date()
    return overview(context, repos, Month.read(month, today, context.renderer), today)


@pages.get("/spending")
def spending_page(
    context: SignedIn, month: str = "", repository: str = "", measure: Measure | None = None
) -> Response:
    repos, today = context.repos(repository), datetime.now(UTC).date()
    shown = Month.read(month, today, context.renderer)
    report = overview(context, repos, shown, today)
    chosen = {"month": shown, "repository": repos[0].name if repository else "", "measure": measure}

    def address(path: str = "/spending", **changes: object) -> str:
        return f"{path}?{urlencode({name: each for name, each in (chosen | changes).items() if each})}"

    # No one line stands for several installations' budgets.
    budget = report.daily_dollars if len(by_installation(repos)) == 1 else None
    has_only_tokens = report.totals.usage.tokens and not report.totals.cost
    return context.page(
        "spending/page.html",
        report=report,
        chart=chart(report, shown, today, measure or ("tokens" if has_only_tokens else "dollars"), budget),
        month=shown,
        earlier=shown.previous if shown.previous.year in YEARS else None,
        later=shown.next if shown < Month.of(today) else None,
        today=today,
        repos=context.repos(),
        chosen=chosen,
        address=address,
    )
