"""Live pages in Chromium, behind a proxy that buffers."""

import os
import signal

import pytest
from playwright.sync_api import expect

from tests.support.browser import browser_page
from tests.support.loopback import buffering_proxy
from tests.support.signing_in import let_time_pass, sign_in_page


@pytest.fixture
def proxy(bench):
    with buffering_proxy(bench.service.url) as proxy:
        yield proxy


def test_a_page_follows_its_run_through_the_proxy_and_through_outages(bench, repo, proxy):
    with browser_page(base_url=proxy.url) as page:
        sign_in_page(bench, page, "reviewer")
        page.goto(f"/?repository={repo.full_name}")
        issue = repo.start()
        page.get_by_role("link", name="Totals are wrong").click()
        page.locator("#steer-text").fill("Half a thought")
        lost = page.get_by_text("The connection was lost")

        os.kill(bench.service.pid, signal.SIGTERM)
        try:
            expect(lost).to_be_visible()
            assert 502 in proxy.statuses
            # A tunnel that has lost its other end may answer so. It is not the console's refusal.
            proxy.status_when_down = 404
            page.wait_for_event("response", lambda response: response.status == 404)
        finally:
            bench.service.kill()
            bench.service.start()
        expect(lost).to_be_hidden()
        expect(page.locator("#steer-text")).to_have_value("Half a thought")

        fault = bench.hub.fail("GET", "^/user$", times=99)
        let_time_pass(bench, "reviewer")
        expect(lost).to_be_visible()
        fault.times = 0
        let_time_pass(bench, "reviewer")
        issue.comment("/flow cancel")
        repo.expect("The run is cancelled")
        expect(page.locator("#run-head")).to_contain_text("Cancelled")
        expect(lost).to_be_hidden()

        bench.hub.authorizations.revoke(bench.service.app, "reviewer")
        let_time_pass(bench, "reviewer")
        expect(page.get_by_role("heading", name="Sign in to Flowkeeper")).to_be_visible()
