"""Signing in and out, and personal tokens."""

import re
import time

import httpx
import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from flowkeeper.console.signing_in.tokens import MAX_NAME
from flowkeeper.store import pruning
from flowkeeper.store.tables import passes
from flowkeeper.text.secrets import redact
from tests.support.conversation import running_bench
from tests.support.signing_in import client, github_answer, signed_in, token_made_in


def me(bench, token):
    with client(bench) as script:
        return script.get("/api/me", headers={"authorization": f"bearer  {token}"})


def problem_of(answer):
    assert "flowkeeper_session" not in answer.cookies
    return httpx.URL(answer.headers["location"]).params["problem"]


def test_a_person_signs_in_makes_and_revokes_a_token_and_signs_out(bench, repo, page):
    repo.roles["ada"] = "write"
    # At another address than the public one.
    page.goto(bench.service.url.replace("127.0.0.1", "localhost") + "/tokens?from=link")
    expect(page.get_by_text("the console's public address")).to_contain_text(bench.service.url)
    page.get_by_role("link", name="Sign in with GitHub").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("alert")).to_contain_text("You cancelled on GitHub")

    page.get_by_role("link", name="Sign in with GitHub").click()
    page.get_by_label("Sign in as").fill("ada")
    page.get_by_role("button", name="Authorize").click()
    expect(page).to_have_url(f"{bench.service.url}/tokens?from=link")
    [session] = (each for each in page.context.cookies() if each["name"] == "flowkeeper_session")
    assert (session["httpOnly"], session["sameSite"]) == (True, "Lax")

    name = "<img src=x onerror=alert(1)>"
    page.get_by_label("Token name").fill(name)
    page.get_by_label("Expires in").select_option("7")
    page.get_by_role("button", name="Create token").click()
    token = page.locator("#new-token").inner_text()
    row = page.get_by_role("listitem").filter(has_text=name)
    expect(row).to_contain_text(re.compile(r"Never used\s+Expires in [67] days"))
    expected = {"login": "ada", "via": "token", "repositories": [repo.full_name]}
    assert me(bench, token).json() == {"id": bench.hub.user("ada").id, **expected}

    page.goto("/tokens")
    expect(row).to_contain_text("Last used")
    assert token not in page.content()
    row.get_by_role("button", name="Revoke").click()
    expect(page.get_by_text("You have no tokens")).to_be_visible()
    assert "unknown, expired or revoked" in me(bench, token).json()["error"]

    page.locator(".account summary").click()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in to Flowkeeper")).to_be_visible()
    with client(bench, cookies={session["name"]: session["value"]}) as thief:
        assert thief.get("/api/me").status_code == 401


def test_githubs_answer_counts_once_and_only_in_the_browser_that_asked(bench):
    with client(bench) as browser, client(bench) as victim:
        first, second = (github_answer(browser, wanted=tab) for tab in ("/flows?a=b c", "//other.example"))
        assert problem_of(victim.get(first)) == "expired"

        # A stolen code, with the thief's own state, lacks the right verifier.
        own, stolen = httpx.URL(github_answer(victim)), httpx.URL(github_answer(browser))
        assert problem_of(victim.get(own.copy_set_param("code", stolen.params["code"]))) == "expired"
        assert problem_of(victim.get(first)) == "expired"
        assert problem_of(victim.get("/sign-in/callback?state=é&code=1")) == "expired"

        assert browser.get(first).headers["location"] == "/flows?a=b%20c"
        earlier = dict(browser.cookies)
        assert browser.get(second).headers["location"] == "/"
        assert problem_of(browser.get(second)) == "expired"
        assert browser.get("/sign-in?next=/tokens").headers["location"] == "/tokens"
    with client(bench, cookies=earlier) as replaced:
        assert replaced.get("/api/me").status_code == 401


@pytest.mark.parametrize("failing", [("POST", "access_token$"), ("GET", "/user/installations$")])
def test_a_sign_in_that_github_fails_is_explained(bench, failing):
    with client(bench) as browser:
        bench.hub.fail(*failing)
        assert "GitHub is not answering" in browser.get(github_answer(browser), follow_redirects=True).text
        assert browser.get("/api/me").status_code == 401


