"""Which runs the board finds, on both kinds of database, and what finding them costs."""

from collections import Counter
from contextlib import closing

import pytest

from flowkeeper.engine import events
from flowkeeper.engine.decide import Decision
from flowkeeper.engine.protocol import JobError
from flowkeeper.store import board, claims, history, runs
from flowkeeper.store.board import Search
from flowkeeper.store.database import Database
from tests.support import databases, stored_runs
from tests.support.engine import World, custom_flow
from tests.support.stored_runs import placed, store, world_in

VIEWS = ("all", "mine", "waiting", "running", "queued", "finished", "failed")


@pytest.fixture
def database(database_url):
    return Database(database_url)


def ids(database, view, repositories=(1, 2), login="maintainer", **filters):
    with database.reading() as connection:
        search = Search(connection, repositories, login, **filters)
        found = [key.id for key in search.newest(view, 50)]
        assert search.count(view) == len(found)
    return found


def test_each_view_and_filter_finds_its_runs_and_none_of_another_repository(database):
    for state in ("running", "waiting", "stopped", "cancelled", "done"):
        run = world_in(state).run
        store(database, placed(run, state, 1, number=len(state)))
        store(database, placed(run, f"hidden {state}", 3, number=len(state)))
    store(database, placed(world_in("waiting", "feature").run, "feature", 2))

    assert {view: ids(database, view) for view in VIEWS} == {
        "all": ["feature", "done", "cancelled", "stopped", "waiting", "running"],
        "mine": ["feature", "stopped", "waiting"],
        "waiting": ["feature", "stopped", "waiting"],
        "running": ["running"],
        "queued": [],
        "finished": ["done", "cancelled"],
        "failed": ["stopped"],
    }
    assert ids(database, "all", flow="feature") == ids(database, "mine", flow="feature") == ["feature"]
    assert (ids(database, "all", number=9), ids(database, "mine", number=7)) == (
        ["cancelled"],
        ["stopped", "waiting"],
    )
    assert ids(database, "all", [1], number=2) == ["done", "waiting"]
    assert ids(database, "all", []) == ids(database, "mine", login="reviewer") == []
    with database.reading() as connection:
        assert (board.flows(connection, [1]), board.flows(connection, [1, 2])) == (
            ["bugfix"],
            ["bugfix", "feature"],
        )


def test_a_round_waits_for_those_it_names_until_they_have_approved(database):
    config = "approvers: {users: [Ada], teams: [leads, example/qa], count: 3}"
    service, run = databases.queued_runs(database), placed(world_in("waiting", config=config).run, "run", 1)
    service.add(Decision(run, []), "trigger")
    people = {"ada": [], "lead": ["example/leads"], "both": ["example/leads", "example/qa"], "maintainer": []}

    def awaited():
        return [login for login, teams in people.items() if ids(database, "mine", login=login, teams=teams)]

    with database.reading() as connection:
        assert board.awaited_teams(connection) == ["example/leads", "example/qa"]
    assert awaited() == ["ada", "lead", "both"]

    service.apply("run", events.Approve(at=run.now, key="1", actor="ADA"))
    service.apply("run", events.Approve(at=run.now, key="2", actor="Lead", teams=["leads"]))
    assert awaited() == ["both"]

    service.apply("run", events.Cancel(at=run.now, key="3", actor="maintainer"))
    assert awaited() == []


def test_a_stop_that_ends_by_itself_waits_for_nobody(database):
    world = World()
    world.finish(world.run_until("agent"), JobError(cause="daily-cost", message="The day's budget is spent."))
    store(database, placed(world.run, "paused", 1))

    assert (ids(database, "waiting"), ids(database, "mine")) == (["paused"], [])


def test_a_stage_for_an_editor_waits_for_the_starter(database):
    flow = custom_flow("  - {id: fix, agent: coder, runsOn: external}")
    store(database, placed(world_in("running", **flow).run, "offered", 1))

    assert ids(database, "waiting") == ids(database, "mine") == ["offered"]


