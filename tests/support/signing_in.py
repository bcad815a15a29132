"""People at the console, by way of the playground's sign-in. Call these once the repositories are made."""

import re
import secrets
import ssl

import httpx

from flowkeeper.store import sessions

# Nothing here is https, and loading the system's certificates for each client is slow.
NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def client(bench, **options):
    """It follows no redirect."""
    url = bench.service.url
    return httpx.Client(base_url=url, trust_env=False, timeout=60, verify=NO_CERTIFICATES, **options)


def github_answer(browser, login="maintainer", wanted="/", **form):
    """Goes as far as GitHub's answer, and gives the path that it sends the browser back to."""
    at_github = browser.get("/sign-in/start", params={"next": wanted}).headers["location"]
    back = browser.post(at_github, data={"login": login, **form}).headers["location"]
    return httpx.URL(back).raw_path.decode()


def _session(bench, login):
    with client(bench) as browser:
        arrival = browser.get(github_answer(browser, login))
    assert arrival.headers["location"] == "/", arrival.headers["location"]
    return dict(arrival.cookies)


def signed_in(bench, login="maintainer"):
    """An HTTP client that is that person's browser."""
    return client(bench, cookies=_session(bench, login), headers={"origin": bench.service.url})


def token_made_in(browser):
    page = browser.post("/tokens", data={"name": f"Test {secrets.token_hex(4)}"})
    return re.search(r'id="new-token">(\w+)<', page.text)[1]


def personal_token(bench, login="maintainer"):
    with signed_in(bench, login) as browser:
        return token_made_in(browser)


def sign_in_page(bench, page, login="maintainer"):
    """Signs a Playwright page in, and leaves it where it is."""
    [(name, value)] = _session(bench, login).items()
    page.context.add_cookies([{"name": name, "value": value, "url": bench.service.url}])


def let_time_pass(bench, login, seconds=sessions.TRUST_SECONDS):
    """As far as the checks of that person's access can tell."""
    person_id = bench.hub.user(login).id
    with bench.database.writing() as connection, sessions.editing(connection, person_id) as person:
        for sign_in in person.sign_ins.values():
            sign_in.checked_at -= seconds
            sign_in.next_check -= seconds
