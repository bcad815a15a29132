"""A task that keeps failing holds up nothing but itself, and is shown."""

import httpx
import pytest

from tests.support.conversation import until
from tests.support.signing_in import signed_in
from tests.support.steering import flow, run_on

WRITE = flow("write", "id: fix, agent: coder, gate: review, gateQuestion: Agreed?")


def at_gate(repo):
    repo.report_bug().comment("/flow write")
    repo.expect("Agreed?")
    return repo.pull.target, run_on(repo, repo.pull.number)


def ending(bench, run):
    return bench.query(f"SELECT ending FROM runs WHERE id = '{run.id}'")[0][0]


def page(bench, path):
    return httpx.get(f"{bench.service.url}{path}", trust_env=False).text


@pytest.mark.each_database
def test_a_pull_request_that_github_cannot_serve_holds_up_no_other_and_is_shown(new_repo, bench):
    repo = new_repo(WRITE)
    (broken, stuck), (sound, other) = at_gate(repo), at_gate(repo)
    browser = signed_in(bench)
    fault = bench.hub.fail("GET", f"{repo.full_name}/pulls/{broken.number}$", times=10**6)

    for pull in (broken, sound):
        check = pull.checks["flow / fix"]
        check.click(next(button.identifier for button in check.buttons if button.label == "Approve"))
    until(lambda: ending(bench, other) == "done")
    until(lambda: page(bench, "/readyz") == "Tasks that keep failing in the queue run_deliveries: 1.")

    assert ending(bench, stuck) is None
    assert 'flowkeeper_queue_depth{queue="run_deliveries"} 0' not in page(bench, "/metrics")
    shown = ["502" in browser.get(path).text for path in ("/", f"/runs/{stuck.id}")]
    assert shown == [True, True] and "keeps trying" not in browser.get(f"/runs/{other.id}").text
    assert "keeps trying" in browser.get("/").text

    fault.times = 0
    bench.settle()
    assert (ending(bench, stuck), page(bench, "/readyz")) == ("done", "ok")
    assert "keeps trying" not in browser.get("/").text
    repo.expect("Done", "Done")


def test_a_cancel_does_not_wait_behind_stuck_commands_which_cannot_undo_it(new_repo, bench):
    repo = new_repo(WRITE)
    pull, run = at_gate(repo)
    fault = bench.hub.fail("GET", f"{repo.full_name}/pulls/{pull.number}$", times=10**6)

    pull.comment("/flow retry")
    said = pull.comment("/flow write")
    until(lambda: (bench.hub.now() - said.created_at).total_seconds() >= 1)
    pull.comment("/flow cancel")
    until(lambda: ending(bench, run) == "cancelled")

    fault.times = 0
    bench.settle()
    assert ending(bench, run) == "cancelled" and len(repo.agents.prompts("fix")) == 1
    said = [comment.body for comment in repo.unread()]
    repo.expect(*said)
    assert [sum(words in each for each in said) for words in ("is cancelled", "has ended", "after this")] == [
        1
    ] * 3
