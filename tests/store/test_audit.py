import json

import pytest
from sqlalchemy import delete, update
from sqlalchemy.exc import DBAPIError
from typer.testing import CliRunner

from flowkeeper.cli.main import app
from flowkeeper.engine import events
from flowkeeper.engine.decide import Decision
from flowkeeper.runs.apply import Runs
from flowkeeper.store import audit, tables
from flowkeeper.store.database import Database
from flowkeeper.store.runs import totals_by_status
from tests.support import databases
from tests.support.engine import World


class StoredWorld(World):
    def __init__(self, database):
        super().__init__()
        self.database, self.runs = database, Runs(database)
        self.runs.add(Decision(self.run, []), "trigger")
        self.settle()

    def apply(self, event):
        self.runs.apply("run", event)
        self.run = self.runs.get("run").run

    def trail(self):
        with self.database.reading() as connection:
            return list(audit.read(connection))


@pytest.fixture(params=databases.KINDS)
def world(request, tmp_path):
    with databases.fresh(tmp_path, request.param) as url:
        database = Database(url)
        yield StoredWorld(database)
        database.engine.dispose()


def test_the_trail_says_who_did_what_to_which_tree(world):
    world.command(events.Revise, actor="reviewer", text="Private words.")
    world.command(events.Skip)
    world.command(events.Approve, via="button", round=1)
    world.apply(world.send(events.Cancel, actor="triager"))
    world.command(events.Resume)
    world.command(events.Status)
    while not world.run.ending:
        world.command(events.Approve, actor="reviewer")
    trail = world.trail()

    assert [(each.actor, each.action, each.detail) for each in trail] == [
        ("maintainer", "started", "bugfix"),
        ("reviewer", "revised", None),
        ("maintainer", "refused", "skip"),
        ("maintainer", "refused", "approve"),
        ("triager", "cancelled", None),
        ("triager", "ended", "cancelled"),
        ("maintainer", "resumed", None),
        *[("reviewer", "approved", "gate")] * len(world.run.approvals),
        (None, "ended", "done"),
    ]
    assert (trail[0].tree, trail[1].stage) == ("base", "analyze")
    assert (trail[-2].tree, trail[-2].commit) == (world.run.trees.work.tree, world.head)
    with world.database.reading() as connection:
        assert totals_by_status(connection) == {"done": (1, world.run.usage.cost)}


def test_an_entry_stands_or_falls_with_its_decision_and_cannot_be_changed(world):
    with pytest.raises(RuntimeError), world.runs.database.writing() as connection:
        world.runs.apply_in(connection, "run", events.Cancel(at=world.now, key="key", actor="maintainer"))
        raise RuntimeError
    for change in (update(tables.audit).values(actor="reporter"), delete(tables.audit)):
        with pytest.raises(DBAPIError, match="only be added to"), world.database.writing() as connection:
            connection.execute(change)

    assert [(each.actor, each.action) for each in world.trail()] == [("maintainer", "started")]


def test_the_command_prints_and_filters_the_trail(world):
    world.command(events.Approve, actor="reviewer")

    def printed(*options):
        environment = {"FLOWKEEPER_DATABASE_URL": world.database.url}
        return CliRunner().invoke(app, ["audit", *options], env=environment, catch_exceptions=False).stdout

    first = "2030-01-01 00:00:00  run  example/shop#1  tree base  maintainer started bugfix"
    assert printed().startswith(first) and printed("run", "--repository=Example/Shop") == printed()
    assert json.loads(printed("--actor=@Reviewer", "--json"))["stage"] == "analyze"
    assert printed("--since=2030-01-02") == printed("other") == ""
