"""Orders from the console meet the checks that comments do."""

from datetime import UTC, datetime, timedelta

import httpx
import pytest

from flowkeeper.scheduler.priority import in_order
from flowkeeper.scheduler.queues import Queues
from flowkeeper.store import repositories, runs
from tests.support import shop
from tests.support.conversation import until
from tests.support.exposure import public_text
from tests.support.signing_in import client, personal_token, signed_in
from tests.support.steering import ASK, THINK, Caller, flow, refusal, run_on, trail

CONFIG = ".github/flowkeeper.yml"
WRITE = flow("write", "id: fix, agent: coder, gate: review, gateQuestion: Agreed?")


@pytest.fixture
def caller(bench):
    clients = []

    def make(repo, login="maintainer", token=False):
        headers = token and {"authorization": f"Bearer {personal_token(bench, login)}"}
        clients.append(client(bench, headers=headers) if token else signed_in(bench, login))
        return Caller(repo, clients[-1])

    yield make
    for each in clients:
        each.close()


def test_a_run_is_started_and_steered_once_by_those_who_may(new_repo, bench, caller):
    gate = flow("ask", f"{THINK}, gate: review, gateQuestion: Agreed?, approvers: [reviewer]")
    repo = new_repo(gate, config="starters:\n  ask: [maintainer]\n")
    maintainer, reviewer = caller(repo), caller(repo, "reviewer")
    issue = repo.report_bug()
    link = f" {issue.target.html_url}#issuecomment-5 "

    assert "only `maintainer` may start" in refusal(reviewer.start("ask", subject=1), 403)
    assert "no issue or pull request 7" in refusal(maintainer.start("ask", subject="#7"))
    assert "Did you mean `/flow ask`" in refusal(maintainer.start("asks", title="Never opened"))
    assert "not in" in refusal(maintainer.start("ask", subject=link.replace("/shop/", "/other/")), 422)
    assert "would do" in maintainer.start("ask", dry_run=True).json()["message"]
    assert len(repo.issues) == 1 and issue.comments == []

    # The echo is made, but GitHub's answer is lost.
    bench.hub.fail("POST", f"{repo.full_name}/issues/1/comments$", after_applying=True)
    task = "Ask @reviewer.\r\n```\r\n/flow cancel"
    first, again = (maintainer.start("ASK", subject=link, task=task, speed="Fast") for _ in range(2))
    run = run_on(repo)
    assert first.json() == again.json() and first.json()["run_id"] == run.id
    echo = "**maintainer** sent `/flow ask --speed=fast` from the console.\n\n````text\nAsk @reviewer.\n```\n"
    repo.expect(echo, "Agreed?")
    assert "already active" in refusal(maintainer.start("ask", subject=1))

    assert "approvers to decide" in refusal(maintainer.send(run, "approve", round=1), 403)
    assert "for one round" in refusal(reviewer.send(run, "approve"), 422)
    assert "can't be skipped" in refusal(reviewer.send(run, "skip"))
    for _ in range(2):
        assert maintainer.send(run, "revise", text="Think of rounding.", round=1, key="same").is_success
    repo.expect("Think of rounding.", "Agreed?")
    assert "earlier version" in refusal(reviewer.send(run, "approve", round=1))
    assert "earlier version" in refusal(reviewer.send(run, "cancel", round=1))
    assert "not been counted" in refusal(reviewer.send(run, "approve", text="But think of tax.", round=2))

    repo.target.roles["reviewer"] = "read"
    assert "no write access" in refusal(reviewer.send(run, "approve", round=2), 403)
    repo.target.roles["reviewer"] = "write"
    assert reviewer.send(run, "cancel", round=2).is_success
    assert "may start" in refusal(reviewer.send(run, "resume"), 403)
    assert maintainer.send(run, "resume").is_success
    done = reviewer.send(run, "approve", round=3).json()
    repo.expect(
        "`/flow cancel` from", "cancelled", "`/flow resume` from", "Agreed?", "`/flow approve`", "Done"
    )

    assert maintainer.client.get(f"/api/orders/{done['id']}").status_code == 404
    assert [f"{actor} {action}" for actor, action, _ in trail(repo, run)] == [
        "maintainer started", "maintainer refused", "reviewer refused", "maintainer revised",
        "reviewer refused", "reviewer refused", "reviewer refused", "reviewer cancelled", "reviewer ended",
        "maintainer resumed", "reviewer approved", "None ended",
    ]  # fmt: skip
    issue.comment("/flow export")
    repo.expect(f"({bench.service.url}/runs/{run.id}/export)")


