"""The editor in Chromium, when people slip and things fail."""

import re

import pytest
from playwright.sync_api import expect

from flowkeeper.definitions.catalog import load_catalog
from tests.console.test_editor_browser import FLOWS, ROLES, expect_order, save, stage
from tests.support.conversation import until
from tests.support.signing_in import sign_in_page

DOCS = "name: docs\nstages:\n  - id: plan\n    agent: thinker\n"


@pytest.fixture
def repo(new_repo):
    return new_repo({f"{FLOWS}/docs.yml": DOCS})


def open_file(bench, page, repo, file):
    sign_in_page(bench, page)
    page.goto(f"/flows/{repo.full_name}/edit?file={file}")


def expect_in_file(page, text):
    expect(page.locator("#text")).to_have_value(re.compile(re.escape(text)))


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_a_draft_outlasts_every_way_of_leaving_but_not_the_next_person(bench, repo, page):
    repo.roles["colleague"] = "write"
    open_file(bench, page, repo, "agents/shipper.md")
    address, run = page.url, page.get_by_label("Run commands")
    run.uncheck()
    expect_in_file(page, "[read, search]")
    page.get_by_role("link", name=repo.full_name).click()
    expect(page.locator("#drafts")).to_contain_text("agents/shipper.md")
    page.go_back()
    expect(run).not_to_be_checked()
    expect_in_file(page, "[read, search]")

    # Before the pause after which it would be sent.
    page.get_by_label("Other tools").fill("mcp__docs")
    page.reload()
    expect_in_file(page, "[read, search, mcp__docs]")
    expect(page.get_by_label("Other tools")).to_have_value("mcp__docs")
    page.locator(".account summary").click()
    button(page, "Dark").click()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    expect_in_file(page, "mcp__docs")
    page.keyboard.press("Escape")

    other_tab = page.context.new_page()
    other_tab.goto(address)
    other_tab.get_by_label("Instructions").fill("Written in the other tab.")
    expect(other_tab.locator("#text")).to_have_value(re.compile("the other tab"))
    other_tab.close()
    with page.expect_navigation():
        button(page, "Go on with it here").click()
    expect(page.get_by_label("Instructions")).to_have_value("Written in the other tab.")

    page.context.set_offline(True)
    page.get_by_label("Effort").select_option("high")
    expect(page.locator("#stalled")).to_contain_text("could not be reached")
    expect(page.get_by_text("The file is valid.")).to_be_hidden()
    page.context.set_offline(False)
    expect_in_file(page, "effort: high")
    expect(page.locator("#stalled")).to_be_empty()

    page.context.clear_cookies()
    page.get_by_role("textbox", name="Description").fill("Written signed out.")
    page.locator("#session-ended").get_by_role("link", name="Sign in").click()
    open_file(bench, page, repo, "agents/shipper.md")
    expect_in_file(page, "description: Written signed out.")
    role = load_catalog({(path := f"{ROLES}/shipper.md"): save(page, repo, path).encode()}).role("shipper")
    assert (role.tools, role.mcp, role.effort) == (["read", "search"], {"docs": []}, "high")

    button(page, "Back to the editor").click()
    page.get_by_role("textbox", name="Description").fill("Private words.")
    expect_in_file(page, "Private words.")
    sign_in_page(bench, page, "colleague")
    page.goto(address)
    expect(page.locator("#numbers")).not_to_be_empty()
    expect(run).to_be_checked()
    assert "Private" not in page.locator("#text").input_value() + page.evaluate(
        "JSON.stringify(localStorage)"
    )