def test_a_token_opens_only_the_api_and_outlives_its_session(bench):
    with signed_in(bench, "grace") as browser, signed_in(bench, "reviewer") as other:
        token, session = token_made_in(browser), browser.cookies["flowkeeper_session"]
        revoke = re.search(r"/tokens/\w+/revoke", browser.get("/tokens").text)[0]
        assert other.post(revoke).status_code == 404
        assert me(bench, session).status_code == 401
        # A proxy in front may have a password of its own.
        assert browser.get("/api/me", auth=("proxy", "password")).json()["via"] == "session"
        browser.post("/sign-out")

    with client(bench, headers={"authorization": f"Bearer {token}"}) as script:
        assert script.get("/tokens").status_code == 303
        assert [script.post(path, data={"name": "More"}).status_code for path in ("/tokens", revoke)] == [
            401
        ] * 2
    with client(bench, cookies={"flowkeeper_session": token}) as browser:
        assert browser.get("/api/me").status_code == 401
    assert me(bench, token).status_code == 200
    assert redact(f"{token} {session}") == "[redacted] [redacted]"


def test_a_mistake_in_a_new_token_is_named_and_nothing_typed_is_lost(bench):
    with signed_in(bench, "linus") as browser:
        assert browser.post("/tokens", data={"name": " My \t laptop "}).status_code == 201
        for name, days, says in [
            ("my laptop", "90", "already have a token"),
            ("", "90", "a name of up to 60"),
            ("n" * (MAX_NAME + 1), "90", "a name of up to 60"),
            ("Forever", "9999", "Choose an expiry"),
        ]:
            page = browser.post("/tokens", data={"name": name, "days": days})
            assert page.is_client_error and says in page.text and f'value="{name}"' in page.text
        assert browser.get("/tokens").text.count("/revoke") == 1


def test_the_database_holds_no_secret_and_forgets_what_has_expired(bench):
    with signed_in(bench, "margaret") as browser:
        token, person = token_made_in(browser), bench.hub.user("margaret").id
        github = bench.hub.authorizations.tokens[-1]
        stored = str([bench.query(f"SELECT * FROM {table}") for table in ("people", "passes")])
        assert "margaret" in stored
        for secret in (token, browser.cookies["flowkeeper_session"], github.text, github.refresh):
            assert secret[4:] not in stored

        with bench.database.writing() as connection:
            connection.execute(update(passes).where(passes.c.person == person).values(expires_at=time.time()))
        assert (me(bench, token).status_code, browser.get("/api/me").status_code) == (401, 401)

    pruning.prune(bench.database, 30, 10**9)
    assert bench.query(f"SELECT id FROM people WHERE id = {person}") == []


def test_on_https_with_enterprise_server_and_postgresql(tmp_path):
    options = {"public_url": "https://flowkeeper.example", "allowed_owners": "team1"}
    with running_bench(tmp_path, enterprise=True, database="postgresql", **options) as bench:
        served, _unserved = bench.repo(), bench.repo()
        with client(bench) as browser:
            # As a proxy would, this carries cookies that httpx keeps off plain HTTP.
            def carry(answer):
                if cookie := answer.headers.get("set-cookie"):
                    assert re.fullmatch(
                        r"__Host-\w+=\w+; HttpOnly; Max-Age=\d+; Path=/; SameSite=lax; Secure", cookie
                    )
                    browser.headers["cookie"] = cookie.partition(";")[0]

            browser.event_hooks["response"] = [carry]
            browser.get(github_answer(browser))
            browser.headers["origin"] = options["public_url"]
            assert me(bench, token_made_in(browser)).json()["repositories"] == [served.full_name]

            browser.headers["cookie"] = browser.headers["cookie"].removeprefix("__Host-")
            assert browser.get("/api/me").status_code == 401
        assert bench.api.violations == []