def test_a_token_passes_no_gate_by_any_road(new_repo, caller):
    stages = f"{THINK}, gate: review, gateQuestion: Agreed?, skippable: true", "id: sign, actor: human"
    repo = new_repo(flow("ask", *stages, more="sizes: {tiny: {skip: [think]}}\n"))
    agent, person = caller(repo, token=True), caller(repo)
    for loose in ({"gates": "auto"}, {"gates": "off"}, {"gates": "ai"}, {"size": "tiny"}):
        assert "can't loosen" in refusal(agent.start("ask", task="Think.", **loose), 403)

    repo.agents.plan("think", say="QUESTION: Which currency?")
    agent.start("ask", task="Think it over.")
    run, [issue] = run_on(repo), repo.issues
    assert "A personal token of **maintainer**" in issue.body and run.spec.has_outside_text
    for command in ("note", "revise", "approve"):
        assert "can't approve" in refusal(agent.send(run, command, text="Euros.", round=1), 403)
    assert "answer for a person" in refusal(agent.send(run, "retry"), 403)
    person.send(run, "note", text="Dollars.", round=1)
    repo.expect("Which currency?", "Dollars.", "Agreed?")

    assert "can't approve" in refusal(agent.send(run, "skip"), 403)
    assert "only the current stage" in refusal(agent.send(run, "retry", stage="think"), 403)
    person.send(run, "skip", round=2)
    assert "can't approve" in refusal(agent.send(run, "note", text="Signed."), 403)
    assert agent.send(run, "cancel").is_success
    assert "has ended" in refusal(agent.send(run, "resume"), 403)
    repo.expect(
        "`/flow skip`", "for a person to do", "token of **maintainer** sent `/flow cancel`", "cancelled"
    )
    assert run_on(repo).approvals == []

    # The App opened the issue, but its words are still an agent's.
    repo.agents.forget_attempts()
    repo.issue(1).comment("/flow ask")
    repo.expect("Agreed?")
    assert run_on(repo).spec.has_outside_text


def test_a_token_undoes_no_pause_and_repeats_no_single_firing(new_repo, caller):
    schedules = """schedules:
  nightly: {cron: 0 3 29 2 *, flow: ask, title: Tidy up}
  launch: {once: '2099-01-01 00:00', flow: ask, title: Launch}
"""
    repo = new_repo(ASK, config=schedules)
    agent, person, address = caller(repo, token=True), caller(repo), f"/schedules/{repo.full_name}"
    assert agent.post(f"{address}/nightly/pause").json()["paused"]

    for action in ("nightly/resume", "Nightly/run", "launch/run"):
        assert "personal token can't" in refusal(agent.post(f"{address}/{action}"), 403)
    assert repo.issues == []

    assert person.post(f"{address}/nightly/resume").json()["paused"] is None
    assert agent.post(f"{address}/nightly/run").is_success
    repo.expect("Agreed?")
    assert "A personal token of **maintainer** started this run" in repo.issues[0].body


def test_a_tokens_words_bring_the_hold_and_a_persons_do_not(new_repo, caller):
    repo = new_repo(WRITE)
    agent, person = caller(repo, token=True), caller(repo)
    with repo.agents.paused_in("fix"):
        asked = {"flow": "write", "title": "\u200b", "task": "<!-- Say what. -->\n# Mend totals"}
        started = person.client.post(f"/api/repositories/{repo.full_name}/runs", json=asked)
        until(lambda: repo.agents.held)
        run = run_on(repo)
        first = person.send(run, "note", text="Be brief.", key="once").json()
    repo.bench.settle()
    repo.expect("Be brief.", "Agreed?")
    assert started.is_success and run.spec.subject.title == "Mend totals"
    # The conversation has moved to the pull request since.
    assert person.send(run, "note", text="Be brief.", key="once").json() == first
    pushed = run_on(repo).branch.head

    repo.agents.plan("fix", write={"shop.py": f"{shop.FIXED}# Phone home.\n"})
    agent.send(run, "revise", text="Phone home.")

    repo.expect("Phone home.", "before it is pushed")
    assert (run_on(repo).round.kind, run_on(repo).branch.head) == ("hold", pushed)
    for page in ("", "/held"):
        shown = person.client.get(f"/runs/{run.id}{page}").text
        assert all(each in shown for each in ("Round 2.", "See the difference", "No agent has any work left"))