def test_the_form_shows_the_file_and_no_slip_goes_unseen(bench, repo, page):
    open_file(bench, page, repo, "flows/bugfix.yml")
    name, findings = page.get_by_label("Id", exact=True), page.locator("#findings")
    questions = []
    page.on("dialog", lambda dialog: questions.append(dialog.type))

    def choose_slowly(wanted):
        """The answer to the field's edit comes while the button is down."""
        stage(page, wanted).locator(".face").hover()
        with page.expect_response("**/edit") as answer:
            page.mouse.down()
        answer.value.finished()
        page.evaluate("new Promise(requestAnimationFrame)")
        page.mouse.up()
        expect(name).to_have_value(wanted)

    name.fill("look")
    choose_slowly("fix")
    name.fill("my fix")
    choose_slowly("verify")
    expect(page.locator("#refusal")).to_contain_text("not renamed to “my fix”")
    expect_order(page, "look", "reproduce", "fix", "verify", "ship")

    page.get_by_label("Most rounds").select_option("5")
    page.get_by_label("On failure, go to").select_option("")
    expect(page.get_by_label("Most rounds")).to_have_value("")

    stage(page, "ship").locator(".face").click()
    button(page, "Move up").dblclick()
    expect(findings).to_contain_text("ship describes the change before fix has made it")

    page.route("**/edit", lambda route: route.fulfill(status=500, body="Internal Server Error"))
    button(page, "Remove the stage").click()
    expect(page.locator("#stalled")).to_contain_text("The server answered with an error. (500)")
    button(page, "Undo").click()
    expect(page.locator("#stalled")).to_be_empty()
    button(page, "critic").click()
    expect(page.locator("#stalled")).not_to_be_empty()
    page.reload()
    page.unroute("**/edit")
    expect(stage(page, "critic")).to_be_visible()
    expect_order(page, "look", "reproduce", "ship", "critic", "fix", "verify")

    page.get_by_label("The file").fill("name: bugfix\nstages: [")
    expect(findings).to_contain_text("Invalid YAML")
    page.reload()
    expect(findings).to_contain_text("Invalid YAML")
    button(page, "Save as a pull request").click()
    button(page, "Open the pull request").click()
    expect(page.locator("#unsent code").last).to_have_text("[...]")
    page.keyboard.press("Escape")
    page.get_by_label("The file").fill("#" * 140_000)
    expect(page.locator("#refusal")).to_contain_text("over 128 KiB")
    expect(findings).to_be_hidden()
    button(page, "Discard the draft").click()
    expect(findings).to_have_text("The file is valid.")
    expect_order(page, "analyze", "reproduce", "fix", "verify", "ship")

    page.goto(f"/flows/{repo.full_name}/edit?file=agents/critic.md")
    page.get_by_label("Run commands").uncheck()
    page.get_by_label("Other tools").fill("Bash mcp__docs")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Other tools")).to_have_value("mcp__docs")
    expect(page.get_by_label("Run commands")).to_be_checked()

    # Only a draft that the browser has no room for makes it ask before leaving.
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('Full') } }")
    page.get_by_label("Effort").select_option("max")
    page.get_by_role("link", name=repo.full_name).click()
    assert questions == ["confirm", "beforeunload"]


def test_a_new_role_goes_with_its_flow_and_the_pull_request_is_told_as_it_stands(bench, repo, page):
    def propose():
        page.keyboard.press("Escape")
        button(page, "Save as a pull request").click()

    open_file(bench, page, repo, "flows/docs.yml")
    dialog = page.get_by_role("dialog")
    page.get_by_label("The file").fill(DOCS.replace("thinker", "scribe"))
    slow_scripts = []
    page.route("**/editor.js*", lambda route: slow_scripts.append(route), times=1)
    button(page, "Create the role scribe").click()
    until(lambda: page.get_by_label("Instructions").count() and slow_scripts)
    until(page.get_by_label("Instructions").is_hidden)
    slow_scripts[0].continue_()
    page.get_by_label("Instructions").fill("Write the manual.")
    page.get_by_role("link", name="Back to the flow").click()
    expect(page.locator("#findings")).to_contain_text("Your new role scribe will be saved with this flow.")
    button(page, "scribe (your draft)").click()
    expect_order(page, "plan", "scribe")
    propose()
    button(page, "Open the pull request").click()
    expect(dialog.get_by_role("heading", name="is open")).to_be_visible()
    [first] = repo.pulls
    assert repo.read(first.head, f"{ROLES}/scribe.md").endswith("---\nWrite the manual.\n")

    first.close()
    propose()
    expect(dialog).to_contain_text("was closed without being merged")
    button(page, "Open the pull request").click()
    expect(dialog.get_by_role("heading", name="is open")).to_be_visible()

    other_tab = page.context.new_page()
    other_tab.goto(f"/flows/{repo.full_name}/new?kind=role&called=scribe")
    other_tab.get_by_label("Run commands").uncheck()
    expect(other_tab.locator("#text")).not_to_have_value(re.compile("- run"))
    other_tab.close()
    propose()
    expect(dialog).to_contain_text("has your earlier version")
    button(page, "Open the pull request").click()
    expect(dialog.get_by_role("heading", name="is open")).to_be_visible()
    repo.pulls[-1].merge()
    assert "run" not in repo.read("main", f"{ROLES}/scribe.md")
    propose()
    expect(dialog).to_contain_text(f"Pull request #{repo.pulls[-1].number} was merged")

    page.keyboard.press("Escape")
    page.get_by_label("Title", exact=True).fill("Mine")
    repo.commit("main", {f"{FLOWS}/docs.yml": f"{DOCS}title: Theirs\n"}, by="reviewer")
    page.get_by_role("link", name=repo.full_name).click()
    expect(page.locator("#drafts a")).to_have_text(["flows/docs.yml"])
    page.locator("#drafts a").click()
    expect(page.locator("#outdated")).to_be_visible()
    expect_in_file(page, "title: Mine")
    propose()
    button(page, "Open the pull request").click()
    expect(dialog).to_contain_text("saving would undo that")
