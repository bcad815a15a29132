"""Jobs whose root is an image, which holds only BusyBox unless a test adds to it."""

import tarfile

import pytest

from flowkeeper.engine.protocol import CommandSpec
from flowkeeper.engine.toolchain import Image
from tests.support.container_images import busybox, entry, link

REACHES_REGISTRY = {"private_hosts": "127.0.0.1"}


@pytest.fixture
def image(registry):
    def push(*layers, base=True, **config):
        name = registry.push("team/ci:1", *[busybox()] * base, *layers, **config)
        return Image(name=name, digest=registry.digest(name))

    return push


def test_setup_commands_and_an_agent_run_in_an_image_with_no_python_bash_git_or_libc(project, image):
    project.commit("mkdir old; echo one > old/file; echo made > .gitignore")
    project.commit("echo two > old/file")
    variables = ["PATH=/opt/tool/bin:/bin", "FLAVOUR=image", "KEPT=image", "HOME=/root", "https_proxy=x"]
    variables.append("LC_ALL=en_US.UTF-8")
    tool = image({"/opt/tool/bin/greet": '#!/bin/sh\necho "hello $FLAVOUR $KEPT"'}, Env=variables)
    given = {"image": tool, "setup": ["greet > made"], "env": {"FLAVOUR": "own"}}
    given["settings"] = REACHES_REGISTRY

    said = project.output('cat made old/file; echo "$HOME $https_proxy"; ! command -v python3', **given)
    result = project.agent("git mv old new && git log -1 --format=%s > new/log && greet > new/said", **given)

    assert said == "hello own image\ntwo\n/home/sandbox \n"
    assert project.changes(result) == {"old/file": "D", "new/file": "A", "new/log": "A", "new/said": "A"}
    assert project.sh("git show refs/result:new/log refs/result:new/said") == "Change\nhello own image\n"


@pytest.mark.parametrize(("setup", "environment"), [([], "/opt/venv"), (["true"], "")])
def test_nothing_is_sent_to_install_into_the_image(project, image, setup, environment):
    project.commit("touch file")
    root = image(Env=["PATH=/bin:/root/.cargo/bin", "VIRTUAL_ENV=/opt/venv", "PIP_CACHE_DIR=/cache"])
    command = 'echo "$VIRTUAL_ENV,$PIP_CACHE_DIR,$RUSTUP_HOME"'

    said = project.output(command, image=root, setup=setup, settings=REACHES_REGISTRY)

    assert said == f"{environment},,/root/.rustup\n"


def test_setup_runs_again_for_another_digest_and_not_for_the_same(project, image):
    project.commit("echo made > .gitignore")

    def made(root):
        setup = ["cat /version /proc/sys/kernel/random/uuid > made"]
        return project.output("cat made", image=root, setup=setup, settings=REACHES_REGISTRY).split()

    first, second = image({"/version": "1 "}), image({"/version": "2 "})
    before = made(first)

    assert (before[0], made(second)[0], made(first)) == ("1", "2", before)


def test_an_image_moves_no_mount_and_gains_nothing(project, image, tmp_path):
    project.commit("echo ours > file")
    (outside := tmp_path / "outside").mkdir()
    (outside / "secret").write_text("the host's")
    places = ["workspace", "home", "run", "tmp", "var", "proc", "dev", "scratch", "etc", "door"]
    odd = {f"/{place}": link(str(outside)) for place in places}
    odd["/closed"] = entry(tarfile.DIRTYPE, 0)
    odd["/closed/setuid"] = entry(tarfile.REGTYPE, 0o4711, content="#!/bin/sh")
    script = """
    cat file; id -u; stat -c %a /closed/setuid; grep -E '^(CapEff|NoNewPrivs)' /proc/self/status | cut -f2
    touch ~/a /tmp/a /var/tmp/a /scratch/a
    for place in / /bin /etc /closed /run/flowkeeper/lent /run/flowkeeper/host/usr; do
      ! touch $place/new 2> /dev/null || echo "wrote to $place"
    done
    for secret in /door/secret "/run/flowkeeper/host$OUTSIDE/secret" "/run/flowkeeper/host$DATA"; do
      [ ! -e "$secret" ] || echo "saw $secret"
    done
    """
    env = {"OUTSIDE": str(outside), "DATA": str(project.data)}

    said = project.output(script, image=image(odd), env=env, settings=REACHES_REGISTRY)

    assert said.split() == ["ours", "1000", "711", "0" * 16, "1"]
    assert list(outside.iterdir()) == [outside / "secret"]


def test_a_pull_makes_room_for_itself_within_the_cap(project, image):
    project.commit("touch file")
    runner, large = project.runner(**REACHES_REGISTRY), {"/large": bytes(8 << 20)}
    runner.tidy(16 << 20)

    for version in "12":
        spec = CommandSpec(
            commands=["cat /version"], **project.spec(image=image(large, {"/version": version}))
        )
        assert runner.run(spec, project.bare, project.heartbeat).commands[0].log == version

    assert [path.read_text() for path in project.data.glob("workspaces/images/*/root/version")] == ["2"]
