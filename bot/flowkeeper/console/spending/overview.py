"""What the page and the API tell of one month."""

from collections import defaultdict
from datetime import UTC, date, datetime, time

from pydantic import BaseModel, Field
from sqlalchemy import Connection

from flowkeeper.console.context import RequestContext
from flowkeeper.console.spending.months import Month
from flowkeeper.console.spending.projection import Projection, project
from flowkeeper.console.viewer import WritableRepo
from flowkeeper.settings import Settings
from flowkeeper.store import claims, spending
from flowkeeper.store.spending import AgentRow, Figures, Report, Row
from flowkeeper.text.secrets import redact


class Budget(BaseModel):
    """Today's, for one installation."""

    account: str
    today: Figures = Field(description="Only of the repositories that the report covers.")
    is_spent: bool = Field(description="By all of the installation's repositories together.")


class Overview(Report):
    daily_dollars: float = Field(description="The budget for each installation and UTC day.")
    budgets: list[Budget] = Field(description="Empty but for the current month.")
    projection: Projection | None = Field(description="Only for the current month.")


def overview(context: RequestContext, repos: list[WritableRepo], month: Month, today: date) -> Overview:
    names, daily_dollars = {repo.id: repo.name for repo in repos}, context.bot.settings.daily_dollars
    budgets, projection = [], None
    report = redacted_report(context, repos, str(month))
    if month == Month.of(today):
        with context.bot.database.reading() as connection:
            projection = project(
                [*spending.days(connection, str(month.previous), names), *report.days], today
            )
            budgets = [
                _budget(connection, own, today, context.bot.settings) for own in by_installation(repos)
            ]
    return Overview(**dict(report), daily_dollars=daily_dollars, budgets=budgets, projection=projection)


def redacted_report(context: RequestContext, repos: list[WritableRepo], month: str) -> Report:
    with context.bot.database.reading() as connection:
        report = spending.report(connection, month, {repo.id: repo.name for repo in repos})
    # A runner elsewhere names its own model.
    rows: list[Row | AgentRow] = [*report.flows, *report.models, *report.executors]
    for row in rows:
        row.name = redact(row.name, context.bot.known_secrets)
    return report


def by_installation(repos: list[WritableRepo]) -> list[list[WritableRepo]]:
    groups = defaultdict(list)
    for repo in repos:
        groups[repo.installation].append(repo)
    return list(groups.values())


def _budget(connection: Connection, repos: list[WritableRepo], today: date, settings: Settings) -> Budget:
    installation, midnight = repos[0].installation, datetime.combine(today, time(), UTC).timestamp()
    days = spending.days(connection, str(Month.of(today)), [repo.id for repo in repos])
    return Budget(
        account=repos[0].name.partition("/")[0],
        today=next((row for row in days if row.name == today.isoformat()), Figures()),
        is_spent=spending.installation_cost(connection, installation, today) >= settings.daily_dollars
        or claims.unpriced_tokens_since(connection, installation, midnight) >= settings.daily_tokens,
    )
