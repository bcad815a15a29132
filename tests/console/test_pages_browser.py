"""What every page shares, in Chromium."""

from datetime import UTC, datetime

from playwright.sync_api import expect

from tests.support.browser import browser_page
from tests.support.signing_in import sign_in_page

SCHEDULE = "schedules:\n  health:\n    cron: 0 6 * * 1\n    flow: check\n"


def test_days_follow_the_calendar_and_arrows_do_not_load_a_page_for_each_option(bench, new_repo):
    repo = new_repo(config=SCHEDULE)
    new_repo()
    with browser_page(base_url=bench.service.url, timezone_id="UTC") as page:
        sign_in_page(bench, page)
        page.goto(f"/schedules?repository={repo.full_name}")
        firing = datetime.fromisoformat(page.locator("time").get_attribute("datetime"))

        # Saturday evening is less than two days from Monday morning, which is not tomorrow.
        page.clock.set_fixed_time(datetime.fromtimestamp(firing.timestamp() - 34 * 3600, UTC))
        page.goto("/schedules")
        expect(page.locator("tr", has_text=repo.full_name).locator("time")).to_have_text("in 2 days")

        page.evaluate("addEventListener('change', () => (sessionStorage.changes = 'some'), true)")
        page.get_by_label("Repository").focus()
        page.keyboard.press("ArrowDown")
        assert page.evaluate("sessionStorage.changes") is None
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        page.wait_for_url("**/schedules?repository=team*")
