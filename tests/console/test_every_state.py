"""Renders every page in every state, and fails when any branch of a template has not been rendered.

For a new branch, add a state to tests/support/run_states.py, or a visit below.
"""

import json
import re
import time
from dataclasses import replace
from datetime import UTC, datetime
from types import SimpleNamespace
from typing import get_args

import pytest

from flowkeeper.console import downloads
from flowkeeper.console.rendering import FOLDER
from flowkeeper.console.spending import routes as spending_routes
from flowkeeper.console.steering import sending
from flowkeeper.engine.jobs import Answered
from flowkeeper.engine.run import Ending
from flowkeeper.engine.waits import RoundKind
from flowkeeper.scheduler.priority import StageJob
from flowkeeper.store import audit, blobs, board, claims, failing_tasks, ledger, repositories, runs
from flowkeeper.store.pruning import DAY
from tests.support import stored_runs
from tests.support.browser import browser_page
from tests.support.conversation import running_bench
from tests.support.run_states import LONG, STATES
from tests.support.steering import ASK, flow, run_on
from tests.support.tour import touring

TABS = ("", "diff", "artifacts", "transcripts", "proof", "task", "audit", "export")
VIEWS = ("mine=true", *(f"state={each}" for each in ("waiting", "running", "queued", "finished", "failed")))
SCHEDULES = """schedules:
  nightly: {cron: '0 3 1 7 *', flow: ask, title: Sweep the shop, task: Sweep.}
  paused: {cron: '0 3 1 7 *', flow: ask}
  stalled: {cron: '0 3 1 7 *', flow: ask}
  past: {once: '2020-01-01 00:00', flow: ask}
"""
TRANSCRIPT = [
    {"kind": "prompt", "text": "Mend it.", "instructions": "You mend."},
    {"kind": "reply", "text": "I will look.", "thinking": "Where?"},
    {"kind": "tool", "name": "run", "arguments": {"command": LONG}, "result": "E " * 4000, "failed": True},
    {"kind": "message", "text": "Hurry."},
    {"kind": "fallback", "reason": "Overloaded.", "model": "another"},
    {"kind": "compaction"},
    {"kind": "resumed", "messages": []},
    {"kind": "command", "output": "Done.", "exit_code": 3},
    *[{"kind": "reply", "text": "Still looking."}] * 100,
]
# Shows a page that was fetched earlier, and says by how much it is wider than the screen.
OVERFLOW = """async (html) => {
  const fetched = new DOMParser().parseFromString(html, "text/html").documentElement;
  for (const each of fetched.querySelectorAll("script, meta[http-equiv]")) each.remove();
  for (const each of fetched.querySelectorAll("details:not(.menu)")) each.open = true;
  document.documentElement.replaceWith(fetched);
  const sheets = [...document.querySelectorAll("link[rel=stylesheet]")].filter((link) => !link.sheet);
  await Promise.all(sheets.map((link) => new Promise((resolve) => (link.onload = resolve))));
  return fetched.scrollWidth - fetched.clientWidth;
}"""


@pytest.fixture
def tour(tmp_path):
    """With a service of its own, since these runs could not be carried on if it restarted."""
    with running_bench(tmp_path / "bench") as bench, touring(bench, tmp_path / "web") as started:
        yield started


def test_every_page_is_right_in_every_state_and_fits_a_phone(tour, monkeypatch):
    visit_signed_out(tour, monkeypatch)
    visit_without_repositories(tour)
    files = {".github/flowkeeper/flows/broken.yml": "name: [\n", "notes.txt": "To be renamed.\n"}
    repo = tour.bench.repo(ASK | files | flow("many", "id: code, agent: coder, gate: review"), SCHEDULES)
    other = tour.bench.repo({".github/flowkeeper.yml": "budget: [\n"})
    tour.bench.settle()
    tour.sign_in("maintainer")
    visit_without_runs(tour)
    visit_forms(tour, repo, other, monkeypatch)
    visit_real_work(tour, repo)
    visit_runs(tour, repo)
    visit_board(tour, other, monkeypatch)
    visit_spending(tour, repo, other, monkeypatch)
    visit_failures(tour, repo, monkeypatch)

    with browser_page(viewport={"width": 360, "height": 740}) as page:
        page.goto(f"{tour.url}/nowhere")
        for address, html in tour.kept:
            if excess := page.evaluate(OVERFLOW, html):
                tour.faults.append(f"{address} is {excess} pixels wider than a phone")

    folder = FOLDER / "templates"
    templates = sorted(str(path.relative_to(folder)) for path in folder.rglob("*.html"))
    missed = tour.coverage.missed(name for name in templates if not name.startswith("editor/"))
    report = [*tour.faults, *(f"Never rendered: {each}" for each in missed)]
    assert not report, "\n".join(report)


