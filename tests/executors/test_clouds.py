import asyncio
import os
import socket
import time
from contextlib import contextmanager

import httpx
import pytest
from botocore.exceptions import ClientError, EndpointConnectionError
from google.auth.exceptions import TransportError

from flowkeeper.cli.checks.live.models import calls
from flowkeeper.engine.protocol import Route
from flowkeeper.executors.agent_config import agent_config_for
from flowkeeper.executors.builtin import client
from flowkeeper.executors.clouds import credentials
from flowkeeper.executors.gateway.addresses import base_url, through
from flowkeeper.executors.gateway.app import gateway_app
from flowkeeper.executors.gateway.clouds import as_server_sent
from flowkeeper.executors.models import secret_values, warm_up, why_unusable
from flowkeeper.playground.model import Failure, Reply, call
from flowkeeper.playground.server import serve_in_thread
from flowkeeper.sandbox.view import host_view
from flowkeeper.settings import Settings
from flowkeeper.text.secrets import redact
from tests.executors.test_gateway import Allowance
from tests.support import clouds
from tests.support.images import png

BEDROCK = "bedrock:eu.anthropic.claude-sonnet-4-5-20250929-v1:0"
CLAUDE, GEMINI, AZURE = "vertex:claude-sonnet-5-6", "vertex:gemini-3.8-flash", "azure:gpt-6.2-sol"
SEARCHES = {
    BEDROCK: "botocore.credentials.CredentialResolver.load_credentials",
    GEMINI: "google.auth.default",
    AZURE: "azure.identity.DefaultAzureCredential",
}


@pytest.fixture(scope="module")
def front(served):
    cloud = clouds.Clouds(served[0])
    with serve_in_thread(cloud.app) as url:
        yield cloud, url


