"""The ledger's totals are the claims' and the runs' own, whatever happens to a job."""

import time
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from sqlalchemy import func, select
from typer.testing import CliRunner

from flowkeeper.cli.db import db
from flowkeeper.engine import events
from flowkeeper.engine.decide import Decision
from flowkeeper.engine.jobs import Answered
from flowkeeper.engine.plan import Plan
from flowkeeper.engine.protocol import JobError, Progress, Usage
from flowkeeper.jobs.claims import JobClaims, held_claim
from flowkeeper.store import claims, copying, ledger, runs, tables
from flowkeeper.store.database import Database
from tests.support import databases
from tests.support.stored_runs import placed, world_in

LAST_MINUTE = datetime(2030, 1, 31, 23, 59, tzinfo=UTC).timestamp()


def calls(count):
    return Usage(
        calls=count, input_tokens=100 * count, cached_tokens=10 * count, output_tokens=count, cost=0.1 * count
    )


class Books:
    def __init__(self, database):
        self.database, self.runs = database, databases.queued_runs(database)
        self.job_claims = JobClaims(self.runs)

    def add(self, state, run_id="run", **subject):
        run = placed(world_in(state).run, run_id, 1, **subject).model_copy(update={"spend": {}})
        self.runs.add(Decision(run, []), run_id)
        return run

    def claim(self, executor="builtin"):
        claim = self.job_claims.claim("run", next(iter(self.run.jobs)))
        with self.database.writing() as connection:
            claims.renew(connection, "run", claim.job.key, claim.fence, executor=executor, model="first")
        return claim

    def send(self, kind, run_id="run", **fields):
        if issubclass(kind, events.Command):
            fields |= {"key": kind.__name__, "actor": "maintainer"}
        self.runs.apply(run_id, kind(at=self.runs.get(run_id).run.now, **fields))

    @property
    def run(self):
        return self.runs.get("run").run

    def by(self, dimension, figure="calls"):
        own = tables.ledger.c
        query = select(own.name, func.sum(own[figure])).where(own.dimension == dimension).group_by(own.name)
        with self.database.reading() as connection:
            return dict(connection.execute(query).all())

    def total(self, figure):
        return sum(self.by("flow", figure).values())

    def check(self, spent):
        with self.database.reading() as connection:
            claimed = sum((each.usage for each in claims.of_run(connection, "run")), Usage())
        for figure, amount in spent.model_dump().items():
            booked = [sum(self.by(each, figure).values()) for each in ("day", "flow", "model", "executor")]
            own = [getattr(claimed, figure), getattr(self.run.usage, figure)]
            assert list(map(float, booked + own)) == pytest.approx([float(amount)] * 6), figure


@pytest.fixture
def books(database_url):
    return Books(Database(database_url))


@pytest.fixture
def clock(monkeypatch):
    now = SimpleNamespace(seconds=LAST_MINUTE)
    for module in (claims, runs):
        monkeypatch.setattr(module, "time", SimpleNamespace(time=lambda: now.seconds))
    return now


def test_a_job_that_is_claimed_again_in_the_next_month_counts_once_and_not_while_it_was_dead(books, clock):
    books.add("running")
    dead = books.claim()
    clock.seconds += 30
    books.job_claims.heartbeat(dead, Progress(usage=calls(2)))
    clock.seconds += 3600
    live = books.claim()
    books.job_claims.heartbeat(dead, Progress(usage=calls(50)))
    books.job_claims.heartbeat(live, Progress(usage=calls(1)))
    clock.seconds += 10
    books.job_claims.report(dead, Answered(artifact="Late.", usage=calls(60)), [])
    books.job_claims.report(live, Answered(artifact="A plan.", model="first", usage=calls(3)), [])

    books.check(calls(5))
    assert books.by("day") == {"2030-01-31": 2, "2030-02-01": 3}
    with books.database.reading() as connection:
        assert claims.cost_since(connection, 1, clock.seconds - 60) == pytest.approx(calls(3).cost)
    assert books.total("agent_seconds") == pytest.approx(40)


@pytest.mark.parametrize(
    ("executor", "reported", "booked"),
    [
        ("builtin", "second", "second"),
        ("claude", "claude with first", "first"),
        ("claude", "claude with second", "second"),
    ],
)
def test_spending_is_under_the_model_that_answered_and_no_other(books, executor, reported, booked):
    books.add("running")
    claim = books.claim(executor)
    for count in (1, 2):
        books.job_claims.heartbeat(claim, Progress(usage=calls(count)))
    books.job_claims.report(claim, Answered(artifact="A plan.", model=reported, usage=calls(3)), [])

    books.check(calls(3))
    assert (books.by("model"), books.by("executor")) == ({booked: 3}, {executor: 3})


def test_a_charge_that_outlives_its_job_adds_money_and_no_time(books, clock):
    books.add("running")
    key = books.claim().job.key
    clock.seconds += 5
    books.job_claims.charge("run", key, "first", calls(1))
    with books.runs.database.writing() as connection:
        books.job_claims.abandon(connection, "run", key, JobError(cause="actions", message="It went silent."))
    clock.seconds += 500
    books.job_claims.charge("run", key, "first", calls(2))
    books.job_claims.charge("run", key, "first", Usage(calls=1, unpriced=True))

    books.check(calls(3) + Usage(calls=1, unpriced=True))
    assert books.total("agent_seconds") == pytest.approx(5)


