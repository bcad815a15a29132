"""The pages, in a real browser."""

import json
import re
import shutil
from html import escape

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from flowkeeper.playground.pages.markdown import render_markdown
from tests.support.playground_stage import EVENTS, PERMISSIONS, SHOP, staged

BANNER = "The model is <scripted>."


@pytest.fixture
def stage(tmp_path):
    with staged(tmp_path, banner=BANNER) as stage:
        yield stage


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(stage, browser):
    expect.set_options(timeout=30_000)
    errors = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert errors == []


def test_a_newcomer_comments_follows_the_link_reviews_and_merges(stage, page):
    issue = stage.repo.open_issue("Totals are off")
    page.goto(stage.hub.url)
    page.get_by_role("link", name="acme/shop").click()
    page.get_by_role("link", name="Totals are off").click()
    expect(page.get_by_role("note")).to_have_text(BANNER)
    page.get_by_label("Add a comment").fill("/flow bugfix")
    page.get_by_role("button", name="Comment").click()
    expect(page.locator("#timeline")).to_contain_text("/flow bugfix")
    assert (issue.comments[0].author, issue.comments[0].body) == ("maintainer", "/flow bugfix")

    issue.comments[0].react("eyes", by=stage.app.login)
    pull = stage.open_pull(body="Fixes #1", draft=True)
    expect(page.locator(".reactions")).to_have_text("👀 1")
    page.get_by_role("link", name="pull request #2").click()
    expect(page.locator(".state")).to_have_text("Draft")
    page.get_by_role("link", name="Review changes").first.click()
    expect(page.locator("tr.added")).to_contain_text("return sum(prices)")
    page.get_by_role("radio", name="Request changes").check()
    page.get_by_role("button", name="Submit review").click()
    expect(page.get_by_role("alert")).to_contain_text("needs a comment")

    newer = stage.repo.commit("fix", {"notes.txt": "More"})
    expect(page.locator("#files")).to_contain_text("notes.txt")
    page.get_by_role("radio", name="Approve").check()
    page.get_by_role("button", name="Submit review").click()
    expect(page.locator("#timeline")).to_contain_text("maintainer approved")
    assert [(review.state, review.commit) for review in pull.reviews] == [("APPROVED", newer)]

    pull.mark_ready()
    page.get_by_role("button", name="Merge").click()
    expect(page.locator(".state")).to_have_text("Merged")


def test_a_review_carries_comments_on_lines(stage, page):
    pull = stage.open_pull()
    page.goto(f"{pull.html_url}/files")
    page.get_by_role("button", name="Comment on cart.py, line 1").click()
    page.get_by_role("button", name="Comment on cart.py, line 2").click()
    page.keyboard.type("Round it.")
    page.get_by_role("radio", name="Request changes").check()
    page.get_by_role("button", name="Submit review").click()

    expect(page.locator("#timeline")).to_contain_text("Round it.")
    assert [(each.path, each.line, each.body) for each in pull.review_comments] == [
        ("cart.py", 2, "Round it.")
    ]


def test_a_refused_issue_keeps_its_text_and_is_then_opened(stage, page):
    page.goto(stage.repo.html_url)
    expect(page.get_by_role("link", name="Start afresh")).to_have_count(0)
    page.get_by_role("link", name="New issue").click()
    page.get_by_label("Title").fill("  ")
    page.get_by_label("Description").fill("</textarea> is off")
    page.get_by_role("button", name="Create issue").click()
    expect(page.get_by_role("alert")).to_have_text("Title cannot be blank")
    page.get_by_label("Title").fill("Totals")
    page.get_by_role("button", name="Create issue").click()

    expect(page.locator("#title")).to_have_text("Totals #1")
    assert (stage.repo.issue(1).author, stage.repo.issue(1).body) == ("maintainer", "</textarea> is off")


def test_links_to_commits_and_branches_lead_to_pages(stage):
    repo, base = stage.repo, stage.repo.branches["main"]
    commit = repo.commit("flow/fix", {"new.txt": "New", "cart.py": None})

    def files_at(path):
        answer = httpx.get(f"{repo.html_url}/{path}", trust_env=False)
        return re.findall(r'/blob/[^"]*/([^"/]+)"', answer.text) if answer.is_success else answer.status_code

    # The deleted file has no link.
    assert files_at(f"commit/{commit}") == ["new.txt"]
    assert "cart.py" in files_at(f"commit/{base}") == files_at(f"tree/{base}")
    assert "new.txt" in files_at("tree/flow/fix")
    assert [files_at(path) for path in ("commit/--all", "afresh")] == [422, 404]


def test_an_update_keeps_typed_text_and_open_details(stage, page):
    issue = stage.repo.open_issue("Bug")
    status = issue.comment("<details><summary>Log</summary>\n\nStep one\n\n</details>")
    page.goto(issue.html_url)
    page.get_by_text("Log", exact=True).click()
    page.get_by_label("Add a comment").fill("Half a thought")

    status.edit(status.body.replace("one", "two"))

    expect(page.get_by_text("Step two")).to_be_visible()
    expect(page.get_by_label("Add a comment")).to_have_value("Half a thought")
    expect(page.get_by_label("Add a comment")).to_be_focused()
    status.delete()
    expect(page.locator("details")).to_have_count(0)