def visit_signed_out(tour, monkeypatch):
    for address in ("/", "/runs/any", "/runs/new", "/schedules", "/spending", "/flows", "/tokens"):
        tour.visit(address, "Sign in with GitHub")
    for problem in ("denied", "expired", "email", "unavailable", "client", "callback", "failed"):
        assert 'role="alert"' in tour.visit(f"/sign-in?problem={problem}")
    tour.sign_in(None).cookies.set("flowkeeper_session", "0" * 64)
    assert 'class="notice attention"' in tour.visit("/")
    tour.request("/sign-in/start")
    tour.visit("/sign-in", "Did GitHub show an error?")
    tour.visit("/runs/any/commands", "Your session has ended", 401, form={"text": "Mind the tax."})
    tour.visit("/nowhere", "nothing at this address", 404)
    with monkeypatch.context() as patch:
        patch.setattr(tour.bot, "credentials", replace(tour.bot.credentials, client_secret=None))
        tour.visit("/sign-in", "not set up yet")


def visit_without_repositories(tour):
    tour.sign_in("stranger")
    tour.visit("/", "No repositories to show")
    tour.visit("/runs/new", "No repository yet")
    tour.visit("/schedules", "No schedules")
    tour.visit("/spending", "Nothing was spent")
    tour.visit("/flows")
    tour.visit("/tokens", "You have no tokens")
    tour.visit("/tokens", "Copy your new token", 201, form={"name": "x" * 60})
    token = re.search(r'id="new-token">(\w+)<', tour.request("/tokens", {"name": "Used"}).text)[1]
    tour.sign_in("stranger").get("/api/me", headers={"authorization": f"Bearer {token}"})
    tour.visit("/tokens", "already have a token", 409, form={"name": "Used"})


def visit_without_runs(tour):
    for view in ("", *VIEWS):
        tour.visit(f"/?{view}", "Start your first run")
    tour.follow("/")


def visit_forms(tour, repo, other, monkeypatch):
    tour.visit(f"/runs/new?repository={repo.full_name}&subject=1", "This flow can't run")
    tour.visit(f"/runs/new?repository={other.full_name}", "flowkeeper.yml")
    start = {"repository": repo.full_name, "flow": "ask", "action": "start"}
    options = {"gates": "strict", "rubric": "true", "retry_setup": "true"}
    tour.visit("/runs/new", "needs a title or a task", 422, form=start | options)
    tour.visit("/runs/new", "Dry run", form=start | {"action": "preview"})

    schedule = f"/schedules/{repo.full_name}"
    tour.visit(f"{schedule}/paused/pause", "Paused", form={})
    tour.visit(f"{schedule}/nightly/run", "Sweep the shop", form={"key": "first"})
    tour.bench.settle()
    tour.visit(f"{schedule}/nightly/run", "Back to the schedules", form={"key": "second"})
    with repositories.changing(tour.bench.database, repo.id) as record:
        record.timers["stalled"].stalled = 7
    tour.visit(f"/schedules?repository={repo.full_name}", "Could not start")

    commands = f"/runs/{run_on(repo).id}/commands"
    tour.visit(commands, "Write what the agent should know", 422, form={"command": "note"})
    tour.visit(commands, "What you wrote Go on.", form={"command": "resume", "text": "Go on."})
    with monkeypatch.context() as patch:
        patch.setattr(sending, "WAIT_SECONDS", 0)
        patch.setattr(tour.bot.inbox, "store", lambda delivery: None)
        tour.visit(commands, "Your request is stored", form={"command": "note", "text": "Later."})