def test_a_heartbeat_from_elsewhere_is_fenced_and_undoes_no_charge_of_the_gateway(books):
    books.add("running")
    first = books.claim()
    key = first.job.key
    with books.database.reading() as connection:
        claim = held_claim(connection, books.runs.get("run"), key, first.fence, first.notes)
    books.job_claims.charge("run", key, "first", calls(2))

    assert not books.job_claims.heartbeat(claim, Progress(activity="reading shop.py")).cancel
    assert books.job_claims.usage("run", key) == calls(2)
    books.claim()
    assert books.job_claims.heartbeat(claim, Progress(activity="editing shop.py")).cancel


@pytest.mark.parametrize("is_alive", [True, False])
def test_a_cancelled_job_counts_whether_or_not_its_runner_lives_to_report(books, is_alive):
    books.add("running")
    claim = books.claim()
    books.job_claims.heartbeat(claim, Progress(usage=calls(2)))
    if is_alive:
        databases.stage_queue_of(books.runs).choose()

    books.send(events.Cancel)
    if is_alive:
        books.job_claims.report(claim, Answered(model="first", usage=calls(3)), [])

    books.check(calls(3 if is_alive else 2))


def test_only_time_that_a_person_is_waited_for_counts_as_waiting(books, clock):
    books.add("waiting")
    for kind in (events.Status, events.Approve):
        clock.seconds += 100
        books.send(kind)
    problem = JobError(cause="daily-cost", message="The day's budget is spent.")
    clock.seconds += 1000
    books.send(events.JobDone, job=next(iter(books.run.jobs)), outcome=problem)
    assert books.run.stop.until
    clock.seconds += 1000
    books.send(events.Cancel)

    assert books.total("waited_seconds") == pytest.approx(200)


def test_a_change_that_was_only_judged_is_no_proven_fix(books, monkeypatch):
    monkeypatch.setattr(Plan, "judges_change", True)

    assert books.add("done").proven and (books.total("runs"), books.total("proven")) == (1, 0)


def test_a_merge_counts_once_for_each_run_whose_change_was_in_it_on_the_day_it_started(books, clock):
    pull = books.add("done", number=7).branch.pull
    clock.seconds += 86_400
    books.runs.note_merge(1, 7)
    assert (books.total("runs"), books.total("proven"), books.total("merged")) == (1, 1, 0)

    # This one is still at its plan, and is the one that hears of the merge.
    books.add("waiting", "later")
    books.send(events.Closed, "later", number=pull, merged=True)
    assert books.by("day", "merged") == {"2030-01-31": 1, "2030-02-01": 0}

    books.runs.note_merge(1, pull)
    assert books.total("merged") == 1


def test_a_merge_after_the_end_counts(books):
    pull = books.add("done").branch.pull

    books.runs.note_merge(1, pull)

    assert (books.total("runs"), books.total("merged")) == (1, 1)


def everything(database, *names):
    with database.reading() as connection:
        found = (connection.execute(select(tables.metadata.tables[name])) for name in names)
        return [sorted(map(tuple, rows), key=str) for rows in found]


def test_a_finished_job_that_the_release_stored_with_no_assignment_still_counts(books):
    books.add("running")
    claim = books.claim()
    books.job_claims.report(claim, Answered(artifact="A plan.", model="first", usage=calls(2)), [])

    with books.database.writing() as connection:
        connection.execute(tables.claims.update().values(assignment=None))
        assert claims.of_run(connection, claim.run.id) == []
        assert runs.get(connection, claim.run.id).run.usage == calls(2)
    assert books.job_claims.spent_today(1) == calls(2).cost


def test_a_copy_carries_everything_and_a_backup_all_but_the_sign_ins(database_url, tmp_path, monkeypatch):
    monkeypatch.setattr("os.umask", lambda mask: mask)
    source, names = (
        Books(Database(f"sqlite:///{tmp_path / 'source.db'}")),
        ("ledger", "awaited", "people", "passes"),
    )
    source.add("waiting")
    with source.database.writing() as connection:
        ledger.book(
            connection, ledger.LedgerEntry(time.time(), 2**40, "bugfix", figures={"input_tokens": 2**40})
        )
        connection.execute(tables.people.insert().values(id=2**40, record="{}"))
        times = {"created_at": 1.5, "expires_at": 2.5}
        connection.execute(
            tables.passes.insert().values(id="a", digest="b", person=2**40, kind="token", name="", **times)
        )
    target = Database(database_url, None)

    copying.copy(source.database, target)

    assert everything(target, *names) == everything(source.database, *names)
    assert all(everything(target, *names))

    settings = {"FLOWKEEPER_DATABASE_URL": f"sqlite:///{tmp_path / 'source.db'}"}
    assert CliRunner().invoke(db, ["backup", str(tmp_path / "backup.db")], env=settings).exit_code == 0

    backup, others = (
        Database(f"sqlite:///{tmp_path / 'backup.db'}"),
        tables.metadata.tables.keys() - names[2:],
    )
    assert everything(backup, "people", "passes") == [[], []]
    assert everything(backup, *others) == everything(source.database, *others)
