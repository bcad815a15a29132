"""The report, the projection and the chart's geometry, with no service."""

from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import event

from flowkeeper.console.spending.chart import chart, round_ticks
from flowkeeper.console.spending.months import Month
from flowkeeper.console.spending.overview import Overview
from flowkeeper.console.spending.projection import project
from flowkeeper.store import ledger, repositories, spending
from flowkeeper.store.database import Database
from flowkeeper.store.spending import Figures, Row


def entry(day, repository=1, flow="bugfix", model="", **figures):
    at = datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp()
    return ledger.LedgerEntry(at, repository, flow, model, model and "builtin", figures)


def costs(rows):
    return [(row.name, row.cost) for row in rows]


def test_a_report_covers_its_month_and_repositories_and_reads_only_the_ledger(database_url):
    database, statements = Database(database_url), []
    with database.writing() as connection:
        for repository in (1, 2, 3):
            repositories.note(connection, repository, 7 + repository % 2, f"acme/{repository}")
        for each in [
            entry("2026-03-31T23:59:59", model="small", cost=1, input_tokens=3 * 2**31, runs=1, proven=1),
            entry("2026-03-02", 2, "review", "large", cost=4, unpriced=1, runs=1),
            entry("2026-03-02", check_seconds=5),
            entry("2026-03-02", 3, "hidden", "hidden", cost=100),
            entry("2026-04-01", model="later", cost=100),
        ]:
            ledger.book(connection, each)
        # A job that crosses midnight and falls back to another model. Its floats don't cancel exactly.
        ledger.book(connection, entry("2026-03-09", model="first", cost=0.1))
        ledger.book(connection, entry("2026-03-09", model="first", cost=0.2))
        moved = entry("2026-03-10", model="small", cost=0.3)
        ledger.book(connection, moved, entry("2026-03-09", model="first", cost=0.3))

    event.listen(database.engine, "before_cursor_execute", lambda *given: statements.append(given[2]))
    with database.reading() as connection:
        report = spending.report(connection, "2026-03", {1: "acme/1", 2: "acme/2"})
        assert {each.partition("FROM ")[2].split()[0] for each in statements} == {"ledger"}
        assert spending.report(connection, "2026-03", {}).totals == Figures()
        assert spending.installation_cost(connection, 8, date(2026, 3, 2)) == 100
        assert spending.installation_cost(connection, 8, date(2026, 3, 3)) == 0
    database.engine.dispose()

    expected = Figures(cost=5.3, input_tokens=3 * 2**31, unpriced=1, check_seconds=5, runs=2, proven=1)
    assert report.totals == expected
    assert costs(report.days) == [("2026-03-02", 4), ("2026-03-10", 0.3), ("2026-03-31", 1)]
    assert costs(report.repositories) == [("acme/2", 4), ("acme/1", 1.3)]
    assert costs(report.flows) == [("review", 4), ("bugfix", 1.3)]
    assert costs(report.models) == [("large", 4), ("small", 1.3)]
    assert costs(report.executors) == [("builtin", 5.3)]


def days_before(today, *amounts):
    """The last amount is today's."""
    return [Row(name=str(today - timedelta(days=ago)), cost=cost) for ago, cost in enumerate(amounts[::-1])]


@pytest.mark.parametrize(
    ("today", "amounts", "cost", "basis_days"),
    [
        pytest.param(date(2027, 1, 1), [99] + [2] * 28 + [0], 62, 28, id="the 1st goes by last month"),
        pytest.param(date(2027, 1, 1), [2] * 28 + [30], 90, 28, id="a dear day is no trend"),
        pytest.param(date(2027, 1, 1), [3], 93, 0, id="the first day of use"),
        pytest.param(date(2027, 1, 22), [6, 0, 3, 1], 39, 3, id="idle days count only after the first use"),
        pytest.param(date(2028, 2, 29), [1] * 28 + [5], 33, 28, id="the last day"),
        pytest.param(date(2027, 1, 31), [5] + [0] * 30, 5, 28, id="idle since the 1st"),
    ],
)
def test_the_projection(today, amounts, cost, basis_days):
    projection = project(days_before(today, *amounts), today)
    assert (projection.cost, projection.basis_days, projection.unpriced) == (cost, basis_days, False)


def test_nothing_is_projected_from_nothing_and_no_unknown_price_as_zero():
    today = date(2027, 1, 1)
    assert project([], today) is None
    assert project(days_before(today, 5, *[0] * 29), today) is None
    assert project([Row(name="2026-12-30", unpriced=1)], today).unpriced


@given(st.floats(0, 1e10), st.sampled_from([0.01, 1]))
def test_ticks_are_round_and_few_and_clear_the_tallest_bar(highest, smallest):
    ticks = round_ticks(highest, smallest)
    assert ticks[0] == 0 and ticks[-2] <= highest + 1e-6 * ticks[1] and highest < ticks[-1]
    assert len(ticks) <= 6 and ticks[1] >= smallest
    assert f"{ticks[1]:.2f}".strip("0.") in ("1", "2", "5")


def test_the_budget_is_drawn_only_in_dollars_and_near_the_bars():
    day = Row(name="2026-02-03", cost=20, input_tokens=600, cached_tokens=400, output_tokens=100)
    report = Overview.model_construct(days=[day], projection=None)

    def drawn(measure, budget):
        return chart(report, Month(2026, 2), date(2026, 6, 1), measure, budget)

    near, far, tokens = drawn("dollars", 50), drawn("dollars", 500), drawn("tokens", 50)
    assert (near.budget, near.ticks) == (50, [0, 20, 40, 60])
    assert (far.budget, far.ticks[-1]) == (None, 25)
    assert (tokens.budget, tokens.ticks[-1], len(tokens.columns)) == (None, 800, 28)
    stack = [(each.series, each.y, each.height) for each in tokens.columns[2].segments]
    assert stack == [("cached", 50, 50), ("input", 25, 25), ("output", 12.5, 12.5)]