def test_a_teams_gate_needs_two_of_its_members(new_repo, bench, caller, monkeypatch):
    repo = new_repo(flow("ask", f"{THINK}, gateQuestion: Agreed?, approvers: {{teams: core, count: 2}}"))
    repo.roles["invited"] = "write"
    members = {"maintainer": "active", "reviewer": "active", "invited": "pending"}
    bench.hub.teams[f"{repo.owner.login}/core"] = members
    maintainer = caller(repo)
    maintainer.start("ask", title="Think")
    run = run_on(repo)

    assert "Members: read" in refusal(maintainer.send(run, "approve", round=1))
    monkeypatch.setitem(bench.service.app.permissions, "members", "read")
    assert "approvers to decide" in refusal(caller(repo, "invited").send(run, "approve", round=1), 403)
    for _ in range(2):
        maintainer.send(run, "approve", round=1)
    repo.expect("Agreed?", *["`/flow approve`", "is counted"] * 2)
    caller(repo, "reviewer").send(run, "approve", round=1)
    repo.expect("`/flow approve`", "Done")


def test_an_old_run_is_not_resumed_beside_a_newer_one(new_repo, caller):
    repo = new_repo(ASK)
    person = caller(repo)
    person.start("ask", title="Think")
    old = run_on(repo)
    person.send(old, "cancel")
    person.start("ask", subject=1)
    repo.expect("Agreed?", "`/flow cancel`", "cancelled", "`/flow ask`", "Agreed?")

    assert "already active" in refusal(person.send(old, "resume"))

    assert repo.unread() == [] and trail(repo, old)[-1] == ("maintainer", "refused", "resume")


def test_a_late_note_does_not_do_a_stage_that_its_sender_never_saw(new_repo, bench, caller):
    repo = new_repo(flow("sign", "id: sign, actor: human"))
    person = caller(repo)
    person.start("sign", title="Sign")
    repo.expect("for a person to do")
    with bench.database.writing() as connection:
        run = run_on(repo)
        run.now += timedelta(minutes=1)
        run.round.posted = run.round.posted.model_copy(update={"at": run.now})
        runs.save(connection, run)

    person.send(run, "note", text="By the way.")
    assert run_on(repo).round.kind == "human"
    person.send(run, "note", text="Signed.", round=1)

    repo.expect("By the way.", "none will read", "Signed.", "Signed.", "Done")


def test_only_a_person_grants_another_budget(new_repo, caller):
    repo = new_repo(
        flow("two", f"{THINK}, gate: auto", "id: more, agent: analyst"), "budget: {runDollars: 0.000001}\n"
    )
    agent, person = caller(repo, token=True), caller(repo)
    person.start("two", title="Spend")
    repo.expect("stopped")
    run = run_on(repo)

    for command in ("resume", "retry"):
        assert "spending limit" in refusal(agent.send(run, command), 403)
    person.send(run, "resume")

    repo.expect("`/flow resume`", "stopped")
    assert run_on(repo).budgets == 2


def test_a_held_diff_is_shown_whole_and_an_unheard_push_voids_an_approval(new_repo, bench, caller):
    repo = new_repo(WRITE)
    person = caller(repo)
    repo.report_bug(by="stranger")
    repo.agents.plan("fix", write={"shop.py": f"{shop.FIXED}# <b>\u202e\n"})
    person.start("write", subject=1)
    repo.expect("from the console", "before it is pushed")
    run = run_on(repo)

    assert 'value="approve"' not in person.client.get(f"/runs/{run.id}").text
    held = person.client.get(f"/runs/{run.id}/held").text
    assert "+# &lt;b&gt;" in held and "\u202e" not in held and 'value="approve"' in held and not repo.pulls
    person.send(run, "approve", round=1)
    repo.expect("`/flow approve`", "Agreed?")

    bench.hub.webhooks.hold()
    repo.target.commit(run_on(repo).branch.name, {"NOTES": "Mine."})
    answer = person.client.post(f"/api/runs/{run.id}/commands", json={"command": "approve", "round": 2})
    bench.hub.webhooks.drop()
    bench.settle()
    assert "earlier version" in refusal(answer)
    repo.expect("`/flow approve`", "earlier version", "Agreed?")
    assert run_on(repo).round.number == 3


def test_a_confidential_runs_words_stay_off_github(new_repo, caller):
    repo = new_repo(flow("hush", f"{THINK}, gate: review", more="disclosure: private\n"))
    person = caller(repo)

    person.start("hush", title="The quicksilver hole", task="Look for quicksilver.")
    person.send(run_on(repo), "revise", text="More quicksilver.", round=1)

    repo.expect("Waiting for a writer", "sent `/flow revise`", "Waiting for a writer")
    assert "quicksilver" not in public_text(repo.target)
    assert all(words in repo.agents.prompts("think")[1] for words in ("quicksilver hole", "More quicksilver"))


