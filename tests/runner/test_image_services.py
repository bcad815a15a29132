"""Services that are images, from a real registry. In most, BusyBox's web server stands for a database."""

from functools import partial
from itertools import chain, repeat
from unittest.mock import Mock

import pytest

from flowkeeper.definitions.config_file import read_config
from flowkeeper.definitions.document import parse_document
from flowkeeper.engine.projects import commands_for
from flowkeeper.engine.toolchain import Image
from flowkeeper.runner.images.services import ImageServices
from flowkeeper.runs.service_images import with_service_images
from flowkeeper.sandbox import probe
from flowkeeper.toolchains.detect import detect
from tests.support.container_images import busybox, link
from tests.support.database_images import postgres_image, redis_image

SETTINGS = {"private_hosts": "127.0.0.1"}
# As the official images do, it changes owners only as root, and fills its data through a server of its own.
ENTRYPOINT = """#!/bin/sh
set -e
[ "$(id -u)" != 0 ] || exec gosu store "$0" "$@"
[ -n "$GREETING" ] || { echo "GREETING is not set"; exit 3; }
httpd -f -p "127.0.0.1:$PORT" -h /tmp & sleep 0.3; kill $!; wait
echo "$GREETING" >> /data/index.html
exec "$@"
"""
SERVE = ["sh", "-c", "exec httpd -f -p $PORT -h /data"]
GET = "busybox wget -qO- "


@pytest.fixture(scope="module")
def store(registry):
    described = {
        "Env": ["PATH=/bin", "PORT=8001"],
        "Volumes": {"data": {}},
        "ExposedPorts": {"8001/tcp": {}},
    }
    files = {"/bin/enter": ENTRYPOINT, "/proc": link("/tmp"), "/dev": link("/")}
    return registry.push("store:1", busybox(), files, Entrypoint=["enter"], Cmd=SERVE, **described)


@pytest.fixture
def given(project, registry, store):
    """A job's fields for a configuration in which STORE is the image."""
    project.commit("touch file")

    def read(text, **changes):
        config, _ = read_config(parse_document("flowkeeper.yml", text.replace("STORE", store)))
        toolchain = with_service_images(
            detect([], bytes, config), config, lambda name: Image(name=name, digest=registry.digest(name))
        )
        toolchain = commands_for(toolchain, [each.path for each in config.projects])
        images = [each.model_copy(update=changes) for each in toolchain.service_images]
        return {
            "service_images": images,
            "services": toolchain.services,
            "hosts": config.hosts,
            "settings": SETTINGS,
        }

    return read


@pytest.mark.parametrize("overlays", [probe.OVERLAYS, []])
def test_each_job_finds_the_real_server_ready_with_fresh_data(project, given, monkeypatch, overlays):
    monkeypatch.setattr(probe, "OVERLAYS", overlays)
    job = partial(
        project.output, GET + "127.0.0.1:8001", **given("services: {image: STORE, env: {GREETING: hi}}")
    )

    assert [job(), job()] == ["hi\n", "hi\n"]


def test_a_workflows_services_are_reached_by_name_and_by_published_port(project, given):
    config = """
    hosts: [example.com]
    services:
      first:
        image: STORE
        env: {GREETING: one}
        ports: [9001:8001]
      second:
        image: STORE
        entrypoint: sh -c
        command: ["httpd -p 8002 -h /data; sleep 0.5; wget -qO /data/index.html first:8001; exec sleep 600"]
        options: >-
          --health-cmd "test -s /data/index.html" --health-interval 10s
          --health-timeout=5s --health-retries 5 --shm-size 1g
    """
    script = f"for at in second:8002 localhost:9001; do {GET} -Y off $at; done"
    script += "; echo $no_proxy $JAVA_TOOL_OPTIONS"

    first, second, direct, *java = project.output(script, **given(config)).split()

    assert (first, second, direct.split(",")[-2:]) == ("one", "one", ["first", "second"])
    assert "|first|second" in "".join(java)


def test_projects_share_an_equal_entry_and_commands_start_after_it(project, given):
    config = f"""
    projects:
      - {{path: ., services: ["{GET} 127.0.0.1:8001 > /tmp/got", &s {{image: STORE, env: {{GREETING: hi}}}}]}}
      - {{path: other, services: [*s]}}
    """

    assert project.output("cat /tmp/got", **given(config)) == "hi\n"


def test_a_service_has_no_capability_and_none_of_the_jobs_variables(project, given):
    report = "(id -u; echo ${OURS:-none}; ls /workspace; grep ^Cap[EPA] /proc/self/status) > /data/index.html"
    services = given(f"services: {{image: STORE, entrypoint: [sh, -c, '{report}; httpd -fp 8001 -h /data']}}")
    script = f"{GET} 127.0.0.1:8001; grep ^Cap[EPA] /proc/self/status"

    said = project.output(f"({script}) | cut -f2", env={"OURS": "seen"}, **services)

    assert said.split() == ["1000", "none", *["0" * 16] * 6]


