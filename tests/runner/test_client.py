"""The runner's client, and a dispatched job's first steps, against a server that respx plays."""

import httpx
import pytest

from flowkeeper.action.dispatched import work
from flowkeeper.runner.client import Abandoned, HeartbeatThread, RunnerClient
from flowkeeper.settings import Settings

SERVER = "https://bot.test"
IN_ACTIONS = {
    "ACTIONS_ID_TOKEN_REQUEST_URL": "https://actions.test/token?api-version=2",
    "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "the-jobs-own",
}


@pytest.fixture
def client():
    with httpx.Client(base_url=SERVER) as http:
        yield RunnerClient(http, "token", pauses=[0, 0])


def test_a_restart_of_the_server_is_waited_out(respx_mock, client):
    answers = [httpx.ConnectError, httpx.Response(502), httpx.Response(200, text="The job.")]
    route = respx_mock.post(f"{SERVER}/runner/next").mock(side_effect=answers)

    assert client.post("next").text == "The job."
    assert [call.request.headers["authorization"] for call in route.calls] == ["Bearer token"] * 3


@pytest.mark.parametrize(
    ("answer", "retries", "tries", "says"),
    [
        (httpx.Response(403, text="Not your job."), True, 1, "answered 403: Not your job."),
        (httpx.Response(503), True, 3, "answered 503"),
        (httpx.ReadTimeout, True, 3, "bot.test could not be reached"),
        (httpx.ReadTimeout, False, 1, "bot.test could not be reached"),
    ],
)
def test_a_refusal_is_final_and_an_outage_has_an_end(respx_mock, client, answer, retries, tries, says):
    route = respx_mock.post(f"{SERVER}/runner/report").mock(side_effect=[answer] * 9)

    with pytest.raises(Abandoned, match=says):
        client.post("report", retries=retries)
    assert route.call_count == tries


def test_a_job_that_the_server_has_dropped_is_cancelled(respx_mock, client):
    respx_mock.post(f"{SERVER}/runner/heartbeat").respond(410)

    assert HeartbeatThread(client, "fix.1.1").beat(retries=False).cancel


def test_a_dispatched_job_claims_with_a_token_for_that_server_alone(respx_mock, tmp_path, capsys):
    asked = {"api-version": "2", "audience": SERVER}
    respx_mock.get("https://actions.test/token", params__eq=asked).respond(json={"value": "identity"})
    claim = respx_mock.post(f"{SERVER}/runner/claim").respond(410)

    work(f"{SERVER}/", "0" * 32, "for-github", Settings(data_dir=tmp_path), IN_ACTIONS)

    assert claim.calls.last.request.headers["authorization"] == "Bearer identity"
    assert "no longer needs this job" in capsys.readouterr().out


@pytest.mark.parametrize("answer", [httpx.Response(503), httpx.ConnectError])
def test_a_job_that_gets_no_token_says_so(respx_mock, tmp_path, answer):
    respx_mock.get(host="actions.test").mock(side_effect=[answer])

    with pytest.raises(Abandoned, match="gave the job no OIDC token"):
        work(SERVER, "0" * 32, "for-github", Settings(data_dir=tmp_path), IN_ACTIONS)