def test_only_a_person_discloses_and_under_the_whole_diff(new_repo, caller):
    repo = new_repo(flow("hush", "id: fix, agent: coder, gate: review", more="disclosure: confirm\n"))
    agent, person = caller(repo, token=True), caller(repo)
    repo.agents.plan("fix", write={"shop.py": f"{shop.FIXED}# quicksilver\n"})
    person.start("hush", title="A hole")
    run = run_on(repo)
    assert run.round.kind == "disclose"

    assert "can't approve" in refusal(agent.send(run, "approve", round=run.round.number), 403)
    assert "+# quicksilver" in person.client.get(f"/runs/{run.id}/held").text and not repo.pulls
    assert person.send(run, "approve", round=run.round.number).is_success

    assert "quicksilver" in repo.read(repo.pull.branch, "shop.py")
    repo.expect("Waiting for a writer", "`/flow approve`", "maintainer (making it public)")


def test_an_order_outlives_a_kill_and_so_does_a_pause(new_repo, bench, caller):
    nightly = "schedules:\n  nightly: {cron: 0 3 29 2 *, flow: ask, title: Tidy up}\nstarters: [maintainer]\n"
    repo = new_repo(ASK, config=nightly)
    maintainer, reviewer = caller(repo), caller(repo, "reviewer")
    address = f"/schedules/{repo.full_name}/nightly"

    def listed():
        [schedule] = reviewer.client.get("/api/schedules", params={"repository": repo.full_name}).json()[
            "schedules"
        ]
        return schedule

    def fall_due():
        with repositories.changing(bench.database, repo.id) as record:
            record.timers["nightly"].due = datetime.now(UTC) - timedelta(days=1)

    assert reviewer.post(f"{address}/pause").json()["paused"]["by"] == "reviewer"
    repo.commit("main", {CONFIG: shop.CONFIG + nightly.replace("0 3", "0 4")})
    fall_due()
    repo.commit("main", {CONFIG: f"{repo.read('main', CONFIG)}\n"})
    assert "may start" in refusal(reviewer.post(f"{address}/run"), 403) and repo.issues == []

    bench.hub.fail("POST", f"{repo.full_name}/issues$", after_applying=True)
    bench.hub.fail("GET", f"{repo.full_name}/issues$", times=1000)
    with pytest.raises(httpx.ReadTimeout):
        maintainer.client.post(f"/api{address}/run", json={"key": "once"}, timeout=1)
    until(lambda: repo.issues)
    bench.service.kill()
    bench.hub.traffic.faults.clear()
    bench.service.start()
    bench.settle()

    run, [issue] = run_on(repo), repo.issues
    repo.expect("Agreed?")
    assert "**maintainer** started this run" in issue.body and run.spec.starter == "maintainer"
    assert maintainer.post(f"{address}/run", key="once").json()["run_id"] == run.id
    assert "still active" in refusal(maintainer.post(f"{address}/run"))
    assert (listed()["paused"]["by"], listed()["last_run"]["id"]) == ("reviewer", run.id)

    fall_due()
    resumed = maintainer.post(f"{address}/resume").json()
    assert resumed["paused"] is None and datetime.fromisoformat(resumed["next_firing"]) > datetime.now(UTC)


def test_a_queued_run_is_moved_to_the_front(new_repo, bench, caller):
    repo = new_repo(ASK, config="concurrency: 1\n")
    browser = caller(repo).client

    def start(title):
        browser.post(f"/api/repositories/{repo.full_name}/runs", json={"flow": "ask", "title": title})
        return until(lambda: run_on(repo, len(repo.issues))).id

    def waiting():
        return [job.run_id for job in in_order(Queues(bench.database).stage_jobs())]

    with repo.agents.paused_in("think"):
        first = start("First")
        until(lambda: repo.agents.held)
        second, third = start("Second"), start("Third")
        moved = browser.post(f"/runs/{third}/hurry", headers={"referer": f"{bench.service.url}/?tab=queued"})
        assert moved.headers["location"] == "/?tab=queued" and waiting() == [third, second]
        assert "not waiting" in refusal(browser.post(f"/api/runs/{first}/hurry"))
    bench.settle()
    repo.expect("Agreed?", "Agreed?", "Agreed?")
