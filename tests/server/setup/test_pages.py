import html
import json
import re
import time

import httpx
import pytest
from fastapi import FastAPI

from flowkeeper.github.app import App
from flowkeeper.github.credentials import PERMISSIONS, load_credentials
from flowkeeper.playground.github import Playground
from flowkeeper.playground.server import serve_in_thread
from flowkeeper.server.setup import link
from flowkeeper.server.setup.pages import Setup
from flowkeeper.server.setup.rendering import WrongLink, explain_wrong_link
from flowkeeper.settings import load_settings
from tests.support.loopback import buffering_proxy
from tests.support.signing_in import NO_CERTIFICATES


class Operator:
    """The setup pages beside a playground, and a person's steps through them."""

    def __init__(self, hub, url, app, browser):
        self.hub, self.url, self.browser, self.settings = hub, url, browser, load_settings()
        self.setup = Setup(self.settings, self.start, [])
        self.link = f"{url}/setup/{link.keep_key(self.settings, expiring=False).text}"
        app.include_router(self.setup.router)

    def start(self):
        self.setup.app = self.setup.app or App(self.settings, load_credentials(self.settings))

    def describe(self, **fields):
        query = {"name": "Keeper", "public_url": self.url} | fields
        return self.browser.get(f"{self.link}/create", params=query)

    def create(self, name="Keeper"):
        """Gives the address that GitHub sends the browser back to."""
        page = self.describe(name=name).text
        form = {
            "manifest": attribute(page, "value"),
            "state": attribute(page, "action").partition("state=")[2],
        }
        return self.browser.post(f"{self.hub.url}/settings/apps", data=form).headers["location"]

    def move(self, url):
        form = {"public_url": url}
        return self.browser.post(f"{self.link}/address", data=form, follow_redirects=True).text


def attribute(page, name):
    return html.unescape(re.search(rf' {name}="([^"]*)"', page)[1])


@pytest.fixture
def given():
    """Settings beside the usual ones."""
    return {}


@pytest.fixture
def operator(tmp_path, monkeypatch, given):
    app = FastAPI(exception_handlers={WrongLink: explain_wrong_link})
    with (
        Playground(tmp_path / "github", enterprise=True).running() as hub,
        serve_in_thread(app) as url,
        httpx.Client(trust_env=False, timeout=60, verify=NO_CERTIFICATES) as browser,
    ):
        for name, value in {"GITHUB_URL": hub.url, "DATA_DIR": str(tmp_path / "data"), **given}.items():
            monkeypatch.setenv(f"FLOWKEEPER_{name}", value)
        yield Operator(hub, url, app, browser)


def test_nobody_without_the_link_gets_in(operator):
    back, browser = operator.create(), operator.browser
    for wrong in ("guess", "é"):
        other = f"{operator.url}/setup/{wrong}"
        answers = [browser.get(other + path) for path in ("", "/create", "/address")]
        answers += browser.post(f"{other}/address"), browser.get(back.replace(operator.link, other))
        assert {(each.status_code, "link does not work" in each.text) for each in answers} == {(404, True)}
    assert operator.setup.app is None


def test_a_link_that_has_expired_never_works_again(operator, monkeypatch):
    link.keep_key(operator.settings, expiring=True)
    assert operator.browser.get(operator.link).status_code == 200
    later = time.time() + link.LIFETIME_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)

    assert operator.browser.get(operator.link).status_code == 404
    assert link.keep_key(operator.settings, expiring=True).text not in operator.link


def test_a_code_is_not_redeemed_without_our_state(operator):
    back = httpx.URL(operator.create())

    for state in ("other", "é", ""):
        assert operator.browser.get(back.copy_set_param("state", state)).status_code == 400
    assert operator.hub.requests == []


def test_an_app_with_no_secret_is_given_one_and_each_failure_can_be_retried(operator):
    back = operator.create()
    (app,) = operator.hub.apps
    app.webhook_secret = None
    operator.hub.fail("POST", "conversions")
    operator.hub.fail("PATCH", "/app/hook/config")
    operator.settings.stored_url_file.mkdir()

    assert [operator.browser.get(back).status_code for _ in range(3)] == [503, 503, 500]
    operator.settings.stored_url_file.rmdir()
    assert [operator.browser.get(back).status_code for _ in range(2)] == [303, 303]

    assert len(app.webhook_secret) == 64
    assert load_credentials(operator.settings).webhook_secret == app.webhook_secret
    # This is Enterprise Server, which has no advisories.
    assert app.permissions == PERMISSIONS | {"members": "read"}


def test_an_expired_code_leads_back_to_the_start(operator):
    back = operator.create()
    operator.hub.advance_clock(3700)

    assert "works once, for an hour" in operator.browser.get(back).text
    assert operator.browser.get(operator.create("Again")).status_code == 303


def test_an_address_where_something_else_answers_is_taken_only_when_insisted_on(operator):
    assert "Something other than Flowkeeper" in operator.describe(public_url=operator.hub.url).text
    assert operator.describe(public_url=operator.hub.url, anyway="true").status_code == 200


@pytest.mark.parametrize("given", [{"PUBLIC_URL": "http://localhost"}])
def test_the_page_does_not_contradict_the_setting(operator):
    assert "FLOWKEEPER_PUBLIC_URL is http://localhost, and it overrules" in operator.describe().text


def test_the_address_stays_if_github_does_not_take_the_new_one(operator):
    operator.browser.get(operator.create())
    operator.hub.fail("PATCH", "/app/hook/config")

    with buffering_proxy(operator.url) as tunnel:
        assert "The address was not changed. GitHub answered 502" in operator.move(tunnel.url)

    assert load_settings().public_url == operator.setup.app.settings.public_url == operator.url


def test_a_page_that_github_cannot_fill_offers_to_try_again(operator):
    operator.browser.get(operator.create())
    operator.hub.fail("GET", "/app/hook/config")

    assert "Try again" in operator.browser.get(operator.link).text
    assert "Keeper is registered" in operator.browser.get(operator.link).text


def test_settings_read_before_the_app_was_registered_have_its_address(operator):
    """On PostgreSQL a thread has been waiting with them, and passes the address on to other processes."""
    operator.browser.get(operator.create())

    assert operator.settings.base_url == operator.url


def test_an_installation_that_is_not_served_is_pointed_out(operator):
    operator.browser.get(operator.create())
    operator.hub.install(operator.hub.apps[0], operator.hub.create_repo("example/shop", {"a": ""}))

    page = operator.browser.get(operator.link).text

    assert "The repositories of example are not served" in page
    assert "Install on GitHub" in page and "/flow bugfix" not in page


def test_what_is_typed_stays_text(operator):
    name = '"><script>alert(1)</script>'

    accepted, refused = operator.describe(name=name), operator.describe(name=name, public_url="ftp://a")

    assert json.loads(attribute(accepted.text, "value"))["name"] == name == attribute(refused.text, "value")
    assert (refused.status_code, "should be an address" in refused.text) == (422, True)
    assert "<script>" not in accepted.text + refused.text
