"""Starting a run and answering its gate, in Chromium."""

from playwright.sync_api import expect

from tests.support.signing_in import sign_in_page
from tests.support.steering import ASK, run_on

TASK = "Look at <script>alert(1)</script> totals.\nTell @reviewer."


def test_a_run_is_started_and_only_the_version_that_was_read_is_approved(new_repo, bench, page):
    repo = new_repo(ASK)
    sign_in_page(bench, page)
    page.goto(f"/runs/new?repository={repo.full_name}")
    assert page.get_by_role("alert").all_inner_texts() == []
    page.locator("[name=flow]").select_option("ask")
    page.locator("#task").fill(TASK)

    page.get_by_label("An existing issue").check()
    page.get_by_label("Number or link").fill("#41")
    page.get_by_role("button", name="Start the run").click()
    expect(page.get_by_role("alert")).to_contain_text("no issue or pull request 41")
    page.get_by_label("A new issue").check()
    page.get_by_role("button", name="Dry run").click()
    expect(page.locator("#preview")).to_contain_text("analyst")
    expect(page.locator("#task")).to_have_value(TASK)
    assert repo.issues == []

    page.get_by_role("button", name="Start the run").dblclick()
    approve = page.get_by_role("button", name="Approve", exact=True)
    expect(approve).to_be_enabled()
    bench.settle()
    [issue] = repo.issues
    repo.expect("Agreed?")
    assert "**maintainer** sent `/flow ask`" in issue.body and "@reviewer" not in issue.body
    assert not run_on(repo).spec.has_outside_text

    # Someone else sends it back while the maintainer writes.
    words = page.locator("#steer-text")
    words.fill("Looks right.")
    repo.issue(1).comment("/flow revise Think again.", by="reviewer")
    repo.expect("Agreed?")
    expect(page.locator("#steer-newer")).to_be_visible()
    expect(approve).to_be_disabled()
    expect(page.locator("#steer-round")).to_have_value("1")
    page.get_by_role("button", name="I have read the new version").click()

    repo.target.roles["maintainer"] = "read"
    approve.click()
    expect(page.get_by_role("alert")).to_contain_text("no write access")
    repo.target.roles["maintainer"] = "write"
    page.get_by_role("link", name="Back to the run").click()
    expect(words).to_have_value("Looks right.")

    approve.click()
    page.wait_for_url(f"**/runs/{run_on(repo).id}*")
    expect(page.locator("#steer")).to_have_count(0)
    page.reload()
    bench.settle()
    repo.expect("sent `/flow approve` from the console.\n\n```text\nLooks right.\n```", "Done")
    assert [each.actor for each in run_on(repo).approvals] == ["maintainer"]


def test_a_hint_reaches_the_agent_whichever_button_sends_it(new_repo, bench, page):
    repo = new_repo(ASK)
    repo.open_issue("Totals are wrong").comment("/flow ask")
    repo.expect("Agreed?")
    sign_in_page(bench, page)
    page.goto(f"/runs/{run_on(repo).id}")
    words = page.locator("#steer-text")

    def send(hint, button):
        words.fill(hint)
        if button == "think":
            page.locator("#steer-retry summary").click()
        with page.expect_navigation():
            page.get_by_role("button", name=button, exact=True).click()
        bench.settle()
        page.reload()
        expect(words).to_have_value("")

    send("Mind the rounding.", "think")
    repo.expect("Mind the rounding.", "Agreed?")
    assert "Mind the rounding." in repo.agents.prompts("think")[-1]

    send("", "Cancel run")
    repo.expect("`/flow cancel`", "cancelled")
    send("Mind the tax.", "Resume")
    repo.expect("Mind the tax.", "Agreed?")
    assert [note.text for note in run_on(repo).notes] == ["Mind the rounding.", "Mind the tax."]
