"""What someone has typed or been shown outlives their slips, and reaches nobody else. In Chromium."""

from playwright.sync_api import expect
from sqlalchemy import delete

from flowkeeper.store.tables import passes
from tests.support.signing_in import sign_in_page
from tests.support.steering import ASK, run_on

# The first request is on its way before the second press.
PRESS_TWICE = "(button) => { button.click(); setTimeout(() => button.click(), 8) }"


def end_session(bench, login):
    with bench.database.writing() as connection:
        connection.execute(delete(passes).where(passes.c.person == bench.hub.user(login).id))


def sign_in_again(page, login):
    page.get_by_role("link", name="Sign in with GitHub").click()
    page.get_by_label("Sign in as").fill(login)
    page.get_by_role("button", name="Authorize").click()


def choose(page, button):
    if not page.locator(".account[open]").count():
        page.locator(".account summary").click()
    page.get_by_role("button", name=button).click()


def test_a_draft_outlives_the_session_and_is_only_its_writers(bench, new_repo, page):
    first, repo = new_repo(), new_repo(ASK)
    for each in (first, repo):
        each.roles["grace"] = "write"
    sign_in_page(bench, page, "grace")
    page.goto(f"/runs/new?repository={first.full_name}")
    task, flow = page.locator("#task"), page.locator("[name=flow]")
    task.fill("Look at the totals.")
    with page.expect_navigation():
        page.get_by_label("Repository").select_option(repo.full_name)
    flow.select_option("ask")

    end_session(bench, "grace")
    page.get_by_role("button", name="Start the run").click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was done, because you are signed out")
    page.get_by_role("link", name="Sign in").click()
    sign_in_again(page, "grace")
    expect(task).to_have_value("Look at the totals.")
    expect(flow).to_have_value("ask")
    expect(page.get_by_label("Repository")).to_have_value(repo.full_name)

    page.get_by_role("button", name="Start the run").click()
    expect(page.get_by_role("button", name="Approve", exact=True)).to_be_enabled()
    bench.settle()
    repo.expect("Agreed?")
    assert page.evaluate("Object.keys(localStorage)") == ["owner of the drafts"]

    words, home = page.locator("#steer-text"), f"/runs/{run_on(repo).id}"
    words.fill("For my eyes only.")
    end_session(bench, "grace")
    sign_in_again(page, "grace")
    expect(words).to_have_value("For my eyes only.")

    # Someone else signs in, in another tab. The first tab must not send those words in their name.
    other = page.context.new_page()
    sign_in_page(bench, other, "reviewer")
    other.goto(home)
    for tab in (other, page):
        expect(tab.locator(".account summary")).to_contain_text("reviewer")
        tab.wait_for_load_state()
        expect(tab.locator("#steer-text")).to_have_value("")
    assert "my eyes" not in page.evaluate("JSON.stringify(localStorage)")

    words.fill("Half a thought.")
    with page.expect_event("dialog") as asked:
        choose(page, "Sign out")
    assert "deletes the drafts" in asked.value.message
    for tab in (page, other):
        expect(tab.get_by_role("heading", name="Sign in to Flowkeeper")).to_be_visible()
    assert "thought" not in page.evaluate("JSON.stringify(localStorage)")


def test_a_note_outlives_another_tabs_and_the_end_of_its_run(bench, new_repo, page):
    repo = new_repo(ASK)
    issue = repo.open_issue("Totals are wrong")
    issue.comment("/flow ask")
    sign_in_page(bench, page)
    other = page.context.new_page()
    for tab, words in ((page, "Mind the tax."), (other, "Something else.")):
        tab.goto(f"/runs/{run_on(repo).id}")
        tab.locator("#steer-text").fill(words)
    page.reload()
    expect(page.locator("#steer-text")).to_have_value("Mind the tax.")

    issue.comment("/flow approve", by="reviewer")
    repo.expect("Agreed?", "Done")
    unsent = page.get_by_label("Your note was not sent")
    expect(unsent).to_have_value("Mind the tax.")
    page.get_by_role("button", name="Discard the draft").click()
    expect(unsent).to_be_hidden()
    assert page.evaluate("Object.keys(localStorage)") == ["owner of the drafts"]


def test_a_new_token_stays_on_show_until_its_page_is_left(bench, repo, page):
    repo.roles["hedy"] = "write"
    sign_in_page(bench, page, "hedy")
    page.goto("/tokens")
    for name in ("Old", "New"):
        page.get_by_label("Token name").fill(name)
        page.get_by_role("button", name="Create token").evaluate(PRESS_TWICE)
        expect(page.get_by_role("heading", name=name, exact=True)).to_be_visible()
    shown = page.locator("#new-token")
    token = shown.inner_text()

    with page.expect_response("**/preferences"):
        choose(page, "Dark")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    page.get_by_role("button", name="Revoke Old").click()
    expect(page.get_by_role("heading", name="Old")).to_have_count(0)
    expect(shown).to_have_text(token)
    choose(page, "العربية")
    expect(page.locator("html[dir=rtl][data-theme=dark]")).to_be_visible()
    expect(shown).to_have_text(token)
    expect(shown).to_be_visible()

    page.reload()
    expect(shown).to_be_hidden()
    assert token not in page.content() + page.evaluate("JSON.stringify([localStorage, sessionStorage])")
