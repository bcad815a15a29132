"""Which runs a push, or a change to a repository or an installation, is about."""

from unittest.mock import Mock

import pytest

from flowkeeper.engine.decide import Decision
from flowkeeper.engine.run import Run
from flowkeeper.handlers.repository_changes import RepositoryChanges
from flowkeeper.intake.changes import Change
from flowkeeper.runs.apply import Runs
from flowkeeper.store.database import Database
from tests.support import databases
from tests.support.engine import World

SHOP = {"id": 0, "full_name": "example/shop", "default_branch": "main"}


def push(ref):
    return Change(installation={"id": 1}, repository=SHOP, ref=ref)


def heard(database, change):
    queues = Mock(database=database)
    RepositoryChanges(None, Runs(database), queues).note_change(change)
    return sorted(call.args[2] for call in queues.put.call_args_list)


@pytest.fixture
def runs(tmp_path):
    """A run whose code is held, one that only reads, and one in another repository."""
    runs = databases.queued_runs(Database(f"sqlite:///{tmp_path / 'runs.db'}"))
    held = World(trusted=False, gates="auto").settle()
    assert held.round.kind == "hold"
    runs.add(Decision(held, []), "trigger")
    databases.add_run(runs, "reading", 0, flow="check")
    databases.add_run(runs, "elsewhere", 2)
    return runs


def test_a_webhook_loads_no_run(runs, monkeypatch):
    monkeypatch.setattr(Run, "model_validate_json", None)
    renamed = Change(installation={"id": 1}, repository=SHOP | {"id": 2})

    assert heard(runs.database, push("refs/heads/main")) == ["run base"]
    assert (
        heard(runs.database, push("refs/heads/topic")) == heard(runs.database, push("refs/tags/main")) == []
    )
    assert heard(runs.database, renamed) == ["elsewhere"]
    assert heard(runs.database, Change(installation={"id": 1})) == ["elsewhere", "reading", "run"]
    assert heard(runs.database, Change(installation={"id": 2})) == []


def test_a_push_during_the_hold_is_remembered_and_later_ones_cost_nothing(runs):
    [task] = heard(runs.database, push("refs/heads/main"))

    RepositoryChanges(None, runs, None).apply_change(task)

    assert runs.get("run").run.upstream.moved and heard(runs.database, push("refs/heads/main")) == []
