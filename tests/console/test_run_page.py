"""A run's page and its API, on real runs."""

import re
import shutil
import subprocess
import threading

import pytest
from playwright.sync_api import expect
from sqlalchemy import delete

from flowkeeper.store.tables import blobs
from tests.support import shop
from tests.support.conversation import until
from tests.support.signing_in import sign_in_page, signed_in

SCRIPT = "<img src=x onerror=alert(1)><script>alert(2)</script>"
SCRIPT_NAME = "<img src=x onerror=alert(3)>.txt"
INJECTED = 'main :is(img, script:not([src^="/static/"]))'
TOKEN = "ghp_" + "a1B2c3D4e5" * 4
# Policy refuses a change with a token in it, but lets this through.
PASSWORD = "hunter2hunter2"


def page_of(repo):
    return re.search(r"\[open in the console\]\((\S+)\)", repo.status)[1]


def test_a_run_is_watched_from_an_agent_at_work_to_its_gate(bench, repo, page, request):
    may_answer = threading.Event()
    request.addfinalizer(may_answer.set)
    plan = f"## Cause\n\nThe slice drops the first price. {SCRIPT} {TOKEN}"
    repo.agents.plan("analyze", run=f"echo '{SCRIPT} {TOKEN}'", say=lambda _: may_answer.wait() and plan)
    sign_in_page(bench, page)

    with repo.agents.paused_in("analyze"):
        # Outside code, tags are taken out of a title before a run begins.
        repo.open_issue(f"`{SCRIPT}` {TOKEN}", "It is one short.", by="maintainer").comment("/flow bugfix")
        page.goto(page_of(repo))
        page.evaluate("window.neverReloaded = true")
        assert SCRIPT in page.locator("h1").inner_text()
        expect(page.locator("#run-activity")).to_contain_text("reading the task")
        expect(page.locator("#stage-analyze")).to_contain_text(re.compile("Running.*analyst.*sonnet", re.S))
        following = page.context.new_page()
        following.goto(bench.service.url + page.get_by_role("link", name="Follow").get_attribute("href"))
        expect(following.get_by_text("Nothing to read yet")).to_be_visible()

    call = following.locator(".run-call:has(strong)")
    call.locator("summary").click()
    expect(call.locator("pre").last).to_contain_text(f"{SCRIPT} [redacted]")
    expect(following.locator(INJECTED)).to_have_count(0)
    may_answer.set()
    expect(following.locator(".run-said")).to_contain_text("The slice drops the first price.")
    following.close()

    expect(page.locator("#run-now")).to_contain_text("Waiting for approval of Analyze, from maintainer")
    expect(page.locator("#run-asked h2").last).to_have_text("Cause")
    expect(page.locator("#run-activity")).to_be_empty()
    expect(page.locator("#stage-analyze")).to_contain_text("Waiting")
    assert page.evaluate("window.neverReloaded") and TOKEN not in page.content()
    assert page.locator(INJECTED).count() == 0

    bench.settle()
    repo.expect("is the plan right?")
    page.goto(repo.check("verify").details_url)
    expect(page.locator(".run-node[aria-current]")).to_have_id("stage-verify")


