import hashlib
import hmac
import json
import socket
from urllib.parse import urlencode

import httpx
import pytest
from starlette.applications import Starlette
from starlette.routing import Route

from flowkeeper.intake.webhook import MAX_BODY_BYTES, Webhook
from flowkeeper.playground.server import serve_in_thread

COMMAND = {
    "action": "created",
    "repository": {"id": 1, "full_name": "example/shop", "default_branch": "main"},
    "installation": {"id": 2},
    "sender": {"login": "maintainer", "type": "User"},
    "issue": {"number": 3, "title": "A bug", "body": None, "user": None},
    "comment": {"id": 4, "body": "/flow bugfix", "created_at": "2030-01-01T00:00:00Z"},
}
BODY = json.dumps(COMMAND).encode()
FOLLOWED = "a" * 40


class Inbox:
    secret = b"It's a Secret to Everybody"
    webhook_secrets = secret, b"the next secret"
    own_login = "flowkeeper[bot]"

    def __init__(self):
        self.stored = []

    def followed(self, commits):
        return {FOLLOWED} & commits

    def store(self, *deliveries):
        self.stored += deliveries

    hear = store

    def post(self, body, event="issue_comment", path="/webhook", **headers):
        signature = "sha256=" + hmac.new(self.secret, body, hashlib.sha256).hexdigest()
        headers = {"x-github-event": event, "x-hub-signature-256": headers.get("signature", signature)}
        return self.client.post(
            path, content=body, headers={name: each for name, each in headers.items() if each}
        )


@pytest.fixture(scope="module")
def served():
    inbox = Inbox()

    app = Starlette(routes=[Route("/webhook", Webhook(inbox)), Route("/no-app", Webhook(None))])
    with serve_in_thread(app) as url, httpx.Client(base_url=url, trust_env=False) as inbox.client:
        yield inbox


@pytest.fixture
def inbox(served):
    served.stored.clear()
    return served


@pytest.mark.parametrize(
    "body",
    [BODY, BODY.replace(b"/flow", rb"\/\u0046LOW"), urlencode({"payload": BODY}).encode()],
    ids=["json", "escaped", "form"],
)
def test_a_signed_command_is_stored_before_the_answer(inbox, body):
    assert inbox.post(body).status_code == 202
    assert [delivery.payload.number for delivery in inbox.stored] == [3]


@pytest.mark.parametrize(("commit", "status"), [(FOLLOWED, 202), ("b" * 40, 200)])
def test_a_result_of_ci_is_stored_only_for_a_commit_that_a_run_follows(inbox, commit, status):
    about = {name: COMMAND[name] for name in ("repository", "installation", "sender")}
    check = {"id": 5, "name": "tests", "head_sha": commit, "status": "completed", "conclusion": "failure"}
    results = {
        "status": {"id": 5, "sha": commit} | about,
        "check_run": {"action": "completed", "check_run": check} | about,
    }

    for event, payload in results.items():
        assert inbox.post(json.dumps(payload).encode(), event).status_code == status


def test_the_next_secret_is_accepted_too_and_no_other(inbox):
    def signed_with(secret):
        return inbox.post(BODY, signature="sha256=" + hmac.new(secret, BODY, hashlib.sha256).hexdigest())

    assert [signed_with(each).status_code for each in (b"the next secret", b"", b"other")] == [202, 401, 401]


def test_githubs_own_test_vector_passes(inbox):
    signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"

    assert inbox.post(b"Hello, World!", "ping", signature=signature).status_code == 200


@pytest.mark.parametrize(
    "signature", [None, "sha256=", "sha256=" + "0" * 64, "sha1=abc", "sha256=é".encode()]
)
def test_a_wrong_signature_gets_401(inbox, signature):
    assert (inbox.post(BODY, signature=signature).status_code, inbox.stored) == (401, [])


def test_nothing_is_accepted_without_a_secret(inbox):
    assert inbox.post(BODY, path="/no-app").status_code == 401


@pytest.mark.parametrize("body", [b"", b"{", b"\xff\xfe", b"[" * 100_000, b"payload=%7B"])
def test_malformed_json_is_refused(inbox, body):
    assert inbox.post(body).status_code == 400


@pytest.mark.parametrize("body", [b"null", b"[]", b"7", b"{}", json.dumps(COMMAND | {"issue": 5}).encode()])
def test_json_of_another_shape_is_ignored(inbox, body):
    assert (inbox.post(body).status_code, inbox.stored) == (200, [])


def test_a_webhook_cannot_carry_an_order(inbox):
    body = json.dumps(COMMAND | {"order": {"kind": "fire", "schedule": "nightly"}}).encode()
    assert (inbox.post(body).status_code, inbox.stored) == (200, [])


@pytest.mark.parametrize("event", ["sponsorship", "", "pull_request"])
def test_an_unknown_event_is_ignored(inbox, event):
    assert (inbox.post(BODY, event).status_code, inbox.stored) == (200, [])


@pytest.mark.parametrize("framing", ["length", "chunks"])
def test_an_oversized_body_is_refused_before_its_end(inbox, framing):
    head = b"POST /webhook HTTP/1.1\r\nHost: localhost\r\n"
    with socket.create_connection(("127.0.0.1", inbox.client.base_url.port), timeout=30) as connection:
        if framing == "length":
            connection.sendall(head + b"Content-Length: %d\r\n\r\n" % (MAX_BODY_BYTES + 1))
        else:
            connection.sendall(head + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n" % (MAX_BODY_BYTES * 9))
            connection.sendall(b"x" * (MAX_BODY_BYTES + 1))

        assert connection.recv(12) == b"HTTP/1.1 413"
