"""Services that are images, from a real registry. BusyBox's web server stands where a database would."""

from functools import partial

import pytest

from flowkeeper.definitions.config_file import read_config
from flowkeeper.definitions.document import parse_document
from flowkeeper.engine.projects import commands_for
from flowkeeper.engine.toolchain import Image
from flowkeeper.runs.service_images import with_service_images
from flowkeeper.sandbox import probe
from flowkeeper.toolchains.detect import detect
from tests.support.container_images import busybox, link, running_registry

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
def registry(tmp_path_factory):
    with running_registry(tmp_path_factory.mktemp("registry")) as running:
        yield running


@pytest.fixture(scope="module")
def store(registry):
    described = {
        "Env": ["PATH=/bin", "PORT=8001"],
        "Volumes": {"/data": {}},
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
    script = f'echo "$no_proxy"; for at in second:8002 localhost:9001; do {GET} -Y off $at; done'

    direct, *answers = project.output(script, **given(config)).split()

    assert (direct.split(",")[-2:], answers) == (["first", "second"], ["one", "one"])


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

    assert (result.problem.cause, result.problem.log.strip(), result.bundle) == ("setup", log, None)
    assert f"store:1` {what}" in result.problem.message


@pytest.mark.parametrize(
    ("entry", "what"),
    [
        ("entrypoint: sleep 600", "opened no port within 1 seconds"),
        ("entrypoint: httpd -fp 8001, ports: 8002", "did not open port 8002 within 1 seconds"),
    ],
)
def test_a_service_that_opens_no_port_stops_the_job(project, given, entry, what):
    result = project.run("true", **given(f"services: {{image: STORE, {entry}}}", ready_seconds=1))

    assert what in result.problem.message and not result.commands


def test_a_health_check_that_never_passes_is_shown(project, given, registry):
    worker = registry.push("worker:1", busybox(), Cmd=["sleep", "600"])
    config = f"services: {{image: '{worker}', options: [--health-cmd, 'echo not yet; false']}}"

    problem = project.run("true", **given(config, ready_seconds=1)).problem

    assert "did not pass its health check" in problem.message
    assert problem.log == "$ echo not yet; false\nnot yet\n"


def test_a_service_that_dies_during_the_job_stops_it(project, given):
    services = given("services: {image: STORE, entrypoint: [sh, -c, 'nc -lp 8001; exit 4']}")

    problem = project.run("echo bye > /dev/tcp/127.0.0.1/8001; sleep 600", **services).problem

    assert "store:1` exited with status 4" in problem.message and problem.log == "bye\n"
