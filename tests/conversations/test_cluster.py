"""Several processes on PostgreSQL, and the move there from SQLite."""

import signal
import threading
from contextlib import ExitStack

import httpx

from flowkeeper.store.database import Database
from tests.support import databases, shop
from tests.support.conversation import UNFINISHED, running_bench, start_worker, until
from tests.support.images import png


def held_answer(text):
    """An agent's last words, with events for reaching them and for letting them go."""
    reached, released = threading.Event(), threading.Event()
    return (lambda _: reached.set() or (released.wait(120) and text)), reached, released


def test_a_frozen_workers_stage_is_taken_over_and_a_stopped_one_finishes_its_own(tmp_path):
    with (
        running_bench(tmp_path, database="postgresql", workers=0, takeover_seconds=6) as bench,
        ExitStack() as stack,
    ):
        repo, first = bench.repo(), start_worker(stack, bench, tmp_path / "first")
        late, first_is_at_it, let_first_go = held_answer("Too late.")
        in_time, second_is_at_it, let_second_go = held_answer("In time.")
        stack.callback(let_first_go.set)
        stack.callback(let_second_go.set)
        repo.agents.plan("fix", say=lambda request: (in_time if first_is_at_it.is_set() else late)(request))
        repo.report_bug().target.comment("/flow bugfix --gates=auto")
        assert first_is_at_it.wait(120)

        second = start_worker(stack, bench, tmp_path / "second")
        first.send_signal(signal.SIGSTOP)
        assert second_is_at_it.wait(120)
        let_first_go.set()
        first.send_signal(signal.SIGCONT)

        second.terminate()
        until(lambda: "Stopping once" in bench.service.log.read_text())
        let_second_go.set()
        assert second.wait(120) == 0
        bench.settle()

        repo.expect("The fix is proven")
        # The second worker goes on from the first one's checkpoint, so only the last call is made twice.
        assert [request.turn for request in repo.agents.requests if request.stage == "fix"] == [0, 1, 1]
        assert [len(repo.agents.prompts(stage)) for stage in ("reproduce", "verify")] == [1, 1]
        assert "In time." in repo.check("fix").text and "Too late." not in str(bench.query("TABLE runs"))
        assert repo.read(repo.pull.branch, "shop.py") == shop.FIXED
        assert httpx.get(f"{bench.service.url}/artifacts/%00/a/b", trust_env=False).status_code == 404
        # The log may hold errors: a process that freezes in a transaction wakes without its connection.
        assert bench.api.violations == []


def test_commands_that_share_a_task_outlive_the_process_that_stored_them_and_keep_their_order(tmp_path):
    with running_bench(tmp_path, database="postgresql", takeover_seconds=3) as bench, ExitStack() as stack:
        repo, names = bench.repo(), [f"missing{number}" for number in range(5)]
        issue = repo.report_bug().target
        fault = bench.hub.fail("GET", f"{repo.full_name}/collaborators/", times=10**6)
        for name in names:
            issue.comment(f"/flow {name}")
            bench.hub.webhooks.wait()
        start_worker(stack, bench, tmp_path / "worker")
        until(lambda: not bench.query(f"{UNFINISHED} AND queue_name = 'periodic'")[0][0])

        bench.service.kill()
        fault.times = 0
        until(lambda: len(repo.unread()) == len(names))

        repo.expect(*names)


def test_runs_at_a_gate_and_in_mid_stage_go_on_from_a_backup_of_the_first_schema(tmp_path):
    def flowkeeper(*arguments, **variables):
        return bench.service.launch(*arguments, **variables).wait(120)

    with databases.fresh(tmp_path, "postgresql") as url, running_bench(tmp_path, database="sqlite") as bench:
        at_gate, at_work, backup = bench.repo(), bench.repo(), tmp_path / "backup.db"
        at_gate.start(body=at_gate.target.attach("shot.png", png()).markdown)
        bench.hub.uploads.by_url.clear()
        with at_work.agents.paused_in("analyze"):
            at_work.report_bug().comment("/flow bugfix")
            assert flowkeeper("db", "backup", str(backup)) == 0
            assert (flowkeeper("db", "copy", url), flowkeeper("serve")) == (2, 2)
            assert bench.service.log.read_text().count("Another Flowkeeper is serving") == 2
            bench.service.kill()

        old = f"sqlite:///{tmp_path / 'old.db'}"
        databases.store_as_of("7", Database(f"sqlite:///{backup}"), old)
        assert flowkeeper("db", "copy", url, FLOWKEEPER_DATABASE_URL=old) == 0
        bench.database = Database(url, revision=None)
        bench.service.environment |= {"FLOWKEEPER_DATABASE_URL": url, "FLOWKEEPER_DATA_DIR": "new"}
        bench.service.start()
        bench.settle()
        at_work.expect("is the plan right?")
        at_gate.pull.comment("/flow approve")

        at_gate.expect("ready to merge?")
        assert at_gate.agents.requests[-1].images == [png()]
        assert [len(repo.agents.prompts("analyze")) for repo in (at_gate, at_work)] == [1, 2]
        assert [len(repo.status_comments) for repo in (at_gate, at_work)] == [1, 1]
        at_gate.finish_test()
