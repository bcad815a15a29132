import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urljoin

from playwright.sync_api import expect, sync_playwright

from flowkeeper.playground.model import ScriptedModel
from flowkeeper.playground.sample import FLOWS, ISSUE_TITLE
from flowkeeper.playground.server import serve_in_thread

DEMO = [sys.executable, "-m", "flowkeeper", "demo"]
# Set this to a path to take the README's screenshot again.
SCREENSHOT = os.environ.get("SCREENSHOT")


@contextmanager
def browser_page():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        yield browser.new_page(viewport={"width": 1200, "height": 900})


def test_a_person_takes_the_demo_from_a_comment_to_a_proven_fix_in_a_browser():
    with tempfile.TemporaryDirectory() as scratch:
        demo = subprocess.Popen(DEMO, env=os.environ | {"TMPDIR": scratch}, stdout=subprocess.PIPE, text=True)
        try:
            link = next(line.strip() for line in demo.stdout if "http://" in line)
            with browser_page() as page:
                play_in(page, link)
        finally:
            demo.terminate()
            demo.communicate()
        assert (demo.returncode, list(Path(scratch).iterdir())) == (0, [])


def play_in(page, link):
    def wait_for(text):
        expect(page.locator("#timeline")).to_contain_text(text, timeout=120_000)

    def comment(text):
        page.get_by_label("Add a comment").fill(text)
        page.get_by_role("button", name="Comment", exact=True).click()

    def review(verdict, on_line=None):
        page.get_by_role("link", name="Review changes").first.click()
        if on_line:
            page.get_by_role("button", name=on_line).click()
            page.keyboard.type("Why?")
        page.get_by_role("radio", name=re.compile(f"^{verdict}")).check()
        page.get_by_role("button", name="Submit review").click()

    page.goto(link)
    expect(page.locator("body")).to_contain_text("The model is scripted")
    expect(page.get_by_role("note")).to_contain_text("It plays the flows bugfix, task,")
    comment("/flow bugfix")
    wait_for("Waiting for approval")
    comment("/flow refactor")
    wait_for("refactor is turned off on this Flowkeeper. You can use ask, bugfix, cheap,")
    comment("/flow secfx")
    wait_for("there is no flow or command secfx")
    comment("/flow help")
    wait_for("/flow quality")
    expect(page.locator("#timeline")).not_to_contain_text("/flow secfix")
    page.get_by_role("link", name="pull request #2").click()
    wait_for("is the plan right?")
    review("Request changes", on_line="analysis.md, line 11")
    wait_for("the plan now covers quarterly plans")
    wait_for("Round 2")
    page.get_by_role("link", name="See the difference").last.click()
    expect(page.locator("body")).to_contain_text("+## Added after review")
    page.go_back()
    review("Approve")
    wait_for("Is this fix ready to merge?")
    review("Approve")
    wait_for("The fix is proven")

    expect(page.locator(".state").first).to_have_text("Open")
    if SCREENSHOT:
        page.screenshot(path=SCREENSHOT, full_page=True, clip={"x": 0, "y": 0, "width": 1200, "height": 920})

    page.get_by_role("button", name="Merge").click()
    expect(page.locator(".state").first).to_have_text("Merged")
    page.get_by_role("link", name="Start afresh").click()
    page.get_by_role("button", name="Start afresh").click()
    expect(page.locator("#title")).to_have_text(f"{ISSUE_TITLE} #3")
    comment("/flow review")
    wait_for("710 on the wrong day")
    wait_for("Flowkeeper ran this test")

    page.get_by_role("link", name="Flowkeeper's console").click()
    page.get_by_role("link", name="Sign in with GitHub").click()
    page.get_by_role("button", name="Authorize").click()
    expect(page.get_by_role("main")).to_contain_text(ISSUE_TITLE, timeout=60_000)
    page.goto(urljoin(page.url, "/runs/new"))
    expect(page.locator("select[name=flow] option")).to_have_text(sorted(FLOWS))


def test_the_automatic_demo_ends_proven_and_ignores_this_machines_model():
    environment = os.environ | {"FLOWKEEPER_MODEL": "openai:costly", "OPENAI_API_KEY": "dummy"}

    done = subprocess.run([*DEMO, "--auto"], env=environment, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert "renewals/subscription.py:28-32" in done.stdout and "/flow bugfix Count each" in done.stdout
    assert "Receipt: proven" in done.stdout and "anthropic:scripted" in done.stdout


def test_the_automatic_demo_fails_when_the_run_does_not_end_proven():
    model = ScriptedModel(lambda request: "")
    with serve_in_thread(model.app) as url:
        environment = os.environ | model.environment(url, "openai")
        done = subprocess.run(
            [*DEMO, "--auto", "--model", "openai:silent"], env=environment, capture_output=True, text=True
        )

    assert (done.returncode, "did not end proven" in done.stderr) == (1, True)
    assert "costs money" in done.stdout and model.requests
