"""People at the console. Call these after the test's repositories have been made."""

import httpx

from flowkeeper.console.signing_in.identifying import COOKIE
from flowkeeper.store import passes


def _issue(bench, login, kind):
    writable = {
        repo.id: (repo.full_name, installation.id)
        for installation in bench.hub.installations
        for repo in installation.repos
        if repo.roles.get(login) in ("write", "maintain", "admin")
    }
    person = passes.Person(id=bench.hub.user(login).id, login=login, writable=writable)
    with bench.database.writing() as connection:
        passes.save_person(connection, person)
        return passes.issue(connection, person.id, kind, 3600)


def signed_in(bench, login="maintainer"):
    """An HTTP client that is that person's browser. It follows no redirect."""
    url, cookies = bench.service.url, {COOKIE: _issue(bench, login, "session")}
    return httpx.Client(base_url=url, cookies=cookies, headers={"origin": url}, trust_env=False, timeout=60)


def personal_token(bench, login="maintainer"):
    return _issue(bench, login, "token")


def sign_in_page(bench, page, login="maintainer"):
    """Signs a Playwright page in."""
    cookie = {"name": COOKIE, "value": _issue(bench, login, "session"), "url": bench.service.url}
    page.context.add_cookies([cookie])
