"""What is fetched from GitHub with httpx: an issuer's keys, and a job's log. respx plays GitHub."""

import httpx
import pytest

from flowkeeper.github import actions
from flowkeeper.github.client import Throttled, Unavailable
from flowkeeper.github.oidc import Verifier
from flowkeeper.settings import Settings

SETTINGS = {"github_url": "https://github.test"}
DISCOVERY = "https://github.test/_services/token/.well-known/openid-configuration"
LOG = "https://store.test/log"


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


def read_log(site):
    site.stage.hub.fail("GET", "/logs$", 302, headers={"Location": LOG})
    return actions.Actions(site.process()).log(7)


def test_a_log_keeps_its_end_and_its_store_gets_no_token(site, respx_mock):
    most = actions.LOG_CHUNK_BYTES * actions.LOG_CHUNKS_KEPT
    store = respx_mock.get(LOG).respond(content=b"x" * 2 * most + b"Failed.")

    log = read_log(site)

    assert log.endswith("Failed.") and len(log) <= most
    assert "authorization" not in store.calls.last.request.headers


def test_a_log_that_is_gone_is_empty_but_an_outage_or_a_limit_is_raised(site, respx_mock):
    respx_mock.get(LOG).side_effect = [*map(httpx.Response, (404, 429, 502)), httpx.ReadTimeout]
    site.stage.hub.fail("GET", "/logs$", 410)

    assert actions.Actions(site.process()).log(7) == read_log(site) == ""
    for _ in range(3):
        with pytest.raises(Unavailable, match="could not be downloaded"):
            read_log(site)
    site.stage.hub.fail("GET", "/logs$", 403, message="API rate limit exceeded")
    with pytest.raises(Throttled):
        read_log(site)
