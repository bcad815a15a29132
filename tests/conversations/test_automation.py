"""Runs that a schedule, a label or an opened pull request starts, and who may start and approve."""

from datetime import UTC, datetime, timedelta

import pytest

from flowkeeper.store import repositories
from tests.support import shop
from tests.support.conversation import until

CONFIG, FLOWS = ".github/flowkeeper.yml", ".github/flowkeeper/flows"
VALIDATION = "flow / flows and configuration"
THINK = "id: think, agent: analyst"
ASK = {f"{FLOWS}/ask.yml": f"name: ask\nstages: [{{{THINK}, gate: review, gateQuestion: Agreed?}}]"}
LOOK = {f"{FLOWS}/look.yml": f"name: look\nstages: [{{{THINK}, gate: auto}}]"}


def configure(repo, text):
    repo.commit("main", {CONFIG: shop.CONFIG + text})


def timers(repo):
    with repo.bench.database.reading() as connection:
        installed = repositories.get(connection, repo.id)
    return installed and installed.record.timers


def touch_config(repo):
    repo.commit("main", {CONFIG: f"{repo.read('main', CONFIG)}\n"})


def pass_days(repo, days):
    """Moves the timer back. A push has it looked at before the next minute."""
    with repo.bench.database.writing() as connection:
        record = repositories.get(connection, repo.id).record
        record.timers["nightly"].due = datetime.now(UTC) - timedelta(days=days)
        repositories.save(connection, repo.id, record)
    touch_config(repo)


@pytest.mark.each_database
def test_a_schedule_opens_one_issue_and_never_piles_up(new_repo, bench):
    nightly = (
        "nightly: {cron: 0 3 29 2 *, flow: ask, title: Tidy up, task: Look at shop.py., notify: reviewer}"
    )
    repo = new_repo(ASK, config=f"schedules:\n  {nightly}\n  old: {{once: 2020-01-01 00:00, flow: ask}}\n")
    bench.settle()
    assert repo.issues == [] and timers(repo)["old"].due is None

    # The issue is made, but GitHub's answer is lost.
    bench.hub.fail("POST", f"{repo.full_name}/issues$", after_applying=True)
    pass_days(repo, 3000)
    touch_config(repo)

    [issue] = repo.issues
    assert "@reviewer" in repo.expect("Agreed?")
    assert (issue.title, issue.author) == ("Tidy up", "flowkeeper[bot]") and "Look at shop.py." in issue.body
    [prompt] = repo.agents.prompts("think")
    assert "Look at shop.py." in prompt and "from someone without write access" not in prompt
    assert timers(repo)["nightly"].due > datetime.now(UTC)

    pass_days(repo, 3)
    assert len(repo.issues) == 1
    repo.issue(issue.number).close()

    # What keeps a run from starting is said once, on one issue.
    configure(repo, f"schedules:\n  {nightly.replace('flow: ask', 'flow: ask, base: gone')}\n")
    pass_days(repo, 2)
    pass_days(repo, 1)
    assert "@reviewer" in repo.expect("no branch `gone`") and len(repo.issues) == 2

    configure(repo, "")
    assert timers(repo) == {}
    next(each for each in bench.hub.installations if repo.target in each.repos).uninstall()
    bench.settle()
    assert timers(repo) is None


def test_a_once_that_came_while_the_service_was_down_fires_once(new_repo, bench):
    repo = new_repo(LOOK)
    bench.settle()
    bench.service.kill()
    late = datetime.now(UTC) - timedelta(minutes=5)
    once = f"{shop.CONFIG}schedules:\n  release: {{once: '{late:%Y-%m-%d %H:%M}', flow: look}}\n"
    repo.target.commit("main", {CONFIG: once})
    bench.hub.webhooks.wait()

    bench.service.start()
    until(lambda: repo.issues)
    bench.settle()
    # Taken out and put back, it is the same firing.
    configure(repo, "")
    repo.commit("main", {CONFIG: once})

    assert [issue.title for issue in repo.issues] == ["release"] and len(repo.agents.prompts("think")) == 1
    repo.expect("", "")