def test_a_check_shows_its_output_and_its_button_works(stage, page):
    pull = stage.open_pull()
    new = {
        "name": "analyze",
        "head_sha": pull.head,
        "conclusion": "action_required",
        "output": {"title": "Waiting", "summary": "## The plan"},
        "actions": [{"label": "Approve", "identifier": "approve:1", "description": "Accept"}],
    }
    run = stage.call("POST", f"{SHOP}/check-runs", new)
    for url in (run["html_url"], f"{pull.html_url}/checks"):
        page.goto(url)
        expect(page.get_by_role("heading", name="The plan")).to_be_visible()

    with page.expect_response(run["html_url"]):
        page.get_by_role("button", name="Approve").click()

    assert dict(stage.events())["check_run.requested_action"]["requested_action"] == {
        "identifier": "approve:1"
    }


def manifest(stage):
    return {
        "name": "Second App",
        "url": stage.receiver_url,
        "hook_attributes": {"url": f"{stage.receiver_url}/webhook"},
        "redirect_url": f"{stage.receiver_url}/created",
        "setup_url": f"{stage.receiver_url}/installed",
        "default_permissions": PERMISSIONS,
        "default_events": EVENTS,
    }


def post_from_another_site(stage, page, action, **fields):
    page.goto(f"{stage.receiver_url}/form")
    inputs = "".join(f'<input name="{name}" value="{escape(value)}">' for name, value in fields.items())
    page.set_content(f'<form method="post" action="{action}">{inputs}<button>Send</button></form>')
    page.get_by_role("button").click()


@pytest.mark.parametrize(("prefix", "owner"), [("", "maintainer"), ("/organizations/acme", "acme")])
def test_an_app_is_created_from_a_manifest_and_installed(stage, page, prefix, owner):
    action = f"{stage.hub.url}{prefix}/settings/apps/new?state=abc"
    post_from_another_site(stage, page, action, manifest=json.dumps(manifest(stage) | {"public": True}))
    page.get_by_role("button", name="Create GitHub App").click()
    page.wait_for_url("**/created?*")
    back = httpx.URL(page.url).params
    conversion = f"/app-manifests/{back['code']}/conversions"
    app = stage.call("POST", conversion, status=201)
    stage.call("POST", conversion, status=404)
    assert (back["state"], app["owner"]["login"]) == ("abc", owner)

    page.goto(f"{app['html_url']}/installations/new")
    page.get_by_role("button", name="Install").click()
    page.wait_for_url("**/installed?installation_id=*")

    stage.hub.webhooks.wait()
    assert [each.name for each in stage.hub.webhooks.log if each.app.id == app["id"]] == [
        "ping",
        "installation.created",
    ]


def test_a_bad_manifest_or_a_late_code_is_refused(stage):
    misspelt = json.dumps(manifest(stage) | {"default_event": []})
    reply = stage.client.post(f"{stage.hub.url}/settings/apps/new", data={"manifest": misspelt})
    assert reply.status_code == 422
    assert "default_event" in reply.text

    stage.hub.manifest_codes["code"] = stage.app
    stage.hub.advance_clock(3601)
    stage.call("POST", "/app-manifests/code/conversions", status=404)


def test_another_site_can_neither_post_nor_read(stage, page):
    issue = stage.repo.open_issue("Bug")
    post_from_another_site(stage, page, f"{issue.html_url}/comments", body="/flow bugfix")

    expect(page.locator("#refusal")).to_contain_text("another site")
    assert issue.comments == []
    assert stage.client.get(issue.html_url, headers={"Host": "rebound.example"}).status_code == 400


def test_titles_labels_and_files_stay_text(stage):
    markup = "<img src=x>"
    stage.repo.commit("fix", {f"{markup}.txt": markup}, message=markup)
    pull = stage.repo.open_pull("fix", title=markup, body=markup)
    pull.label(markup)
    file = f"{stage.repo.html_url}/blob/fix/{markup}.txt"

    for url in (stage.repo.html_url, pull.html_url, f"{pull.html_url}/files", file):
        html = stage.client.get(url).raise_for_status().text
        assert escape(markup) in html
        assert markup not in html


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("a <!-- marker --> b", "<p>a  b</p>"),
        ("<!-- marker\n\nnever closed", ""),
        ("`<!-- shown -->`", "<p><code>&lt;!-- shown --&gt;</code></p>"),
        ("<sub>small</sub>", "<p><sub>small</sub></p>"),
        ("<script>go()</script>", "&lt;script&gt;go()&lt;/script&gt;"),
        ("<details ontoggle=go()>", "<details></details>"),
        ("<details>", "<details></details>"),
        ("[x](javascript:go())", "<p><a>x</a></p>"),
        ("![chart](https://example.com/c.png)", '<p><a href="https://example.com/c.png">chart</a></p>'),
        ("See #2.", '<p>See <a href="/acme/shop/issues/2">#2</a>.</p>'),
        ("`#2` &#35;x\nnext", "<p><code>#2</code> #x<br>next</p>"),
        ('<img src="https://example.com/c.png">', ""),
        ("```diff\n+<a\n```", '<pre class="patch"><code><span class="added">+&lt;a</span></code></pre>'),
        ("[#2](/x)", '<p><a href="/x">#2</a></p>'),
        ("At http://localhost/a.", '<p>At <a href="http://localhost/a">http://localhost/a</a>.</p>'),
        ("|a|\n|-:|", '<table><thead><tr><th align="right">a</th></tr></thead></table>'),
    ],
)
def test_markdown(text, html):
    assert str(render_markdown(text, "acme/shop")).replace("\n", "").replace(' dir="auto"', "") == html
