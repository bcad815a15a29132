"""The day's budget, which agents that work at once all draw on."""

import json
import threading
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

from flowkeeper.playground.model import Reply, call
from tests.support.conversation import running_bench, start_worker, until
from tests.support.dispatching import FILES, play_the_runner
from tests.support.signing_in import signed_in
from tests.support.steering import flow, run_on

BUDGET = 2
# The last two take both workers, which every run needs for its start.
AGENTS = {
    "away": "runsOn: actions",
    "program-away": "executor: mine, runsOn: actions",
    "here": "runsOn: host",
    "program": "executor: mine",
}
LOOPING = Reply(calls=[call("write", path="NOTES", content="Half done.")], input_tokens=50_000)
# As a program with subagents does, it makes calls side by side. It gives up at a refusal.
PROGRAM = """
import json, os, sys, urllib.request
from concurrent.futures import ThreadPoolExecutor
body = {"model": "any", "max_tokens": 100, "messages": [{"role": "user", "content": sys.stdin.read()}]}
headers = {"x-api-key": os.environ["KEY"], "anthropic-version": "2023-06-01"}
def ask(_):
    request = urllib.request.Request(os.environ["URL"], json.dumps(body).encode(), headers)
    urllib.request.urlopen(request).read()
if not os.path.exists("NOTES"):
    open("NOTES", "w").write("Half done.")
    while True:
        list(ThreadPoolExecutor(4).map(ask, range(4)))
print("Done.")
"""
PRESET = {
    "program": "python3",
    "install": "get python",
    "providers": ["anthropic"],
    "arguments": ["-I", "{{ folder }}/agent.py"],
    "env": {"URL": "{{ url }}/v1/messages", "KEY": "{{ key }}"},
    "files": {"agent.py": PROGRAM},
}


def let_a_day_pass(bench):
    """For runs that wait for midnight, whose timers the next start sets again."""
    bench.service.kill()
    today, tomorrow = (f"{datetime.now(UTC) + timedelta(days=days):%F}T00:00:00" for days in (0, 1))
    with bench.database.writing() as connection:
        connection.exec_driver_sql("UPDATE claims SET updated_at = updated_at - 86400")
        connection.exec_driver_sql(f"UPDATE runs SET state = replace(state, '{tomorrow}', '{today}')")
    bench.service.start()


def test_agents_at_work_overshoot_by_a_call_each_and_go_on_the_next_day_with_their_work(tmp_path):
    (presets := tmp_path / "presets").mkdir()
    (presets / "mine.yml").write_text(json.dumps(PRESET))
    settings = {"presets_dir": presets, "daily_dollars": BUDGET, "workers": 1}
    with running_bench(tmp_path, database="postgresql", **settings) as bench, ExitStack() as stack:
        start_worker(stack, bench, tmp_path / "worker")
        files = {}
        for name, how in AGENTS.items():
            files |= flow(name, f"id: code, agent: coder, gate: auto, {how}")
        repo = bench.repo(FILES | files, private=True)
        play_the_runner(repo, tmp_path)
        at_work = threading.Event()
        bench.model.script = lambda _: at_work.wait(120) and LOOPING

        for number, name in enumerate(AGENTS, 1):
            repo.target.open_issue("Tidy", "Please.", by="maintainer").comment(f"/flow {name}")
            until(lambda number=number: len(bench.model.requests) >= number)
        at_work.set()
        bench.settle()

        [(spent, calls)] = bench.query("SELECT sum(cost), sum(calls) FROM ledger WHERE dimension = 'day'")
        assert calls == len(bench.model.requests)
        assert BUDGET <= spent < BUDGET + len(AGENTS) * spent / float(calls)
        assert all("goes on by itself at 00:00 UTC" in each.body for each in repo.unread())
        repo.expect(*["Today's budget"] * len(AGENTS))
        repo.pull.comment("/flow resume")
        repo.expect("Today's budget")
        assert calls == len(bench.model.requests)

        bench.model.script = lambda _: "Done."
        let_a_day_pass(bench)
        until(lambda: all(run_on(repo, issue.number).ending == "done" for issue in repo.issues))
        assert [repo.read(pull.branch, "NOTES") for pull in repo.pulls] == ["Half done."] * len(AGENTS)


def test_a_model_with_no_price_is_capped_in_tokens(tmp_path):
    settings = {
        "model": "anthropic:home-made",
        "run_dollars": 10,
        "run_tokens": 1_000_000,
        "daily_dollars": 1,
    }
    with running_bench(tmp_path, **settings) as bench:
        repo = bench.repo(flow("here", "id: code, agent: coder, gate: auto"))
        bench.model.script = lambda _: LOOPING

        for _ in range(2):
            repo.target.open_issue("Tidy", "Please.", by="maintainer").comment("/flow here")
            bench.settle()
            repo.expect("Today's budget of 100,000 tokens")

        assert len(bench.model.requests) == 2
        with signed_in(bench) as writer:
            assert "used up" in writer.get("/spending").text


def test_a_call_that_is_cancelled_counts_against_the_day(tmp_path):
    with running_bench(tmp_path, daily_dollars=0.0001) as bench:
        repo, released = bench.repo(flow("here", "id: code, agent: coder, gate: auto")), threading.Event()
        bench.model.script = lambda _: released.wait(120) and "Too late."
        (issue := repo.target.open_issue("Tidy", "Please.", by="maintainer")).comment("/flow here")
        until(lambda: bench.model.requests)
        issue.comment("/flow cancel")
        bench.settle()
        released.set()
        repo.expect("is cancelled")

        repo.target.open_issue("Tidy", "Please.", by="maintainer").comment("/flow here")
        bench.settle()
        repo.expect("Today's budget")
        assert len(bench.model.requests) == 1