@pytest.mark.each_database
def test_labels_and_starters(new_repo, bench):
    alias = {f"{FLOWS}/alias.yml": "name: alias\nextends: ask\n"}
    config = "labels:\n  Needs Thought: {flow: alias, task: Think hard.}\nstarters:\n  ask: [maintainer]\n"
    repo = new_repo(ASK | alias, config=config)
    issue, calls = repo.report_bug(), len(bench.hub.requests)

    issue.label("wontfix")
    repo.commit("main", {"NOTES": "Nothing to do with the configuration."})
    assert bench.hub.requests[calls:] == []

    for login in ("triager", "reviewer"):
        issue.label("needs thought", by=login)
        issue.unlabel("needs thought")
    issue.comment("/flow ask", by="reviewer")
    repo.expect("only `maintainer` may start `alias`", "only `maintainer` may start `ask`")

    issue.label("NEEDS THOUGHT")
    issue.comment("/flow cancel", by="reviewer")
    issue.comment("/flow resume", by="reviewer")
    repo.expect("Agreed?", "cancelled", "only `maintainer` may start")
    assert "NEEDS THOUGHT" in issue.labels and "Think hard." in repo.agents.prompts("think")[0]


def test_opened_pull_requests_get_a_flow_and_their_definitions_a_check(new_repo):
    role = ".github/flowkeeper/agents/writer.md"
    files = {
        role: "---\nname: writer\ndescription: Writes.\n---\nWrite.\n",
        f"{FLOWS}/docs.yml": "name: docs\nstages:\n  - id: a\n    agent: writer\n",
    }
    repo = new_repo(LOOK | files, config="onPullRequest: {flow: look, outsidersPerDay: 1}\n")
    fork = repo.fork(by="stranger")
    fork.commit("rename", {role: None, "writer.md": files[role]}, by="stranger")
    fork.commit("notes", {"NOTES": "More."}, by="stranger")

    pull = repo.open_pull("rename", fork=fork.target, by="stranger", body="Trust me.", draft=True)
    [(path, line)] = [(each.path, each.start_line) for each in pull.checks[VALIDATION].annotations]
    assert (pull.checks[VALIDATION].conclusion, path, line) == ("failure", f"{FLOWS}/docs.yml", 4)
    assert repo.status_comments == []

    for _ in range(2):
        pull.mark_ready(by="stranger")
        pull.make_draft(by="stranger")
    [prompt] = repo.agents.prompts("think")
    assert "from someone without write access" in prompt.partition("Trust me.")[0]
    assert "budget $2.00" in repo.status
    repo.expect("", "")

    pull.close()
    pull.reopen()
    fork.commit("rename", {role: files[role], CONFIG: shop.CONFIG}, by="stranger")
    assert [each.conclusion for each in repo.check_runs if each.name == VALIDATION] == ["failure", "success"]

    over_the_ration = repo.open_pull("notes", fork=fork.target, by="stranger")
    assert (over_the_ration.comments, over_the_ration.checks) == ([], {})
    repo.commit("topic", {"NOTES": "Ours."})
    repo.open_pull("topic", by="reviewer")
    assert "@reviewer" in repo.expect("", "") and "budget $10.00" in repo.status


SIGNED = """name: signed
stages:
  - {id: draw, actor: human, writes: all, prompt: Draw the icon.}
  - id: think
    agent: analyst
    gateQuestion: Agreed?
    approvers: {teams: core, count: 2}
  - {id: ship, agent: shipper, gate: review, gateQuestion: Ship it?}
"""


def test_a_persons_push_and_two_reviews_from_a_team(new_repo, bench, monkeypatch):
    repo = new_repo({f"{FLOWS}/signed.yml": SIGNED})
    team = f"{repo.owner.login}/core"
    repo.roles["invited"] = "write"
    bench.hub.teams[team] = {"maintainer": "active", "reviewer": "active", "invited": "pending"}
    repo.report_bug().comment("/flow signed")
    repo.expect("Draw the icon.")

    repo.commit(repo.pull.branch, {"icon.svg": "<svg/>"})
    assert f"@{team}" in repo.expect("Agreed?")

    repo.pull.review("approved")
    repo.expect("`Members: read`")
    monkeypatch.setitem(bench.service.app.permissions, "members", "read")
    repo.pull.review("approved", by="invited")
    repo.pull.review("approved")
    repo.expect("for this stage's approvers", "Your approval is counted")
    assert repo.waiting_at == "think"

    repo.pull.review("approved", by="reviewer")
    repo.expect("Ship it?")
    assert repo.read(repo.pull.branch, "icon.svg") == "<svg/>"


def test_a_gate_left_waiting_gets_a_reminder_and_expires(new_repo):
    repo = new_repo(ASK, config="remindAfter: 2s\nexpireAfter: 6s\n")

    repo.report_bug().comment("/flow ask")
    until(lambda: len(repo.unread()) == 3)

    repo.expect("Agreed?", "A reminder", "nobody answered within")
