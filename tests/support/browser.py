"""Real Chromium."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)
MARK_READY = 'addEventListener("DOMContentLoaded", () => document.documentElement.dataset.ready = "")'


@contextmanager
def browser_page(**options):
    """An error in a script, a breach of the content policy, a dialog or another host fails the test."""
    faults = []

    def logged(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def requested(request):
        if urlsplit(request.url).hostname not in ("127.0.0.1", "localhost", None):
            faults.append(request.url)

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_context(**{"viewport": {"width": 1280, "height": 860}, **options}).new_page()
        page.set_default_timeout(60_000)
        if options.get("java_script_enabled", True):
            # After a link or a form, Playwright would act before the new page's scripts have run.
            page.add_init_script(MARK_READY)
            page.add_locator_handler(page.locator("html:not([data-ready])"), lambda: None)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", logged)
        page.on("request", requested)
        page.on("dialog", lambda dialog: _answer(dialog, faults))
        yield page
    assert faults == []


def _answer(dialog, faults):
    """Only the console's own questions are expected."""
    if dialog.type == "alert":
        faults.append(f"alert({dialog.message!r})")
    dialog.accept()