def visit_real_work(tour, repo):
    """A diff needs real trees."""
    many = (
        f"seq 12000 > a-long; for n in $(seq 30); do echo $n > file$n; done; mv notes.txt b-{'shop' * 30}.txt"
    )
    many += "; echo 'https://me:hunter2hunter2@db.example\u202e' > a-secret"
    repo.agents.plan("code", write={}, run=many)
    issue = repo.report_bug()
    issue.comment("/flow many")
    home = f"/runs/{run_on(repo, issue.number).id}"
    tour.visit(f"{home}/diff", "looks like a secret")
    tour.visit(f"{home}/diff?page=2", "Previous page")
    tour.visit(f"{home}/diff?file=1", "Download the patch")
    tour.visit(f"{home}/diff?path=nothing", "No changed file matches")
    tour.visit(f"{home}/live?panel=diff&name=earlier", "has changed since")
    tour.visit(f"{home}/export?artifact=code", "One artifact")


def store(tour, repo, name, world):
    """With all that its jobs would have left."""

    def placed(run):
        where = {"repository_id": repo.id, "repository": repo.full_name, "title": f"{LONG} fails"}
        return stored_runs.placed(run, name, **where)

    run = placed(world.run)
    stored_runs.store(tour.bench.database, run)
    with tour.bench.database.writing() as connection:
        for earlier, job, outcome in world.history:
            claims.take(connection, placed(earlier), job.key)
            if isinstance(outcome, Answered) and job.stage:
                blobs.add(connection, name, blobs.Blob("artifact", job.key, outcome.artifact.encode()))
            if isinstance(outcome, Answered) and name == "gate":
                blobs.add(
                    connection, name, blobs.Blob("transcript", job.key, json.dumps(TRANSCRIPT).encode())
                )
        for withheld in filter(None, (each.withheld for each in run.stages.values())):
            blobs.add(connection, name, blobs.Blob("artifact", f"{withheld.source}.patch", b"+on: push"))
        for key in run.jobs if name == "working" else ():
            fence = claims.take(connection, run, key)
            claims.renew(connection, name, key, fence, activity=f"pytest {LONG}", model="a-model", seconds=9)
        for key in run.jobs if name.startswith("queued") else ():
            # With a limit below zero, its turn never comes. Nor is it yet time to tell GitHub its place.
            tour.bot.queues.put_stage_job(connection, StageJob(name, key, repo.id, -1, time.time() + DAY))
        if name == "merged-later":
            runs.mark_merged(connection, run)
        if name == "done":
            entries = (audit.entry_for(run, "ada", action, "bugfix") for action in get_args(audit.Action))
            audit.add(connection, entries)
    return run


def visit_runs(tour, repo):
    stored = [store(tour, repo, name, state.make()) for name, state in STATES.items()]
    assert {run.ending for run in stored} == {None, *get_args(Ending)}
    waits = (tour.request(f"/api/runs/{run.id}").json()["waiting"] for run in stored)
    assert {each["kind"] for each in waits if each} == {*get_args(RoundKind), "stop", "ci", "external"}
    for run in stored:
        home, says = f"/runs/{run.id}", STATES[run.id].says
        tabs = dict.fromkeys([*TABS, *says])
        pages = {tab: tour.visit(f"{home}/{tab}".rstrip("/"), says.get(tab, "")) for tab in tabs}
        tour.follow(home)
        stages = re.findall(r'href="([^"]*\?stage=[^"#]*)', pages[""])
        links = re.findall(
            r'href="([^"]*/(?:artifacts|transcripts)/[^"]*)', pages["artifacts"] + pages["transcripts"]
        )
        for address in (*stages, *links):
            tour.visit(address)
    for last, says in (("queued", "Queued"), ("merged-later", "Merged")):
        with repositories.changing(tour.bench.database, repo.id) as record:
            record.timers["paused"].last_run = last
        tour.visit("/schedules", says)
    for tab in TABS[1:-1]:
        tour.follow(f"/runs/working/{tab}")
    job = next(each for each in stored if each.id == "gate").state.source
    tour.visit(f"/runs/gate/artifacts/{job}?view=raw", "Save the file")
    tour.visit(f"/runs/gate/transcripts/{job}?page=last", "Previous page")