@pytest.mark.parametrize(
    ("entry", "what", "log"),
    [
        ("env: {}", "exited with status 3", "GREETING is not set"),
        ("entrypoint: echo done", "has stopped running", "done"),
        ("options: --entrypoint nothing", "exited with status 127", "The image has no program nothing."),
    ],
)
def test_a_service_that_ends_as_it_starts_keeps_the_agent_from_starting(project, given, entry, what, log):
    services = given(f"services: {{image: STORE, {entry}}}")
    # An agent may start on a change that broke a command among the services, but no change breaks an image.
    project.commit("touch other")

    result = project.agent("touch worked", **services)

    assert (result.problem.cause, result.problem.log.strip(), result.bundle) == ("toolchain", log, None)
    assert f"store:1` {what}" in result.problem.message
    assert result.problem.is_of_service_image


def test_an_image_that_cannot_be_pulled_is_the_services_fault(project, given, store):
    gone = Image(name=store, digest=f"sha256:{'0' * 64}")

    problem = project.run("true", **given("services: {image: STORE}", image=gone)).problem

    assert "has no image" in problem.message and problem.is_of_service_image


def test_a_service_is_awaited_from_a_root_image_that_has_only_a_shell(project, given, registry):
    files = {path: each for path, each in busybox().items() if path.endswith(("/sh", "/env", "/busybox"))}
    name = registry.push("bare:1", files)
    root = Image(name=name, digest=registry.digest(name))
    services = given("services: {image: STORE, env: {GREETING: hi}}", ready_seconds=30)

    assert project.output(GET + "127.0.0.1:8001", image=root, **services) == "hi\n"


@pytest.mark.parametrize(
    ("entry", "what"),
    [
        ("entrypoint: sleep 600", "opened no port within 1 seconds"),
        ("entrypoint: sleep 600, ports: 8002", "did not open port 8002 within 1 seconds"),
    ],
)
def test_a_service_that_opens_no_port_stops_the_job(project, given, entry, what):
    result = project.run("true", **given(f"services: {{image: STORE, {entry}}}", ready_seconds=1))

    assert what in result.problem.message and not result.commands


def test_a_port_that_opened_in_place_of_the_listed_one_is_named(project, given, monkeypatch):
    monkeypatch.setattr(ImageServices, "_listening", Mock(side_effect=chain([{}], repeat({8001: True}))))

    result = project.run(
        "true", **given("services: {image: STORE, entrypoint: sleep 600, ports: 8002}", ready_seconds=1)
    )

    assert "opened port 8001, but not 8002" in result.problem.message


@pytest.mark.parametrize(
    ("options", "seconds", "what", "check"),
    [
        ("[]", 1, "did not pass its health check", "cat /ready"),
        ("--health-cmd curl", 600, "needs a program which the image lacks", "curl"),
    ],
)
def test_a_health_check_that_fails_is_shown(project, given, registry, options, seconds, what, check):
    own = {"Test": ["CMD", "cat", "/ready"]}
    worker = registry.push("worker:1", busybox(), Cmd=["sleep", "600"], Healthcheck=own)
    config = f"services: {{image: '{worker}', options: {options}}}"

    problem = project.run("true", **given(config, ready_seconds=seconds)).problem

    assert what in problem.message and problem.log.startswith(f"$ {check}\n")


def test_postgresql_and_redis_answer_at_once_in_a_root_image_and_forget_each_job(project, given, registry):
    postgres, redis = postgres_image(registry), redis_image(registry)
    config = f"""
    services:
      db: {{image: '{postgres}', env: {{POSTGRES_USER: shop, POSTGRES_PASSWORD: secret}}}}
      cache: {{image: '{redis}', ports: [16379:6379], options: --health-cmd "redis-cli ping"}}
    """
    script = """
    PGPASSWORD=secret psql -qAt -h db -U shop -c 'CREATE TABLE once ()' -c 'SELECT current_database()'
    PGPASSWORD=wrong psql -h db -U shop -c '' 2>&1 | grep -o 'authentication failed'
    printf 'INCR jobs\\r\\nSAVE\\r\\nQUIT\\r\\n' | nc cache 16379
    """
    root = Image(name=postgres, digest=registry.digest(postgres))

    said = [project.output(script, image=root, **given(config)).split() for _ in range(2)]

    assert said == [["shop", "authentication", "failed", ":1", "+OK", "+OK"]] * 2


def test_a_service_that_dies_during_the_job_stops_it(project, given):
    services = given("services: {image: STORE, entrypoint: [sh, -c, 'nc -lp 8001; exit 4']}")

    problem = project.run("echo bye > /dev/tcp/127.0.0.1/8001; sleep 600", **services).problem

    assert "store:1` exited with status 4" in problem.message
    assert (problem.cause, problem.log) == ("setup", "bye\n")
