"""Which deliveries wait for which."""

import itertools
from datetime import UTC, datetime
from unittest.mock import Mock

import pytest
from sqlalchemy import select, update

from flowkeeper.github.outsiders import Outsiders
from flowkeeper.handlers.inbox import Inbox
from flowkeeper.intake.deliveries import Delivery
from flowkeeper.scheduler.queues import Queues
from flowkeeper.store import failing_tasks, tables
from flowkeeper.store.database import Database
from tests.support import databases

_guids = itertools.count()


@pytest.fixture
def runs(database_url):
    return databases.queued_runs(Database(database_url))


def delivery(**fields):
    place = {"repository": {"id": 1, "full_name": "acme/shop"}, "installation": {"id": 2}}
    payload = {"action": "created", "sender": {"login": "maintainer"}} | place | fields
    return Delivery(guid=str(next(_guids)), event="any", received_at=datetime.now(UTC), payload=payload)


def button(run_id):
    check = {"id": 1, "name": "Flowkeeper", "head_sha": "abc", "external_id": f"{run_id}:fix"}
    return delivery(action="requested_action", check_run=check, requested_action={"identifier": "approve:1"})


def keys_of(runs, *deliveries):
    Inbox(Queues(runs.database), Mock(), Mock(), [], Mock(), Outsiders()).store(*deliveries)
    these = select(tables.inbox.c.ordering_key).where(
        tables.inbox.c.guid.in_(each.guid for each in deliveries)
    )
    with runs.database.reading() as connection:
        return list(connection.scalars(these.order_by(tables.inbox.c.id)))


def test_all_that_concerns_a_run_has_one_order_which_no_other_run_shares(runs):
    number, _ = databases.add_run(runs, "one").spec.subject.number, databases.add_run(runs, "two")
    with runs.database.writing() as connection:
        connection.execute(update(tables.runs).where(tables.runs.c.id == "one").values(pull=10**6))
    from_console = {"kind": "steer", "run_id": "one", "number": number, "word": "cancel"}
    about_one = [delivery(issue={"number": each}) for each in (number, 10**6)]

    assert keys_of(runs, *about_one, button("one"), delivery(order=from_console)) == ["one"] * 4
    assert keys_of(runs, button("two"), delivery(action="", sha="abc")) == ["two", "ci 1"]


def test_a_command_does_not_pass_one_from_before_its_run_began(runs):
    number = databases.add_run(runs, "run").spec.subject.number + 1
    assert keys_of(runs, delivery(issue={"number": number})) == [f"1#{number}"]
    databases.add_run(runs, "next")

    assert keys_of(runs, delivery(issue={"number": number})) == [f"1#{number}"]
    with runs.database.writing() as connection:
        connection.execute(update(tables.inbox).values(delivery=None))
    assert keys_of(runs, delivery(issue={"number": number})) == ["next"]


def test_a_burst_holds_nothing_back_and_shares_no_queue_with_a_runs_commands(runs):
    databases.add_run(runs, "run")
    burst = [delivery(issue={"number": 10**6 + each}) for each in range(30)]

    keys_of(runs, *burst, *burst, button("run"))
    keys_of(runs, burst[0])

    expected = [("deliveries", f"1#{each.payload.number}") for each in burst] + [("run_deliveries", "run")]
    tasks = [task for task in databases.waiting_tasks(runs.database) if "deliveries" in task[0]]
    assert sorted(tasks) == sorted(expected)
    assert Queues(runs.database).backlogs()["deliveries"].waiting == 30


def test_a_key_gets_another_task_only_when_its_first_may_not_come_soon(runs):
    def tasks_after(text):
        comment = {"id": 1, "body": text, "created_at": datetime.now(UTC)}
        keys_of(runs, delivery(issue={"number": 7}, comment=comment))
        return databases.waiting_tasks(runs.database).count(("deliveries", "1#7"))

    assert [tasks_after(text) for text in ("/flow status", "/flow note Don't cancel.")] == [1, 1]
    assert tasks_after("/flow CANCEL") == 2
    failing_tasks.count(runs.database, "deliveries", "1#7", "502")
    assert tasks_after("/flow status") == 3
    failing_tasks.clear(runs.database, "deliveries", "1#7")
    assert tasks_after("/flow status") == 3
    with runs.database.writing() as connection:
        connection.execute(update(tables.inbox).values(delivery=None))
    assert tasks_after("/flow status") == 4
