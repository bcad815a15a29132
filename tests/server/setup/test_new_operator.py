"""A new operator sets up the real service in Chromium, and slips at every step."""

import re
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from flowkeeper.github.credentials import EVENTS, PERMISSIONS
from flowkeeper.playground.github import Playground
from tests.support.browser import browser_page
from tests.support.conversation import until
from tests.support.forking import ForkedService
from tests.support.loopback import buffering_proxy
from tests.support.openapi import OpenApiChecker

PRESET = ("APP_ID", "PRIVATE_KEY", "WEBHOOK_SECRET", "CLIENT_ID", "CLIENT_SECRET", "ALLOWED_OWNERS")


@pytest.fixture
def site(tmp_path):
    """A service with no App and no model."""
    with ExitStack() as stack:
        hub = stack.enter_context(Playground(tmp_path / "github").running())
        api = OpenApiChecker.attach(hub)
        hub.create_repo("example/shop", {"README.md": "Shop"}, roles={"outsider": "write"})
        service = ForkedService(hub, tmp_path, {}, [], {"PYTHONUNBUFFERED": "1"})
        hub.apps.clear()
        for name in PRESET:
            del service.environment[f"FLOWKEEPER_{name}"]
        stack.callback(service.kill)
        service.start()
        tunnels = [stack.enter_context(buffering_proxy(service.url)) for _ in range(2)]
        yield SimpleNamespace(hub=hub, service=service, tunnels=tunnels)
        assert api.violations == []
        assert "Traceback" not in service.log.read_text()


def printed_link(service):
    return until(lambda: re.findall(r"http\S+/setup/[\w-]+", service.log.read_text()))[-1]


def restart(service, **variables):
    service.kill()
    service.log.write_text("")
    service.environment |= variables
    service.start()


def press(page, *names):
    for name in names:
        page.get_by_role("button", name=name).click()
        page.wait_for_load_state()


def sign_in(page, url, login):
    page.goto(url)
    page.get_by_role("link", name="Sign in with GitHub").click()
    page.locator("[name=login]").fill(login)
    press(page, "Authorize")


def test_setup_forgives_every_slip(site):
    hub, service, (tunnel, next_tunnel) = site.hub, site.service, site.tunnels
    link = printed_link(service)
    with browser_page(viewport={"width": 390, "height": 800}) as page:
        requests = []
        page.on("request", requests.append)
        page.goto(tunnel.url)
        expect(page.get_by_role("heading")).to_have_text("Flowkeeper is not set up yet")
        assert link.rpartition("/")[2] not in page.content()

        page.goto(link)
        page.get_by_label("Name").fill("Shop Keeper")
        page.get_by_label("Organisation").fill("@example")
        page.get_by_label("Public URL").fill(link)
        press(page, "Continue")
        expect(page.get_by_role("alert")).to_contain_text("This is the setup link")
        page.get_by_label("Public URL").fill(f"{tunnel.url}/webhook")
        press(page, "Continue", "Create on GitHub")
        expect(page.get_by_role("button", name="Create GitHub App")).to_be_visible()
        page.go_back()
        expect(page.get_by_role("heading")).to_have_text("Create Shop Keeper on GitHub")
        page.go_back()
        expect(page.get_by_label("Name")).to_have_value("Shop Keeper")
        page.go_forward()
        page.reload()

        second = page.context.new_page()
        second.goto(page.url)
        second.get_by_role("link", name="Change something").click()
        second.get_by_label("Name").fill("Spare")
        press(second, "Continue", "Create on GitHub")
        press(page, "Create on GitHub")
        restart(service)
        press(page, "Create GitHub App")
        expect(page.get_by_role("heading", name="Shop Keeper is registered")).to_be_visible()
        page.go_back()
        page.go_back()
        expect(page.get_by_role("heading", name="Shop Keeper is registered")).to_be_visible()
        press(second, "Create GitHub App")
        expect(second.get_by_role("link", name="Delete it on GitHub")).to_have_attribute(
            "href", f"{hub.url}/organizations/example/settings/apps/spare/advanced"
        )
        second.close()
        app = hub.apps[0]
        assert (app.owner.login, app.public, app.events) == ("example", True, EVENTS)
        assert app.permissions.items() >= PERMISSIONS.items()

        restart(service)
        assert printed_link(service) == link
        until(lambda: f"Install it at {hub.url}/apps/shop-keeper/" in service.log.read_text())
        # The tunnel ends before the App is installed.
        tunnel.target = hub.url.removeprefix("http://")
        with page.context.expect_page() as opened:
            page.get_by_role("link", name="Install on GitHub").click()
        press(opened.value, "Install")
        expect(page.get_by_role("status")).to_contain_text("GitHub can't reach Flowkeeper")

        page.get_by_role("link", name="Change the address").click()
        page.get_by_label("Public URL").fill(f"{next_tunnel.url}/bot")
        press(page, "Save")
        expect(page.get_by_role("alert")).to_contain_text("under the path /bot")
        page.get_by_label("Public URL").fill(next_tunnel.url)
        press(page, "Save")
        expect(page.get_by_role("status")).to_contain_text("GitHub can reach Flowkeeper")
        assert app.webhook_url == f"{next_tunnel.url}/webhook"
        expect(page.get_by_text("No run can start yet")).to_be_visible()
        expect(page.get_by_text("/flow bugfix")).to_be_hidden()
        assert page.evaluate("document.documentElement.scrollWidth") == 390

        # What is left to do by hand is enough, with no restart, for a writer outside the organisation.
        app.callback_urls = [page.get_by_text("/sign-in/callback").inner_text()]
        app.public = False
        sign_in(page, next_tunnel.url, "outsider")
        expect(page.get_by_text("Not Found").first).to_be_visible()
        page.go_back()
        page.go_back()
        expect(page.get_by_text("must choose Make public")).to_be_visible()
        app.public = True
        sign_in(page, next_tunnel.url, "outsider")
        expect(page.locator("#board")).to_be_visible()

        # Days later.
        (service.data_dir / "app" / "setup-key.json").unlink()
        restart(service, ANTHROPIC_API_KEY="dummy", FLOWKEEPER_PUBLIC_URL=service.url)
        until(lambda: f"GitHub sends webhooks to {next_tunnel.url}" in service.log.read_text())
        page.goto(link)
        expect(page.get_by_role("heading")).to_have_text("This setup link does not work")
        assert service.launch("setup").wait() == 0
        page.goto(printed_link(service))
        press(page, "Send them here")
        expect(page.get_by_text("/flow bugfix")).to_be_visible()
        assert app.webhook_url == f"{service.url}/webhook"

        to_github = [request for request in requests if request.url.startswith(hub.url)]
        assert to_github
        assert not any("/setup/" in request.headers.get("referer", "") for request in to_github)
