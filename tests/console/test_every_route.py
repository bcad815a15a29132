"""Walks every route of the console as people who must get nothing of a run's repository, and as its owner.

A new route is covered by itself. A new required parameter needs a value in `private` or `QUERY`.
"""

import re
from contextlib import ExitStack
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
from fastapi.routing import iter_route_contexts

from flowkeeper.console.app import console_app
from flowkeeper.settings import Settings
from tests.support.signing_in import client, personal_token, signed_in, token_made_in

pytestmark = pytest.mark.fast

ROUTES = sorted(
    (method, route.path_format)
    for route in iter_route_contexts(console_app(SimpleNamespace(settings=Settings())).routes)
    # The static files are the only route without methods.
    if route.path != "/static"
    for method in route.methods
)
PUBLIC = {"/sign-in", "/sign-in/start", "/sign-in/callback", "/sign-out", "/preferences"}
# Who may open it depends on the repository: see test_artifact_links.py.
PUBLIC.add("/artifacts/{run_id}/{key}/{name}")
GUARDED = [(method, path) for method, path in ROUTES if path not in PUBLIC]
# What says whose thing is meant, and what stands for a thing that doesn't exist.
IMAGINARY = {"run_id": "0" * 12, "owner": "nobody", "order_id": "0" * 24, "token_id": "0" * 16}
# What some pages need to show anything. The others ignore it.
QUERY = {"to": "json", "kind": "flow", "called": "another"}
FLOW_FILE = {"file": "flows/bugfix.yml"}
SCHEDULE = "schedules:\n  nightly: {cron: '0 3 1 7 *', flow: bugfix, title: Sweep the aviary, task: Sweep.}\n"
CHANGES = """
    SELECT (SELECT sum(version) FROM runs), (SELECT count(*) FROM inbox), (SELECT count(*) FROM audit),
           (SELECT count(*) FROM passes WHERE kind = 'token')
"""


@dataclass
class Answer:
    status: int
    # Headers too, since a file's name or a redirect could tell as much.
    text: str

    @property
    def wants_sign_in(self):
        is_api = "www-authenticate" in self.text
        return self.status in (303, 401) and (is_api or "/sign-in?next=" in self.text)


def ask(visitor, method, template, values, *, filtered=True, **headers):
    path = template.format(**values)
    fields = {"repository": "{owner}/{name}".format(**values)} if filtered else {}
    query = QUERY | fields | (FLOW_FILE if "flows/" in path else {})
    body = {} if method == "GET" else {"json" if path.startswith("/api/") else "data": fields}
    reply = visitor.request(method, path, params=query, headers=headers, **body)
    # A page may repeat the address that was asked for, as the way back to it.
    text = re.sub(
        r'name="back" value="[^"]*"|(?<=/sign-in\?next=)[^\'"]*', "", f"{reply.headers}\n{reply.text}"
    )
    return Answer(reply.status_code, text)


@pytest.fixture(scope="module")
def private(bench):
    """A run at its first gate. Its repository is public, which gives nobody the console."""
    repo = bench.repo(config=SCHEDULE)
    repo.agents.plan("analyze", say="The quetzal drops the first price.")
    repo.open_issue("Pangolin totals are wrong", "Seen by the axolotl.", by="maintainer").comment(
        "/flow bugfix"
    )
    with signed_in(bench) as owner:
        [run] = owner.get("/api/runs", params={"repository": repo.full_name}).json()["runs"]
        order = owner.post(
            f"/api/runs/{run['id']}/commands", json={"command": "note", "text": "Mind the okapi."}
        )
        bench.settle()
        token_made_in(owner)
        [(cost,)] = bench.query(f"SELECT cost FROM runs WHERE id = '{run['id']}'")
        values = {
            "run_id": run["id"],
            "owner": repo.owner.login,
            "name": repo.name,
            "job": owner.get(f"/api/runs/{run['id']}/artifacts").json()[0]["job"],
            "order_id": order.json()["id"],
            "token_id": re.search(r"/tokens/(\w+)/revoke", owner.get("/tokens").text)[1],
            "schedule": "nightly",
        }
        markers = [
            "Pangolin",
            "axolotl",
            "quetzal",
            "okapi",
            "aviary",
            repo.full_name,
            run["id"],
            str(cost)[:6],
        ]
        yield SimpleNamespace(repo=repo, owner=owner, values=values, markers=markers)
    bench.settle()


