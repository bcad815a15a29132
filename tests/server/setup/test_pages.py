import html
import json
import re
from datetime import UTC, datetime

import httpx
import pytest
from fastapi import FastAPI, Response
from playwright.sync_api import expect

from flowkeeper.github.credentials import EVENTS, PERMISSIONS, load_credentials
from flowkeeper.playground.github import Playground
from flowkeeper.playground.server import serve_in_thread
from flowkeeper.server.setup.pages import Setup
from flowkeeper.settings import Settings, load_settings
from tests.support.browser import browser_page


class Operator:
    """The setup pages beside a playground, and a person's steps through them."""

    def __init__(self, hub, url, app, data_dir):
        self.hub, self.url, self.registered, self.delivered = hub, url, [], None
        port = httpx.URL(url).port
        self.settings = Settings(github_url=hub.url, github_api_url=hub.api_url, port=port, data_dir=data_dir)
        setup = Setup(self.settings, self.registered.append, lambda: self.delivered)
        self.link = setup.link
        app.include_router(setup.router)
        app.post("/webhook")(self.webhook)

    def webhook(self):
        if self.registered:
            self.delivered = datetime(2026, 1, 2, 9, 30, tzinfo=UTC)
        return Response(status_code=202 if self.registered else 503)

    def describe(self, **fields):
        return httpx.post(self.link, data={"name": "Keeper", "public_url": self.url} | fields)

    def create(self, name="Keeper"):
        """Gives the address that GitHub sends the browser back to."""
        page = self.describe(name=name).text
        form = {
            "manifest": attribute(page, "value"),
            "state": attribute(page, "action").partition("state=")[2],
        }
        return httpx.post(f"{self.hub.url}/settings/apps", data=form).headers["location"]


def attribute(page, name):
    return html.unescape(re.search(rf' {name}="([^"]*)"', page)[1])


@pytest.fixture
def operator(tmp_path):
    app = FastAPI()
    with Playground(tmp_path / "github", enterprise=True).running() as hub, serve_in_thread(app) as url:
        yield Operator(hub, url, app, tmp_path / "data")


def test_a_person_registers_and_installs_an_app_in_a_browser(operator, monkeypatch):
    operator.hub.create_repo("example/shop", {"README.md": "Shop"})
    with browser_page() as page:
        requests = []
        page.on("request", requests.append)
        page.goto(operator.link)
        expect(page.get_by_text(f"cloudflared tunnel --url {operator.url}")).to_be_visible()
        page.get_by_label("Name").fill("Shop Keeper")
        page.get_by_label("Organisation").fill("@example")
        page.get_by_label("Public URL").fill(f"{operator.url}/webhook")
        page.get_by_role("button", name="Continue").click()
        page.get_by_role("button", name="Create on GitHub").click()
        page.get_by_role("button", name="Create GitHub App").click()
        expect(page.get_by_role("heading", name="Shop Keeper is registered")).to_be_visible(timeout=60_000)
        with page.context.expect_page() as opened:
            page.get_by_role("link", name="Install on GitHub").click()
        opened.value.get_by_role("button", name="Install").click()
        expect(page.get_by_role("status")).to_contain_text("arrived at 09:30:00 UTC", timeout=60_000)
        expect(page.get_by_text("/flow bugfix")).to_be_visible()
        expect(page.get_by_role("link", name="Open the console")).to_have_attribute(
            "href", f"{operator.url}/"
        )
        to_github = [request for request in requests if request.url.startswith(operator.hub.url)]
        assert to_github
        assert not any("/setup/" in request.headers.get("referer", "") for request in to_github)

    (app,) = operator.hub.apps
    # This is Enterprise Server, which has no advisories.
    permissions = PERMISSIONS | {"members": "read"}
    assert (app.owner.login, app.permissions, app.events) == ("example", permissions, EVENTS)
    monkeypatch.setenv("FLOWKEEPER_DATA_DIR", str(operator.settings.data_dir))
    stored = load_credentials(load_settings())
    assert operator.registered == [stored]
    assert (stored.app_id, stored.private_key, stored.webhook_secret) == (app.id, app.pem, app.webhook_secret)
    assert (stored.client_id, stored.client_secret) == (app.client_id, app.client_secret)
    assert app.callback_urls == [f"{operator.url}/sign-in/callback"]
    assert load_settings().public_url == operator.url


def test_nobody_without_the_link_gets_in(operator):
    back = operator.create()
    for wrong in ("guess", "é"):
        other = f"{operator.url}/setup/{wrong}"
        answers = httpx.get(other), httpx.post(other), httpx.get(back.replace(operator.link, other))
        assert [answer.status_code for answer in answers] == [404, 404, 404]
    assert operator.registered == []


def test_a_code_is_not_redeemed_without_our_state(operator):
    back = httpx.URL(operator.create())

    assert httpx.get(back.copy_set_param("state", "other")).status_code == 400
    assert operator.hub.requests == []


def test_the_link_registers_only_once(operator):
    first, second = operator.create("First"), operator.create("Second")

    pages = [httpx.get(back, follow_redirects=True).text for back in (first, second, first)]

    assert all("First is registered" in page and "Waiting for the first delivery" in page for page in pages)
    assert [credentials.app_id for credentials in operator.registered] == [operator.hub.apps[0].id]
    assert operator.describe().status_code == 303


def test_an_app_with_no_secret_is_given_one_and_each_failure_can_be_retried(operator):
    back = operator.create()
    (app,) = operator.hub.apps
    app.webhook_secret = None
    operator.hub.fail("POST", "conversions")
    operator.hub.fail("PATCH", "/app/hook/config")
    operator.settings.data_dir.write_text("in the way")

    assert [httpx.get(back).status_code for _ in range(3)] == [502, 502, 500]
    operator.settings.data_dir.unlink()
    assert httpx.get(back).status_code == 303

    assert len(app.webhook_secret) == 64
    assert load_credentials(operator.settings).webhook_secret == app.webhook_secret


def test_an_expired_code_leads_back_to_the_start(operator):
    back = operator.create()
    operator.hub.advance_clock(3700)

    assert "works once, for an hour" in httpx.get(back).text
    assert httpx.get(operator.create("Again")).status_code == 303


def test_what_is_typed_stays_text(operator):
    name = '"><script>alert(1)</script>'

    accepted, refused = operator.describe(name=name), operator.describe(name=name, public_url="ftp://a")

    assert json.loads(attribute(accepted.text, "value"))["name"] == name == attribute(refused.text, "value")
    assert (refused.status_code, "should be an address" in refused.text) == (422, True)
    assert "<script>" not in accepted.text + refused.text
