"""What someone sees follows their access on GitHub."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient

from flowkeeper.console.app import console_app
from flowkeeper.console.signing_in.checking import PAUSE_AFTER_FAILURE, RECHECK_SECONDS
from flowkeeper.github.app import App
from flowkeeper.github.credentials import Credentials
from flowkeeper.github.people import AsUser
from flowkeeper.playground.github.oauth import ACCESS_LIFETIME
from flowkeeper.settings import Settings
from tests.support.conversation import until
from tests.support.signing_in import client, let_time_pass, signed_in, token_made_in

_numbers = itertools.count()


class Writer:
    """Someone new, with a session and a token."""

    def __init__(self, bench, repo):
        self.bench, self.login = bench, f"writer{next(_numbers)}"
        repo.roles[self.login] = "write"
        self.browser = signed_in(bench, self.login)
        self.script = client(bench, headers={"authorization": f"Bearer {token_made_in(self.browser)}"})

    def sees(self):
        """The repositories, or the status of the refusal."""
        answers = [each.get("/api/me") for each in (self.browser, self.script)]
        first, second = (each.json().get("repositories", each.status_code) for each in answers)
        assert first == second
        return first

    def sees_a_minute_later(self):
        let_time_pass(self.bench, self.login)
        return self.sees()

    def age_github_token(self):
        tokens = self.bench.hub.authorizations.tokens
        [index] = (index for index, each in enumerate(tokens) if each.account.login == self.login)
        tokens[index] = replace(tokens[index], at=tokens[index].at - ACCESS_LIFETIME)


@pytest.fixture
def writer(bench, repo):
    writer = Writer(bench, repo)
    yield writer
    writer.browser.close()
    writer.script.close()


def test_access_is_gained_and_lost_within_a_minute(bench, repo, new_repo, writer):
    other = new_repo()
    assert writer.sees() == [repo.full_name]

    repo.roles[writer.login], other.roles[writer.login] = "triage", "admin"
    assert writer.sees_a_minute_later() == [other.full_name]

    [installation] = (each for each in bench.hub.installations if other.target in each.repos)
    installation.suspend()
    assert writer.sees_a_minute_later() == []
    installation.unsuspend()
    assert writer.sees_a_minute_later() == [other.full_name]
    installation.uninstall()
    assert writer.sees_a_minute_later() == []


def test_someone_active_is_checked_in_the_background_once_and_on_their_own_rate_limit(bench, repo, writer):
    repo.roles[writer.login], before = "read", len(bench.hub.requests)
    let_time_pass(bench, writer.login, RECHECK_SECONDS)

    assert writer.browser.get("/api/me").json()["repositories"] == [repo.full_name]
    until(lambda: writer.script.get("/api/me").json()["repositories"] == [], seconds=12)

    asked = [call.headers["authorization"][:11] for call in bench.hub.requests[before:]]
    assert asked == ["Bearer ghu_"] * 3


def test_a_revoked_authorisation_ends_sessions_live_pages_and_tokens_for_good(bench, writer):
    seen = {"flowkeeper-seen": writer.browser.get("/board/live").json()["seen"]}
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(writer.browser.get, "/board/live", headers=seen)
        bench.hub.authorizations.revoke(bench.service.app, writer.login)
        with signed_in(bench, writer.login) as anew:
            let_time_pass(bench, writer.login)
            assert waiting.result().json() == {"refused": True}
            assert (writer.sees(), anew.get("/api/me").status_code) == (401, 200)


def test_nothing_is_shown_while_github_cannot_be_asked(bench, repo, writer):
    fault = bench.hub.fail("GET", "/user/installations/", times=9)
    assert writer.sees_a_minute_later() == 503
    assert fault.times == 8

    fault.times = 0
    let_time_pass(bench, writer.login, PAUSE_AFTER_FAILURE)
    assert writer.sees() == [repo.full_name]


def test_many_requests_renew_githubs_token_once(bench, repo, writer):
    for _ in range(2):
        writer.age_github_token()
        let_time_pass(bench, writer.login)
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(lambda _: writer.sees(), range(8))) == [[repo.full_name]] * 8


def test_a_wrong_client_secret_ends_nobodys_token(bench, repo, writer, monkeypatch):
    writer.age_github_token()
    with monkeypatch.context() as patch:
        patch.setattr(bench.service.app, "client_secret", "rotated")
        assert writer.sees_a_minute_later() == 503
    assert writer.sees_a_minute_later() == [repo.full_name]


def test_access_follows_the_account_and_not_its_login(bench, repo, writer):
    old, accounts = writer.login, bench.hub.accounts
    writer.login = accounts[old].login = f"{old}-renamed"
    accounts[writer.login], repo.roles[writer.login] = accounts.pop(old), repo.roles.pop(old)

    with signed_in(bench, old) as successor:
        assert successor.get("/api/me").json()["repositories"] == []
        assert "/revoke" not in successor.get("/tokens").text
    assert writer.sees_a_minute_later() == [repo.full_name]
    assert writer.script.get("/api/me").json()["login"] == writer.login


def test_every_page_of_a_long_list_is_read(bench, repo, writer):
    [installation] = (each for each in bench.hub.installations if repo.target in each.repos)
    # The list needs no git repository behind each name.
    for number in range(100):
        installation.repos.append(twin := object.__new__(type(repo.target)))
        vars(twin).update(vars(repo.target), id=bench.hub.next_id(), full_name=f"{repo.full_name}{number}")

    seen = writer.sees_a_minute_later()
    del installation.repos[1:]
    assert len(seen) == 101


def test_an_owner_whom_the_operator_does_not_serve_is_not_shown(bench, repo, writer):
    [token] = (each for each in bench.hub.authorizations.tokens if each.account.login == writer.login)

    def seen(owners):
        settings = Settings(github_api_url=bench.hub.api_url, allowed_owners=owners)
        github = AsUser(App(settings, Credentials(7, "key", "secret")), token.text)
        return [name for name, _ in github.writable().values()]

    assert (seen(f"other, {repo.owner.login.upper()}"), seen("other")) == ([repo.full_name], [])


def test_without_a_client_secret_the_page_names_the_remedy(bench):
    credentials, settings = Credentials(7, "key", "secret", client_id="Iv1"), Settings()
    bot = SimpleNamespace(
        settings=settings, credentials=credentials, database=bench.database, known_secrets=[]
    )

    page = TestClient(console_app(bot)).get("/sign-in/start").text

    assert "FLOWKEEPER_CLIENT_SECRET" in page and f"{settings.base_url}/sign-in/callback" in page