@pytest.fixture
def state(bench, private):
    def read():
        bench.settle()
        writes = [each for each in bench.hub.requests if each.method != "GET" and "/repos/" in each.path]
        return bench.query(CHANGES), bench.query("SELECT * FROM repositories ORDER BY id"), len(writes)

    return read


@pytest.fixture(scope="module")
def outsiders(bench, private):
    bench.repo().roles["neighbour"] = "admin"
    token = {"authorization": f"Bearer {personal_token(bench, 'neighbour')}"}
    clients = {
        "stranger": client(bench),
        "guesser": client(bench, headers={"authorization": f"Bearer fkp_{'a' * 64}"}),
        "neighbour": signed_in(bench, "neighbour"),
        "neighbour's token": client(bench, headers=token),
        "reader": signed_in(bench, "triager"),
    }
    with ExitStack() as stack:
        yield {who: stack.enter_context(each) for who, each in clients.items()}


def leaks(answer, private):
    return [marker for marker in private.markers if marker in answer.text]


def test_the_owner_reaches_every_page_and_sees_every_marker(private, state):
    before, pages = state(), [path for method, path in GUARDED if method == "GET"]
    answers = {path: ask(private.owner, "GET", path, private.values) for path in pages}

    assert [path for path, each in answers.items() if each.status >= 400 or each.wants_sign_in] == []
    assert {marker for each in answers.values() for marker in leaks(each, private)} == set(private.markers)
    assert state() == before


@pytest.mark.parametrize("who", ["stranger", "guesser"])
def test_a_stranger_is_asked_to_sign_in(private, outsiders, state, who):
    before = state()
    for method, path in GUARDED:
        answer = ask(outsiders[who], method, path, private.values)
        assert answer.wants_sign_in and not leaks(answer, private), (method, path, answer)
    assert state() == before


@pytest.mark.parametrize("who", ["neighbour", "neighbour's token", "reader"])
def test_to_anyone_else_the_run_and_its_repository_do_not_exist(private, outsiders, state, who):
    before, faults = state(), []
    for method, path in GUARDED:
        named = any(f"{{{name}}}" in path for name in IMAGINARY)
        for filtered in (True,) if named else (True, False):
            answer = ask(outsiders[who], method, path, private.values, filtered=filtered)
            if who.endswith("token") and not path.startswith("/api/"):
                is_right = answer.wants_sign_in
            elif named:
                is_right = answer.status == 404
            else:
                # Whether the route takes a repository at all shows in what it says of one that doesn't exist.
                expected = ask(private.owner, method, path, private.values | IMAGINARY, filtered=filtered)
                is_right = answer.status == expected.status < 500
            if not is_right or leaks(answer, private):
                faults.append((method, path, answer.status, leaks(answer, private)))

    assert faults == []
    assert state() == before


def test_a_form_on_another_site_does_nothing_in_the_owners_name(private, state):
    before, elsewhere = state(), {"origin": "https://elsewhere.example", "sec-fetch-site": "cross-site"}
    for method, path in ROUTES:
        if method != "GET":
            answer = ask(private.owner, method, path, private.values, **elsewhere)
            assert (answer.status, leaks(answer, private)) == (403, []), (method, path)
    assert (
        "access-control-allow" not in ask(private.owner, "GET", "/api/runs", private.values, **elsewhere).text
    )
    assert state() == before


def test_the_owners_own_forms_get_past_those_refusals(private):
    """Last, since some take effect. The others lack a field, and a claim needs an external stage."""
    for method, path in GUARDED:
        if method != "GET":
            answer = ask(private.owner, method, path, private.values)
            assert answer.status in (200, 202, 303, 409, 422) or path.endswith("/claim"), (path, answer)
            assert not answer.wants_sign_in