@pytest.fixture(autouse=True)
def cloud(front, tmp_path_factory, monkeypatch):
    """An empty home and environment, with a dummy credential for each cloud. Only loopback can be dialled."""
    stand_in, url = front
    stand_in.tokens_given, stand_in.token_seconds, stand_in.gives_tokens = 0, 3600, True
    home = tmp_path_factory.mktemp("home")
    (home / "google.json").write_text(stand_in.service_account(url))
    for name in set(os.environ) - {"PATH", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in {
        "HOME": str(home),
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": url,
        "AWS_REGION": clouds.REGION,
        "AWS_ACCESS_KEY_ID": "DUMMY",
        "AWS_SECRET_ACCESS_KEY": clouds.AWS_SECRET,
        "AWS_SESSION_TOKEN": clouds.AWS_TOKEN,
        "NO_GCE_CHECK": "true",
        "GOOGLE_VERTEX_BASE_URL": url,
        "GOOGLE_CLOUD_PROJECT": clouds.PROJECT,
        "GOOGLE_CLOUD_LOCATION": clouds.LOCATION,
        "GOOGLE_APPLICATION_CREDENTIALS": str(home / "google.json"),
        "AZURE_TOKEN_CREDENTIALS": "ManagedIdentityCredential",
        "AZURE_OPENAI_ENDPOINT": url,
        "IDENTITY_ENDPOINT": f"{url}/identity",
        "IDENTITY_HEADER": clouds.AZURE_IDENTITY,
    }.items():
        monkeypatch.setenv(name, value)
    resolve, elsewhere = socket.getaddrinfo, []

    def only_loopback(host, *rest, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            elsewhere.append(host)
            raise socket.gaierror(f"The test doesn't allow {host}.")
        return resolve(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.setattr(client, "RETRY_SECONDS", (0,))
    monkeypatch.setattr(client, "HASTY_RETRY_SECONDS", (0,))
    for kept in (credentials._aws_session, credentials._google_default, credentials._azure_tokens):
        kept.cache_clear()
    yield stand_in
    assert elsewhere == []


def play(bench, models, *answers, **spec):
    bench.settings = Settings(model=models)
    return bench.play(*answers, **spec)


@contextmanager
def by_gateway(model):
    [route] = agent_config_for(Settings(model=model), "balanced").routes
    grant = Allowance(route)
    with serve_in_thread(gateway_app({"stage-token": grant}.get)) as url:
        yield grant, {"routes": [through(route, url, "stage-token")]}


@pytest.mark.parametrize("model", [BEDROCK, CLAUDE, GEMINI, AZURE])
def test_a_cloud_does_a_stage_with_images_a_cache_and_a_price_here_and_by_the_gateway(bench, cloud, model):
    picture = bench.put("page.png", png(3, 2)).read_bytes()
    answers = Reply("Looking.", [call("read", path="page.png")]), call("run", command="env"), "Done."

    result = play(bench, model, *answers)

    assert (result.problem, result.artifact, result.model) == (None, "Done.", model)
    last = bench.model.requests[-1]
    assert last.streamed and last.images == [picture]
    assert "PATH=" in last.results[-1].text and "dummy" not in last.results[-1].text + result.transcript
    assert result.usage.calls == 3 and result.usage.cached_tokens > result.usage.input_tokens / 3
    assert result.usage.cost > 0 and not result.usage.unpriced

    with by_gateway(model) as (grant, extras):
        remote = play(bench, model, *answers, extras=extras)

    assert (remote.problem, remote.artifact) == (None, "Done.")
    assert bench.model.requests[-1].images == [picture]
    billed = [(each.input, each.cached, each.output) for each in bench.model.billed[-3:]]
    assert [(each.input_tokens, each.cached_tokens, each.output_tokens) for each in grant.recorded] == billed
    assert all(each.cost > 0 and not each.unpriced for each in grant.recorded)
    assert cloud.tokens_given == model.startswith("vertex:")


@pytest.mark.parametrize(
    ("model", "variable"), [(BEDROCK, "AWS_BEARER_TOKEN_BEDROCK"), (AZURE, "AZURE_OPENAI_API_KEY")]
)
def test_a_key_needs_no_search_and_a_wrong_one_gives_way_to_a_spare(bench, monkeypatch, model, variable):
    monkeypatch.setattr(SEARCHES[model], None)
    monkeypatch.setenv(variable, "dummy-wrong-key")
    monkeypatch.setenv("SPARE", clouds.KEY)

    refused = play(bench, model, "Done.")

    assert f"refused the credential for `{model}`. Check that it is current ({variable})" in str(
        refused.problem.message
    )
    assert "dummy" not in refused.model_dump_json()
    assert play(bench, f"{model}, {model} key=SPARE", "Done.").artifact == "Done."
    with by_gateway(f"{model} key=SPARE") as (_, extras):
        assert play(bench, model, "Done.", extras=extras).artifact == "Done."


def test_each_cloud_that_turns_a_credential_down_is_named_and_no_secret_is(bench, cloud, monkeypatch, caplog):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy-wrong")
    monkeypatch.setenv("IDENTITY_HEADER", "dummy-wrong")
    cloud.gives_tokens = False

    result = play(bench, f"{BEDROCK}, {CLAUDE}, {AZURE}", "Done.")

    assert (result.problem.cause, result.usage.calls) == ("model", 0)
    assert "AWS refused the credential" in result.problem.message
    assert f"Google Cloud gave no credential for `{CLAUDE}` (invalid_grant)" in result.problem.message
    assert "Azure gave no credential" in result.problem.message
    assert "dummy" not in result.model_dump_json() + caplog.text


@pytest.mark.parametrize(
    ("model", "remedy"),
    [(BEDROCK, "AWS_PROFILE"), (GEMINI, "GOOGLE_APPLICATION_CREDENTIALS"), (AZURE, "AZURE_OPENAI_API_KEY")],
)
def test_only_a_call_looks_for_a_credential_and_none_gets_a_remedy(bench, monkeypatch, model, remedy):
    searches = []

    def find_nothing(*_, **__):
        searches.append(model)
        raise LookupError("dummy-text-of-a-file")

    monkeypatch.setattr(SEARCHES[model], find_nothing)
    warm_up(Settings(model=model))
    assert why_unusable(Settings(model=model)) is None
    assert searches == []

    finding, _ = calls(Settings(model=model))
    with by_gateway(model) as (grant, extras):
        remote = play(bench, model, "Done.", extras=extras)

    for said in (repr(finding), remote.problem.message):
        assert "gave no credential" in said and remedy in said and "dummy" not in said
    assert grant.recorded == []
    assert play(bench, f"{model}, openai:gpt-6.2-sol", "Done.").model == "openai:gpt-6.2-sol"


@pytest.mark.parametrize("model", [CLAUDE, GEMINI])
def test_a_token_that_cannot_be_renewed_stops_the_stage_with_the_remedy(bench, cloud, model):
    def script(request):
        cloud.gives_tokens = request.turn == 0
        return call("run", command="true")

    cloud.token_seconds, bench.settings = 1, Settings(model=model)
    result = bench.run(script)

    assert result.usage.calls == 2
    assert "Google Cloud refused the credential" in result.problem.message


@pytest.mark.parametrize("model", [CLAUDE, GEMINI])
def test_an_outage_of_the_token_service_is_waited_out(bench, cloud, monkeypatch, model):
    def unreached(*_, **__):
        raise TransportError("Connection refused")

    def script(_):
        monkeypatch.setattr("google.auth.transport.requests.Request.__call__", unreached)
        return call("run", command="true")

    cloud.token_seconds, bench.settings = 1, Settings(model=model)
    midway, at_first = bench.run(script), bench.run(script)
    with by_gateway(model) as (_, extras):
        remote = bench.run(script, extras=extras)

    assert [each.problem.cause for each in (midway, at_first, remote)] == ["model-busy"] * 3
    assert midway.usage.calls and "signs in to Google Cloud" in at_first.problem.message


def test_only_an_outage_at_aws_is_worth_waiting_for():
    answers = [
        ClientError({"ResponseMetadata": {"HTTPStatusCode": code}}, "AssumeRole") for code in (403, 503)
    ]
    errors = [*answers, EndpointConnectionError(endpoint_url="sts")]
    assert list(map(credentials.is_outage, errors)) == [False, True, True]


@pytest.mark.parametrize(
    ("model", "failure", "cause", "words"),
    [
        (BEDROCK, Failure(400, "The provided model identifier is invalid."), "model", "in eu-west-1"),
        (
            BEDROCK,
            Failure(400, "Use with on-demand throughput isn't supported."),
            "model",
            "`global.`",
        ),
        (BEDROCK, Failure(400, "No tools here."), "model", "It says: No tools here."),
        (BEDROCK, Failure(429, "Too many requests"), "model-busy", "rate-limiting"),
        (GEMINI, Failure(404, "Publisher Model not found"), "model", "for our-project in europe-west1"),
        (CLAUDE, Failure(403, "Permission denied"), "model", "roles/aiplatform.user"),
        (AZURE, Failure(404, "The API deployment does not exist."), "model", "Azure has no deployment"),
    ],
)
def test_a_clouds_failure_names_the_remedy(bench, model, failure, cause, words):
    bench.settings = Settings(model=model)
    problem = bench.run(lambda _: failure).problem

    assert problem.cause == cause and words in problem.message
    assert len(bench.model.requests) == (2 if cause == "model-busy" else 1)


def test_a_conversation_moves_from_cloud_to_cloud_within_its_budget(bench):
    def script(request):
        is_its_turn = request.turn == ["anthropic", "gemini", "responses"].index(request.protocol)
        return call("run", command="true") if is_its_turn else Failure(503, "Down")

    bench.settings = Settings(model=f"{BEDROCK}, {GEMINI}, {AZURE}")
    result = bench.run(script, max_calls=3)

    assert (result.model, result.usage.calls) == (bench.settings.model, 3)
    assert result.problem.cause == "calls"


def test_a_slow_call_to_bedrock_is_abandoned_in_time(bench):
    began = time.monotonic()
    result = play(bench, BEDROCK, Reply("Done.", delay=2.5), seconds=1)

    assert result.problem and time.monotonic() - began < 2.4


@pytest.mark.parametrize(
    ("status", "words"), [(403, "Check GOOGLE_APPLICATION_CREDENTIALS"), (404, "our-project in europe-west1")]
)
def test_a_runner_elsewhere_gives_the_clouds_remedy_and_not_the_makers(bench, status, words):
    with by_gateway(CLAUDE) as (_, extras):
        problem = bench.run(lambda _: Failure(status, "No."), extras=extras).problem

    assert words in problem.message and "ANTHROPIC" not in problem.message


def test_a_file_of_credentials_is_hidden_in_a_folder_that_the_sandbox_shows(tmp_path, monkeypatch):
    shown = tmp_path / "tools"
    shown.mkdir()
    (shown / "account.json").write_text("dummy-secret")
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(shown / "account.json"))

    view = host_view(Settings(sandbox_paths=str(shown)))

    assert shown in view.shown and shown / "account.json" in view.hidden


def test_the_gateway_reads_an_error_within_bedrocks_stream_and_refuses_a_damaged_frame():
    async def converted(content):
        async def in_halves():
            yield content[:20]
            yield content[20:]

        return b"".join([each async for each in as_server_sent(in_halves())])

    throttled = clouds.frame("throttlingException", {"message": "Slow down"}, "exception")

    assert b'{"type": "rate_limit_error", "message": "Slow down"}' in asyncio.run(converted(throttled))
    with pytest.raises(httpx.DecodingError):
        asyncio.run(converted(throttled.replace(b"Slow", b"Fast")))


def test_the_gateway_turns_down_bedrocks_other_models_unpaid(bench):
    with by_gateway("bedrock:eu.amazon.nova-pro-v1:0") as (grant, extras):
        result = play(bench, BEDROCK, "Done.", extras=extras)

    assert "can use only Claude" in result.problem.message
    assert grant.recorded == bench.model.requests == []


@pytest.mark.parametrize(
    ("settings", "environment", "words"),
    [
        ({"model": BEDROCK}, {"AWS_REGION": ""}, "needs AWS_REGION"),
        ({"model": BEDROCK}, {"AWS_REGION": "example.test/"}, "needs AWS_REGION"),
        ({"model": GEMINI}, {"GOOGLE_CLOUD_PROJECT": "My Project"}, "needs GOOGLE_CLOUD_PROJECT"),
        ({"model": GEMINI}, {"GOOGLE_CLOUD_LOCATION": "West Europe"}, "needs GOOGLE_CLOUD_LOCATION"),
        ({"model": f"{GEMINI} key=KEY"}, {}, "takes no `key=`"),
        ({"model": AZURE}, {"AZURE_OPENAI_ENDPOINT": ""}, "needs AZURE_OPENAI_ENDPOINT"),
        ({"model": f"{AZURE} url=https://other.test"}, {}, "name its key"),
        ({"model": BEDROCK, "executor": "claude"}, {"ANTHROPIC_API_KEY": "dummy"}, "`executor: builtin`"),
    ],
)
def test_a_mistake_in_the_settings_is_found_before_any_call(monkeypatch, settings, environment, words):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert words in why_unusable(Settings(**settings))


def test_a_clouds_variables_alone_choose_no_model(monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", clouds.KEY)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", clouds.KEY)
    assert "No model is configured" in why_unusable(Settings())


@pytest.mark.parametrize("path", ["", "/", "/openai/v1/", "/openai/deployments/x/responses?api-version=1"])
def test_any_address_that_azures_portal_shows_will_do(path):
    route = Route(model=AZURE, url=f"https://openai.openai.azure.com{path}")
    assert base_url(route) == "https://openai.openai.azure.com/openai/v1"


def test_the_clouds_secrets_are_redacted():
    text = f"{clouds.AWS_SECRET} {clouds.AWS_TOKEN} {clouds.AZURE_IDENTITY} ya29.c.{'aB3' * 20}"
    assert redact(text, secret_values(Settings(models={"fast": BEDROCK}))).split() == ["[redacted]"] * 4


def test_a_password_that_is_set_for_another_reason_refuses_no_change(monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "minioadmin")
    assert secret_values(Settings(model="ollama:qwen")) == []
