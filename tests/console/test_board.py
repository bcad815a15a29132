"""The board and `GET /api/runs`, through the real service."""

import html
import re

import pytest
from playwright.sync_api import expect

from flowkeeper.runs.summary import RunList
from tests.support.conversation import until
from tests.support.questions import answered
from tests.support.signing_in import sign_in_page, signed_in
from tests.support.stored_runs import placed, store, world_in

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3
TITLE = f'<script>alert(1)</script> "quoted" {TOKEN}'


def add(repo, name, run, **subject):
    run_id = f"{repo.id}-{name}"
    store(repo.bench.database, placed(run, run_id, repo.id, **subject))
    return run_id


def listed(browser, **filters):
    answer = browser.get("/api/runs", params=filters)
    assert answer.status_code == 200, answer.text
    return RunList.model_validate_json(answer.text)


def rows_of(page):
    return re.findall(r'id="run-([^"]+)"', page.text)


def test_an_issues_questions_are_not_among_its_runs_unless_their_flow_is_chosen(bench, repo):
    repo.roles["asker"] = "write"
    add(repo, "fix", world_in("waiting").run, number=77)
    add(repo, "question", answered("Yes.").run, number=77)
    browser = signed_in(bench, "asker")

    assert [run.doing for run in listed(browser, number="77", flow="ask").runs] == ["Answered"]
    found = listed(browser, number="77")
    assert (len(found.runs), found.counts.waiting, found.counts.finished) == (1, 1, 0)


def test_a_newcomer_is_shown_how_to_start_and_then_each_run_says_where_it_stands(bench, new_repo):
    repo, other = new_repo(), new_repo()
    repo.roles["newcomer"] = "write"
    add(other, "hidden", world_in("waiting", "feature").run, title="Theirs")
    browser = signed_in(bench, "newcomer")
    assert "Start your first run" in browser.get("/").text
    assert "No repositories to show" in signed_in(bench, "triager").get("/").text

    for state in ("done", "cancelled", "stopped"):
        add(repo, state, world_in(state).run)
    waiting = add(repo, "waiting", world_in("waiting").run, title=TITLE, number=42)
    found = listed(browser)

    assert [(run.phase, run.status, run.doing, run.waits_for, run.proof) for run in found.runs] == [
        ("waiting", "waiting", "Needs approval of Analyze", ["maintainer"], None),
        ("waiting", "failed", "Stopped in Analyze, and can be resumed", ["maintainer"], None),
        ("finished", "cancelled", "Cancelled by maintainer", [], None),
        ("finished", "done", "The change was handed over", [], "proven"),
    ]
    assert found.counts.model_dump() == {
        "mine": 0,
        "waiting": 2,
        "running": 0,
        "queued": 0,
        "finished": 2,
        "failed": 1,
    }
    assert [stage.status for stage in found.runs[0].stages] == ["waiting"] + ["pending"] * 4
    assert (found.runs[1].detail, found.runs[0].repository) == ("The model refused the key.", repo.full_name)

    page = browser.get("/")
    assert rows_of(page) == [run.id for run in found.runs]
    assert found.runs[0].title == TITLE.replace(TOKEN, "[redacted]")
    assert found.runs[0].title in html.unescape(page.text)
    assert not re.search(f"<script>alert|{TOKEN}|Theirs|feature|{other.full_name}", page.text)

    typed = {"repository": f" {repo.full_name.upper()} ", "flow": "BugFix ", "state": "Waiting"}
    for number in ("42", " #42 ", "٤٢"):
        assert rows_of(browser.get("/", params=typed | {"number": number})) == [waiting]
    assert "No runs match" in browser.get("/?flow=feature").text

    first = browser.get("/?state=finished&limit=1")
    second = browser.get(html.unescape(re.search(r'rel="next" href="([^"]+)"', first.text)[1]))
    assert rows_of(first) + rows_of(second) == [run.id for run in found.runs[2:]]
    assert 'rel="next"' not in second.text
    assert listed(browser, after=listed(browser, limit=3).next).runs == found.runs[3:]

    for path in ("/", "/api/runs", "/board/live"):
        assert browser.get(path, params={"repository": other.full_name}).status_code == 404


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("number=twelve", "such as 42"),
        ("number=99999999999999999999", "such as 42"),
        ("after=nan_run", "first page"),
        ("mine=true&state=finished", "Leave out the state"),
        ("state=asleep", "state is not right"),
        ("limit=101", "limit is not right"),
    ],
)
def test_a_filter_that_makes_no_sense_is_refused_with_the_cause(bench, query, cause):
    with signed_in(bench) as browser:
        for path in ("/", "/api/runs", "/board/live"):
            answer = browser.get(f"{path}?{query}")
            assert (answer.status_code, cause in answer.text) == (422, True)


def test_waiting_for_me_has_my_own_runs_and_my_teams_and_names_one_it_cannot_read(bench, repo, monkeypatch):
    monkeypatch.setitem(bench.service.app.permissions, "members", "read")
    core, secret = f"{repo.owner.login}/core", f"{repo.owner.login}/secret"
    bench.hub.teams[core] = {"reviewer": "active", "maintainer": "pending"}
    own = add(repo, "own", world_in("waiting").run)
    teams = add(repo, "core", world_in("waiting", config=f"approvers: [{core}]").run)
    add(repo, "secret", world_in("waiting", config=f"approvers: [{secret}]").run)
    here = {"repository": repo.full_name}

    for login, run_id in [("maintainer", own), ("reviewer", teams)]:
        with signed_in(bench, login) as browser:
            mine, page = listed(browser, mine=True, **here), browser.get("/", params=here | {"mine": True})
            assert [run.id for run in listed(browser, **here).runs if run.waits_for_me] == [run_id]
        assert [run.id for run in mine.runs] == rows_of(page) == [run_id]
        assert (mine.counts.mine, mine.unchecked_teams, secret in page.text) == (1, [secret], True)


def test_the_board_follows_runs_from_the_queue_to_their_gates_without_a_reload(bench, new_repo, page):
    repo = new_repo(config="concurrency: 1\n")
    sign_in_page(bench, page)
    page.goto("/")
    page.get_by_label("Repository").select_option(repo.full_name)
    expect(page.get_by_text("No runs match")).to_be_visible()
    page.get_by_label("Issue or pull request number").fill("half typed")

    with repo.agents.paused_in("analyze"):
        repo.report_bug().comment("/flow bugfix")
        expect(page.locator("#phase-running .run")).to_contain_text("Working on Analyze")
        # Settling would wait for the queue to empty.
        repo.target.open_issue("Rounding is wrong", "By a cent.", by="maintainer").comment("/flow bugfix")
        expect(page.locator("#phase-queued .run")).to_contain_text("Number 1 in the queue")

    expect(page.locator("#phase-waiting .run").filter(has_text="Your turn")).to_have_count(2)
    expect(page.get_by_label("Issue or pull request number")).to_have_value("half typed")
    until(lambda: len(repo.unread()) == 2)
    repo.expect("is the plan right?", "is the plan right?")
    page.get_by_role("link", name="Rounding is wrong").click()
    expect(page).to_have_url(re.compile("/runs/."))


def test_a_tab_with_no_runs_says_so(bench, repo):
    add(repo, "ended", world_in("done").run)
    browser = signed_in(bench)

    for state in ("waiting", "running", "queued"):
        page = browser.get("/", params={"state": state, "repository": repo.full_name, "after": "1.0_a"})
        assert page.status_code == 200 and "no more runs" in page.text
