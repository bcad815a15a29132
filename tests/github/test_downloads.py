"""What is fetched from GitHub with httpx: an issuer's keys, and a job's log. respx plays GitHub."""

from types import SimpleNamespace

import httpx
import pytest

from flowkeeper.github import actions
from flowkeeper.github.client import Unavailable
from flowkeeper.github.oidc import Verifier
from flowkeeper.settings import Settings

SETTINGS = {"github_url": "https://github.test"}
DISCOVERY = "https://github.test/_services/token/.well-known/openid-configuration"
LOG = "https://github.test/api/v3/repos/acme/shop/actions/jobs/7/logs"


@pytest.mark.parametrize(
    "answer",
    [
        httpx.ConnectError,
        httpx.Response(503),
        httpx.Response(200, html="Sign in"),
        httpx.Response(200, json={}),
    ],
)
def test_keys_that_cannot_be_found_are_an_outage_and_are_asked_for_again(respx_mock, answer):
    discovery = respx_mock.get(DISCOVERY).mock(side_effect=[answer] * 2)
    verifier = Verifier(Settings(**SETTINGS))

    for _ in range(2):
        with pytest.raises(Unavailable, match="could not be fetched"):
            verifier.verify("a.b.c")
    assert discovery.call_count == 2


def read_log():
    app, grant = SimpleNamespace(settings=Settings(**SETTINGS)), SimpleNamespace(token="secret")
    return actions.Actions(SimpleNamespace(app=app, grant=lambda: grant, name="acme/shop")).log(7)


def test_a_log_keeps_its_end_and_its_store_gets_no_token(respx_mock):
    most = actions.LOG_CHUNK_BYTES * actions.LOG_CHUNKS_KEPT
    api = respx_mock.get(LOG).respond(302, headers={"location": "https://store.test/log"})
    store = respx_mock.get("https://store.test/log").respond(content=b"x" * 2 * most + b"Failed.")

    log = read_log()

    assert log.endswith("Failed.") and len(log) <= most
    assert ["authorization" in each.calls.last.request.headers for each in (api, store)] == [True, False]


def test_an_expired_log_is_said_to_be_missing_but_an_outage_is_raised(respx_mock):
    respx_mock.get(LOG).side_effect = [httpx.Response(410), httpx.Response(502), httpx.ReadTimeout]

    assert read_log() == "The job's log could not be read: GitHub answered 410."
    for says in ("answered 502", "could not be downloaded"):
        with pytest.raises(Unavailable, match=says):
            read_log()
