"""Edits whose fate is unknown must not leave GitHub showing an earlier state."""

import time

import pytest

from flowkeeper.engine import events
from flowkeeper.github.client import Refused, Unavailable
from flowkeeper.publish import check_writer
from flowkeeper.publish.annotations import Annotation
from flowkeeper.publish.check_writer import CheckWriter
from flowkeeper.publish.checks import Check, CheckText
from flowkeeper.publish.duplicates import delete_duplicates
from flowkeeper.publish.idempotent import comment_once
from flowkeeper.publish.view import Links, View
from flowkeeper.store.database import Database
from flowkeeper.store.writes import Writes
from tests.support.engine import World
from tests.support.publishing import publishing_scene

MARK = Annotation(path="cart.py", start_line=1, end_line=1, message="Wrong.")
RUNNING = Check(status="in_progress", conclusion=None, output=CheckText(title="Running", summary="."))
FAILED = Check(
    status="completed",
    conclusion="failure",
    output=CheckText(title="Failed", summary=".", annotations=[MARK]),
)


@pytest.fixture
def scene(tmp_path):
    with publishing_scene(tmp_path) as scene:
        scene.stage.repo.open_issue("A bug")
        yield scene


@pytest.fixture
def until_sure(monkeypatch):
    """Tries again as the queue does, without the waits."""

    def keep_trying(action):
        for _ in range(3):
            try:
                return action()
            except Unavailable as error:
                later = time.time() + error.wait + 1
                monkeypatch.setattr(
                    "flowkeeper.publish.idempotent.time", type("Clock", (), {"time": lambda at=later: at})
                )
        return action()

    return keep_trying


def test_a_status_edit_that_lands_late_is_written_over(scene, until_sure):
    world = World()
    scene.publish(world)
    world.run_until("agent")
    scene.stage.hub.fail("PATCH", "/comments/")
    with pytest.raises(Unavailable):
        scene.publish(world)
    late = scene.stage.hub.requests[-1]

    world.send(events.Cancel)
    with pytest.raises(Unavailable, match="may still land"):
        scene.publish(world)
    assert "**Cancelled**" in scene.comments[0]
    scene.stage.call(late.method, late.path, late.body)
    until_sure(lambda: scene.publish(world))

    assert "**Cancelled**" in scene.comments[0]


def test_a_comment_that_lands_after_it_was_sent_again_is_deleted(scene, tmp_path, monkeypatch, until_sure):
    database, hub = Database(f"sqlite:///{tmp_path / 'late.db'}"), scene.stage.hub
    writes, issue = Writes(database, "run"), scene.stage.repo.open_issue("Another")

    def look(hours):
        clock = type("Clock", (), {"time": lambda: time.time() + hours * 3600})
        monkeypatch.setattr("flowkeeper.publish.duplicates.time", clock)
        before = len(hub.requests)
        delete_duplicates(database, scene.client.app)
        return len(hub.requests) - before

    other = comment_once(scene.client, writes, "other", issue.number, "Hello.")
    assert look(1) == 0
    hub.fail("POST", "/comments")
    with pytest.raises(Unavailable):
        comment_once(scene.client, writes, "reply", issue.number, "Hello.")
    late = hub.requests[-1]
    kept = until_sure(lambda: comment_once(scene.client, writes, "reply", issue.number, "Hello."))
    assert (look(1), look(1.5)) == (1, 0)
    scene.stage.call(late.method, late.path, late.body, status=201)
    copied = issue.comment(late.body["body"])

    look(30)

    assert [each.id for each in issue.comments] == [other.id, kept.id, copied.id]
    assert look(100) == 0


@pytest.mark.parametrize(
    ("method", "landed", "then"),
    [("PATCH", True, RUNNING), ("PATCH", False, RUNNING), ("PATCH", True, FAILED), ("POST", True, RUNNING)],
)
def test_a_completion_in_doubt_leaves_one_current_check_run(
    scene, tmp_path, monkeypatch, until_sure, method, landed, then
):
    run, repo = World().run, scene.stage.repo
    writes = Writes(Database(f"sqlite:///{tmp_path / 'checks.db'}"), "run")
    writer = CheckWriter(scene.client, writes, View(run, Links("https://bot.example"), []))

    def write(check):
        monkeypatch.setattr(check_writer, "check_for", lambda *_: check)
        writer.write(repo.resolve("main"), run.plan.stages[0])

    if method == "PATCH":
        write(RUNNING)
    scene.stage.hub.fail(method, "/check-runs", after_applying=landed)
    with pytest.raises(Unavailable):
        write(FAILED)
    until_sure(lambda: write(then))

    *earlier, latest = repo.check_runs
    assert (latest.status, len(latest.annotations)) == (then.status, len(then.output.annotations or []))
    assert all(check.conclusion for check in earlier)


@pytest.mark.parametrize("conclusion", ["action_required", "failure"])
def test_a_check_run_whose_successor_was_never_made_is_closed_with_its_commit(
    scene, tmp_path, monkeypatch, conclusion
):
    run, repo = World().run, scene.stage.repo
    writes = Writes(Database(f"sqlite:///{tmp_path / 'checks.db'}"), "run")
    writer = CheckWriter(scene.client, writes, View(run, Links("https://bot.example"), []))

    def write(check):
        monkeypatch.setattr(check_writer, "check_for", lambda *_: check)
        writer.write(repo.resolve("main"), run.plan.stages[0])

    write(Check(status="completed", conclusion=conclusion, output=RUNNING.output))
    scene.stage.hub.fail("POST", "/check-runs", status=422)
    with pytest.raises(Refused):
        write(RUNNING)
    writer.close_old()
    writer.close_old()

    assert [check.conclusion for check in repo.check_runs] == [conclusion, "neutral"]
