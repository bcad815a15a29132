"""Work that the last release left unfinished goes on under today's code.

A stored run holds an index into its stage's steps, so runs are left at steps before, at and after an agent's.
"""

import os
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta

import pytest

from flowkeeper.store import repositories
from tests.support import databases, shop
from tests.support.conversation import running_bench, until
from tests.support.dispatching import FILES, play_the_runner
from tests.support.release import ReleasedService
from tests.support.signing_in import client, personal_token

STAGES = ["analyze", "reproduce", "fix", "verify", "ship"]
AT_WORK = ["fix", "verify"]
# A file that the tests load, and the condition on which it holds them up.
IN_TESTS = {
    "before the fix": ("tests/__init__.py", "os.path.exists('tests/test_total.py')"),
    "with the fix": ("tests/test_count.py", "'[1:]' not in open('shop.py').read()"),
}
SHIPPED_IN_ACTIONS = {
    ".github/flowkeeper/flows/bugfix.yml": """\
name: bugfix
extends: bugfix
stages:
  - uses: bugfix/analyze
  - uses: bugfix/reproduce
  - uses: bugfix/fix
  - uses: bugfix/verify
  - {uses: bugfix/ship, runsOn: actions}
"""
}
SCHEDULE = "schedules:\n  nightly: {cron: 0 3 29 2 *, flow: bugfix, title: Totals, task: One price short.}"


def repo_reading(bench, pipe, path, condition):
    """Its tests read the pipe, for as long as it exists."""
    wait = f"import os\n\nif os.path.exists('{pipe}') and {condition}:\n    open('{pipe}').read()\n"
    return bench.repo({path: wait + shop.FILES[path]})


def hold_in_tests(repo, stack, pipe):
    """Starts a run, and waits until its tests read the pipe."""
    os.mkfifo(pipe)
    repo.target.open_issue("Totals are wrong", "One short.", by="maintainer").comment(
        "/flow bugfix --gates=auto"
    )

    def has_reader():
        with suppress(OSError):
            return os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)

    stack.callback(os.close, until(has_reader))
    stack.callback(pipe.unlink)


def run_of(api, repo):
    found = api.get("/api/runs", params={"repository": repo.full_name})
    assert found.is_success, found.text
    [listed] = found.json()["runs"]
    return api.get(f"/api/runs/{listed['id']}").json()


def spending(api, repo):
    return api.get("/api/spending", params={"repository": repo.full_name}).json()["totals"]


def make_schedule_due(repo):
    with repo.bench.database.writing() as connection:
        record = repositories.get(connection, repo.id).record
        record.timers["nightly"].due = datetime.now(UTC) - timedelta(minutes=1)
        repositories.save(connection, repo.id, record)


@pytest.mark.parametrize("kind", databases.KINDS)
def test_what_the_release_left_unfinished_goes_on_to_the_end(tmp_path, kind):
    pipes = tmp_path / "pipes"
    pipes.mkdir()
    settings = {"workers": len(AT_WORK) + len(IN_TESTS), "sandbox_paths": pipes}
    with running_bench(tmp_path, database=kind, process=ReleasedService, **settings) as bench:
        assert bench.service.has_loaded_the_release
        first_gate, last_gate, queued = bench.repo(), bench.repo(), bench.repo()
        at_work = {stage: bench.repo() for stage in AT_WORK}
        dispatched = bench.repo(FILES | SHIPPED_IN_ACTIONS, private=True)
        scheduled = bench.repo(config=SCHEDULE)
        # A token sees a repository that is made after it only once its access has been checked again.
        in_tests = [repo_reading(bench, pipes / name, *IN_TESTS[name]) for name in IN_TESTS]
        first_gate.start()
        last_gate.hand_over()
        dispatched.report_bug().comment("/flow bugfix --gates=auto")
        waiting_issue = queued.report_bug()
        api = client(bench, headers={"authorization": f"Bearer {personal_token(bench)}"})

        with ExitStack() as stack:
            for stage, repo in at_work.items():
                stack.enter_context(repo.agents.paused_in(stage))
                repo.report_bug().comment("/flow bugfix --gates=auto")
            for name, repo in zip(IN_TESTS, in_tests, strict=True):
                hold_in_tests(repo, stack, pipes / name)
            waiting_issue.target.comment("/flow bugfix --gates=auto")
            until(lambda: api.get("/api/runs", params={"state": "queued"}).json()["runs"])
            until(lambda: bench.is_quiet(held_stages=settings["workers"] + 1))

            assert [repo.agents.held for repo in at_work.values()] == [1, 1]
            assert (queued.agents.requests, len(dispatched.workflow_runs)) == ([], 1)
            spent, proven = spending(api, last_gate), run_of(api, last_gate)
            timing = api.get("/api/schedules", params={"repository": scheduled.full_name}).json()
            assert spent["cost"] > 0 and spent["proven"] == 1 and "nightly" in str(timing)
            bench.service.kill()

        bench.service.is_upgraded = True
        bench.service.start()
        assert not bench.service.has_loaded_the_release
        bench.settle()

        # The token is still good, and what had been decided is as it was.
        assert api.get("/api/schedules", params={"repository": scheduled.full_name}).json() == timing
        assert spent.items() <= spending(api, last_gate).items()
        assert run_of(api, last_gate)["usage"] == proven["usage"]
        assert (first_gate.waiting_at, last_gate.waiting_at) == ("analyze", "ship")
        assert (len(dispatched.workflow_runs), scheduled.issues) == (1, [])

        play_the_runner(dispatched, tmp_path)(dispatched.workflow_runs[0])
        make_schedule_due(scheduled)
        scheduled.commit("main", {".github/flowkeeper.yml": f"{shop.CONFIG}{SCHEDULE}\n"})
        scheduled.expect("is the plan right?")
        for repo in (first_gate, scheduled):
            repo.pull.comment("/flow approve")
            repo.expect("ready to merge?")
        for repo in (first_gate, scheduled, last_gate):
            repo.pull.comment("/flow approve")

        for repo in (first_gate, last_gate, scheduled, queued, dispatched, *at_work.values(), *in_tests):
            run, totals = run_of(api, repo), spending(api, repo)
            assert (run["status"], totals["runs"], totals["proven"]) == ("done", 1, 1), repo.status
            assert totals["cost"] == pytest.approx(run["usage"]["cost"], abs=1e-5)
            # The release was stopped while it waited for one answer, which is asked for again.
            repeated = [stage for stage in AT_WORK if at_work[stage] is repo]
            assert totals["calls"] == len(repo.agents.requests) - len(repeated)
            asked = {stage: len(repo.agents.prompts(stage)) for stage in STAGES}
            assert asked == {stage: 1 + repeated.count(stage) for stage in STAGES}
            assert (len(repo.status_comments), len(repo.pulls), repo.pull.draft) == (1, 1, False)
            assert repo.read(repo.pull.branch, "shop.py") == shop.FIXED
            assert "test_total" in repo.pull.body
            repo.expect("proven")
            repo.finish_test()