def test_a_run_is_queued_from_the_moment_it_waits_for_a_worker_until_it_has_one(database):
    service = databases.queued_runs(database)
    stage_queue = databases.stage_queue_of(service, workers=2)
    for name in "abcd":
        databases.add_run(service, name)

    def page(after=None):
        with database.reading() as connection:
            return Search(connection, [1], "maintainer", places=stage_queue.places()).queue(2, after)

    first = page()
    assert [key.id for key in first + page(first[-1])] == list("abcd")

    stage_queue.choose()
    assert stage_queue.places() == {"c": 1, "d": 2}
    assert ids(database, "running", places=stage_queue.places()) == ["b", "a"]
    assert [key.id for key in page(first[-1])] == ["c", "d"]


def test_pages_neither_repeat_nor_skip_a_run_while_runs_start_and_end(database, monkeypatch):
    service, run, seen, after = databases.queued_runs(database), world_in("waiting").run, [], None
    with monkeypatch.context() as patch:
        patch.setattr(runs.time, "time", lambda: 1_700_000_000.123456)
        for index in range(7):
            store(database, placed(run, f"old{index}", 1 + index % 2))

    for index in range(4):
        with database.reading() as connection:
            page = Search(connection, [1, 2], "maintainer").newest("all", 2, after)
        seen, after = seen + [key.id for key in page], page[-1]
        store(database, placed(run, f"new{index}", 1))
        service.apply(f"old{index}", events.Cancel(at=run.now, key="cancel", actor="maintainer"))

    assert seen == [f"old{index}" for index in reversed(range(7))]


def steps_with(folder, count):
    """The steps of SQLite's machine that each question takes."""
    database, steps = Database(f"sqlite:///{folder / str(count)}"), Counter()
    stored_runs.fill(database, count, [1, 2, 3], small=4)
    places = databases.stage_queue_of(databases.queued_runs(database)).places()
    # SQLite's plan depends on the length of the list.
    everywhere, subject = range(1, 300), placed(World().run, "", 1).spec.subject
    searches = {
        "all repositories": {"repositories": everywhere},
        "one": {"repositories": [1]},
        "a small one": {"repositories": [4]},
        "a flow": {"repositories": everywhere, "flow": "bugfix"},
        "a number": {"repositories": everywhere, "number": 70},
        "a team": {"repositories": everywhere, "teams": ["example/reviewers"]},
        "someone new": {"repositories": everywhere, "login": "newcomer"},
    }
    with closing(database.reading()) as connection:

        def measure(name, question, *args):
            connection.connection.set_progress_handler(lambda: steps.update([name]), 10)
            return question(*args)

        for name, filters in searches.items():
            search = Search(connection, **{"login": "maintainer", "places": places} | filters)
            for view in VIEWS:
                middle = measure(f"{name}: {view}", search.newest, view, 6)[:1]
                measure(f"{name}: {view}, counted", search.count, view)
                for key in middle:
                    deep = key._replace(created_at=key.created_at - stored_runs.YEAR / 2)
                    measure(f"{name}: {view}, deep", search.newest, view, 6, deep)
        rare = Search(connection, everywhere, "maintainer", flow=stored_runs.RARE_FLOW)
        measure("a rare flow", rare.newest, "all", 6)
        for question, *args in [
            (board.run_versions, ["run70"]),
            (board.awaited_teams,),
            (board.flows, everywhere),
            (runs.about, 1, 70),
            (runs.all_about, 1, 70),
            (runs.active_ids_about, 1, [70, 71]),
            (runs.latest, 5),
            (runs.unpublished,),
            (runs.due,),
            (runs.following_ci, 1, "a commit"),
            (claims.of_run, "run70"),
        ]:
            measure(question.__name__, question, connection, *args)
        measure("bills", lambda: list(history.costs_of_runs(connection, subject, "bugfix")))
    return steps


def test_no_question_takes_twice_the_steps_with_ten_times_the_runs(tmp_path, monkeypatch):
    # Lower, so that the smaller database reaches it too.
    monkeypatch.setattr(board, "MAX_COUNT", 5)

    few, many = steps_with(tmp_path, 1000), steps_with(tmp_path, 10_000)

    assert few["all repositories: finished"] > 0
    assert {name: (few[name], steps) for name, steps in many.items() if steps > 2 * few[name] + 20} == {}