def visit_board(tour, other, monkeypatch):
    for view in ("", *VIEWS):
        tour.visit(f"/?{view}&limit=100", "fails")
        tour.follow(f"/?{view}")
        tour.visit(f"/?{view}&repository={other.full_name}", "No runs match")
    tour.visit("/?flow=bugfix&state=waiting&limit=1", "Next page")
    tour.visit("/?state=waiting&after=1.0_none", "There are no more runs")
    tour.visit("/?number=twelve", "such as 42", 422)
    with monkeypatch.context() as patch:
        patch.setattr(board, "MAX_COUNT", 4)
        tour.visit("/", "Waiting 3+")

    other.roles["ada"] = "write"
    stored_runs.store(tour.bench.database, stored_runs.placed(STATES["done"].make().run, "adas", other.id))
    tour.sign_in("ada")
    tour.visit("/?mine=true", "Nothing is waiting for you")
    for view in ("waiting", "running", "queued", "failed"):
        tour.visit(f"/?state={view}", "No runs are in this state")
        tour.follow(f"/?state={view}")

    for_a_team = stored_runs.placed(STATES["gate"].make().run, "teams", other.id)
    for_a_team.round.who = [f"{other.owner.login}/reviewers"]
    stored_runs.store(tour.bench.database, for_a_team)
    tour.bench.hub.fail("GET", "/teams/", status=403)
    tour.visit("/?mine=true", "did not say whether you are in")
    tour.sign_in("maintainer")


def visit_spending(tour, repo, other, monkeypatch):
    def book(at, where=other, **figures):
        with tour.bench.database.writing() as connection:
            ledger.book(connection, ledger.LedgerEntry(at, where.id, "bugfix", LONG, "builtin", figures))

    # A month's first and last days have less to show.
    today = datetime(2026, 5, 10, tzinfo=UTC)
    monkeypatch.setattr(spending_routes, "datetime", SimpleNamespace(now=lambda zone: today))
    now, alone = today.timestamp(), f"/spending?repository={other.full_name}"
    book(now, calls=1, unpriced=1)
    tour.visit(alone, "No price is known")
    book(now, input_tokens=3000, cost=0.5)
    tour.visit(alone, "as today has so far")
    tour.visit(f"{alone}&measure=tokens", "Tokens each day")
    book(now - DAY, input_tokens=3_000_000, cost=2)
    tour.visit(alone, "as yesterday did")
    book(now - 2 * DAY, cost=2)
    book(now, cost=tour.bot.settings.daily_dollars)
    tour.visit(alone, "the average of the last 2 days")
    tour.visit("/spending", "used up")
    book(datetime(2026, 3, 2, tzinfo=UTC).timestamp(), input_tokens=3_000_000, cost=1)
    tour.visit("/spending?month=2026-03&measure=tokens", "March 2026")
    tour.visit(f"/spending/export?repository={repo.full_name}", "The monthly report")


def visit_failures(tour, repo, monkeypatch):
    for queue, cause in (("run_deliveries", ""), ("publishing", f"403 {LONG}"), ("timers", "")):
        for _ in range(failing_tasks.LASTING_FAILURES):
            failing_tasks.count(tour.bench.database, queue, "gate", cause)
    tour.visit("/runs/gate", "Flowkeeper keeps trying")
    tour.visit("/runs/gate/hurry", "not waiting for a worker", 409, form={})
    tour.visit("/runs/gate/diff?page=minus", "page", 422)

    monkeypatch.setattr(downloads, "FORMATS", [replace(downloads.FORMATS[0], needs=("no_such_converter",))])
    tour.visit("/runs/gate/export", "converters that this server lacks")
    monkeypatch.setattr(downloads, "latest_artifacts", lambda run: 1 / 0)
    tour.visit("/runs/gate/export", "Flowkeeper itself failed", 500)