@pytest.mark.fast
def test_every_tab_tells_of_a_finished_run_and_keeps_script_and_secrets_out(bench, repo, page):
    hostile = f"{SCRIPT}\naccess = 'user\u202e'\nhttps://me:{PASSWORD}@db.example\n"
    repo.agents.plan("analyze", say=f"A first\u202e guess. {SCRIPT} {TOKEN}")
    repo.agents.plan("fix", write={"shop.py": shop.FIXED, SCRIPT_NAME: hostile})
    repo.start(body=f"It is one short. {TOKEN}")
    repo.pull.comment(f"/flow revise Look again. {TOKEN}")
    repo.expect("is the plan right?")
    repo.pull.comment("/flow approve")
    repo.expect("ready to merge?")
    home, client = page_of(repo).removeprefix(bench.service.url), signed_in(bench)

    run = client.get(f"/api{home}").json()
    assert (run["status"], run["waiting"]["stage"], run["pull"]) == ("waiting", "ship", repo.pull.number)
    assert [stage["attempts"] for stage in run["stages"]] == [2, 1, 1, 1, 1]
    assert 0 < run["usage"]["cost"] < run["budget"] and run["proof"]["verdict"] == "proven"
    [witness] = run["proof"]["tests"]
    assert (witness["before"], witness["after"]) == (["failed"] * 2, ["passed"] * 2)
    first, second = (each for each in client.get(f"/api{home}/artifacts").json() if is_analysis(each))
    assert (first["latest"], second["latest"]) == (False, True)
    acts = [entry["action"] for entry in client.get(f"/api{home}/audit").json()]
    assert acts == ["started", "revised", "approved"]

    artifact = f"{home}/artifacts/{first['job']}"
    fix = f"{home}/transcripts/{run['stages'][2]['artifact']}"
    with_secrets = [f"{home}/task", f"{home}/diff", artifact, f"{artifact}?view=raw", fix]
    as_data = [f"/api{each}" for each in (home, f"{home}/diff", artifact, fix)]
    for address in [*with_secrets, *as_data, f"{artifact}?view=file", f"{home}/diff.patch"]:
        text = client.get(address).text
        assert "[redacted]" in text and TOKEN not in text and PASSWORD not in text, address

    assert "first&lt;U+202E&gt;" in client.get(f"{artifact}?view=raw").text
    assert "first\u202e" in client.get(f"{artifact}?view=file").text

    sign_in_page(bench, page)
    for address in [
        *with_secrets,
        *(f"{home}/{tab}" for tab in ("artifacts", "transcripts", "proof", "audit")),
    ]:
        assert page.goto(address).ok and page.locator(INJECTED).count() == 0, address
    page.goto(f"{home}/diff")
    file = page.locator(".run-file", has_text=SCRIPT_NAME)
    expect(file.locator(".is-added").first).to_contain_text(SCRIPT)
    expect(file.locator("mark")).to_have_text("<U+202E>")

    for missing in ("/artifacts/fix.9.9", "/transcripts/fix.9.9", "?stage=nothing"):
        assert client.get(home + missing).status_code == 404
    with bench.database.writing() as connection:
        connection.execute(delete(blobs).where(blobs.c.run_id == run["id"], blobs.c.kind == "transcript"))
    assert "This transcript has been deleted" in client.get(fix).text


def is_analysis(artifact):
    return (artifact["stage"], artifact["kind"]) == ("analyze", "report")


def test_a_large_unpushed_diff_is_made_again_from_its_bundles_a_page_at_a_time(bench, new_repo, tmp_path):
    flow = "name: many\nstages:\n- {id: code, agent: coder, gate: auto}\n- {id: look, agent: analyst}\n"
    repo = new_repo({".github/flowkeeper/flows/many.yml": flow})
    many = "mkdir many; for n in $(seq 2998); do echo $n > many/$n; done; seq 900 > long; mv shop.py store.py"
    many += "; mkdir shop.py; mv many/2997 shop.py/inner"
    repo.agents.plan("code", write={}, run=many)
    client = signed_in(bench)

    with repo.agents.paused_in("look"):
        issue = repo.report_bug()
        issue.comment("/flow many")
        until(lambda: repo.agents.held)
        home = page_of(repo).removeprefix(bench.service.url)
        [cache] = bench.service.log.parent.glob(f"**/repositories/{repo.id}.git")
        shutil.rmtree(cache)

        diff = client.get(f"/api{home}/diff").json()
        assert (diff["files_changed"], diff["pages"], len(diff["files"])) == (3000, 120, 25)
        assert diff["files"][0]["cut"] and len(client.get(f"{home}/diff").text) < 100_000
        [whole] = client.get(f"/api{home}/diff?file=1").json()["files"]
        assert not whole["cut"] and whole["lines"][-1] == {
            "kind": "added",
            "old": None,
            "new": 900,
            "text": "900",
        }
        [renamed] = client.get(f"/api{home}/diff?path=STORE").json()["files"]
        assert (renamed["renamed_from"], renamed["path"]) == ("shop.py", "store.py")
        assert renamed["lines"] == []

        (tmp_path / "shop.py").write_text(shop.BUGGY)
        subprocess.run(
            ["git", "apply"], input=client.get(f"{home}/diff.patch").content, cwd=tmp_path, check=True
        )
        assert (tmp_path / "store.py").read_text() == shop.BUGGY and (tmp_path / "many/2998").exists()

        with bench.database.writing() as connection:
            connection.execute(delete(blobs).where(blobs.c.run_id == home.rpartition("/")[2]))
        kept = cache.rename(tmp_path / "kept.git")
        assert "The diff is no longer stored" in client.get(f"{home}/diff").text
        assert client.get(f"{home}/diff.patch").status_code == 404
        shutil.rmtree(cache)
        kept.rename(cache)
        repo.agents.expect_no_job()
        issue.target.comment("/flow cancel")
    bench.settle()
    repo.expect(*("" for _ in repo.unread()))
