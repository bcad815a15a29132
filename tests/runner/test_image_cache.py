"""Pinning, pulling and unpacking, with the real skopeo, umoci and registry."""

import json
import os
import stat
import subprocess
import tarfile
from http.server import BaseHTTPRequestHandler

import pytest

from flowkeeper.engine.spec import Subject
from flowkeeper.executors.models import secret_values
from flowkeeper.runner.images.cache import ImageCache
from flowkeeper.runner.images.errors import ImageError
from flowkeeper.runner.images.registry import pin
from flowkeeper.sandbox.watch import Watch
from flowkeeper.settings import Settings
from tests.support.container_images import ARCHITECTURE, PASSWORD, USER, entry, link, running_registry
from tests.support.hosted_registry import hosted_registry
from tests.support.loopback import recording_server

ISSUE = Subject(kind="issue", repository="acme/shop", title="", private=True)


class Machine:
    def __init__(self, folder, **settings):
        self.settings = Settings(data_dir=folder / "data", **{"private_hosts": "127.0.0.1", **settings})
        self.cache = ImageCache(self.settings)

    def pin(self, name, subject=ISSUE):
        return pin(self.settings, name, subject)

    def use(self, image):
        return self.cache.use(image, self.settings.data_dir, Watch())

    def refusal(self, name, subject=ISSUE):
        with pytest.raises(ImageError) as raised, self.use(self.pin(name, subject)):
            pass
        return str(raised.value)


def test_a_pinned_image_is_pulled_once_and_outlives_its_tag(registry, tmp_path):
    name = registry.push(
        "team/moving:1", {"/old": "", "/v": "1"}, {"/.wh.old": ""}, Env=["A=b=c"], Cmd=["go"]
    )
    machine = Machine(tmp_path)
    first = machine.pin(name)
    assert first.pinned == f"{name}@{registry.digest(name)}"
    registry.push("team/moving:1", {"/v": "2"})

    with machine.use(first) as unpacked:
        assert sorted(path.name for path in unpacked.root.iterdir()) == ["etc", "v"]
        assert (unpacked.root / "v").read_text() == "1"
        assert (unpacked.config.variables, unpacked.config.cmd) == ({"A": "b=c"}, ["go"])
    assert machine.pin(first.pinned) == first
    with machine.use(machine.pin(name)) as unpacked:
        assert (unpacked.root / "v").read_text() == "2"
    with Machine(tmp_path, private_hosts="").use(first) as unpacked:
        assert (unpacked.root / "v").read_text() == "1"


def test_the_least_recently_used_image_goes_first_and_one_in_use_stays(registry, tmp_path):
    machine = Machine(tmp_path)
    old, new = (machine.pin(registry.push(f"aging:{tag}", {"/tag": tag})) for tag in "ab")
    with machine.use(old) as first, machine.use(new) as second:
        assert machine.cache.evict(0) == sum(each.size for each in machine.cache.entries()) > 0
    os.utime(first.root.parent, (0, 0))
    (tmp_path / "data/workspaces/images/left-by-a-kill").mkdir()

    machine.cache.evict(machine.cache.entries()[0].size)

    assert list((tmp_path / "data/workspaces/images").iterdir()) == [second.root.parent]


def test_an_image_brings_only_plain_files_and_writes_nothing_outside_itself(registry, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "passwd").write_text("the host's")
    files = {
        "/etc": link(str(outside)),
        "/door": link(str(outside)),
        "/setuid": entry(tarfile.REGTYPE, 0o6777, content="x"),
        "/null": entry(tarfile.CHRTYPE, devmajor=1, devminor=3),
        "/pipe": entry(tarfile.FIFOTYPE),
        "/closed": entry(tarfile.DIRTYPE, 0),
    }
    machine = Machine(tmp_path)
    name = registry.push("odd", files, {"/door/through": "x", f"../../../..{outside}/above": "x"})

    with machine.use(machine.pin(name)) as unpacked:
        modes = [path.lstat().st_mode for path in unpacked.root.iterdir()]
        assert {stat.S_IFMT(mode) for mode in modes} == {stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK}
        assert stat.filemode((unpacked.root / "setuid").stat().st_mode) == "-rwxr-xr-x"
        assert stat.filemode((unpacked.root / "closed").stat().st_mode) == "drwx------"
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"passwd": "the host's"}


@pytest.mark.parametrize(
    "files",
    [
        {"/packed": os.urandom(2 << 20)},
        {"/zeros": bytes(4 << 20)},
        {f"/{number}": "" for number in range(400)},
    ],
    ids=["download", "bytes", "files"],
)
def test_an_image_over_the_limit_is_refused_and_leaves_nothing(registry, tmp_path, files):
    machine = Machine(tmp_path, image_gigabytes=0.001)

    assert "over the limit of 0.001 GB" in machine.refusal(registry.push("large", files))
    assert [path for path in (tmp_path / "data").rglob("*") if path.is_file()] == []


def test_an_image_that_was_too_large_is_not_pulled_again(tmp_path):
    machine = Machine(tmp_path, image_gigabytes=0.001)
    with running_registry(tmp_path / "registry") as passing:
        image = machine.pin(name := passing.push("large", {"/zeros": bytes(4 << 20)}))
        machine.refusal(name)

    with pytest.raises(ImageError, match="over the limit"), machine.use(image):
        pass


def test_each_slip_gets_its_cause_and_remedy(registry, tmp_path):
    name, machine = registry.push("team/app:1", {"/a": ""}), Machine(tmp_path)
    foreign = registry.push("foreign", {"/a": ""}, architecture="mips")

    assert machine.refusal(f"{name}0") == f"The registry has no image `{name}0`. Check its name and its tag."
    assert "has no image" in machine.refusal(f"{name}@sha256:{'0' * 64}")
    assert "not built for this machine" in machine.refusal(foreign)
    assert "add 127.0.0.1 to FLOWKEEPER_PRIVATE_HOSTS" in Machine(tmp_path, private_hosts="").refusal(name)
    assert "FLOWKEEPER_SANDBOX=none" in Machine(tmp_path, sandbox="none").refusal(name)


def test_the_operator_limits_registries_and_says_where_short_names_are(registry, tmp_path):
    inside, beside = registry.push("team/ci:1", {"/a": ""}), registry.push("teammate/ci:1", {"/a": ""})
    official = registry.push("library/python:3", {"/a": ""})
    limited = Machine(tmp_path, image_registries=f"registry.example.com, {registry.host}/team/")

    assert limited.pin(inside).name == inside
    assert "FLOWKEEPER_IMAGE_REGISTRIES" in limited.refusal(beside)
    assert Machine(tmp_path, image_default_registry=registry.host).pin("python:3").name == official


def test_a_credential_is_only_the_operators_and_only_for_those_it_names(tmp_path, monkeypatch):
    with running_registry(tmp_path / "registry", private=True) as registry:
        name = registry.push("secret/ci", {"/a": "private"})
        own_login = json.dumps({"auths": {registry.host: {"auth": "cmVhZGVyOm9wZW4tc2VzYW1l"}}})
        (tmp_path / "config.json").write_text(own_login)
        monkeypatch.setenv("REGISTRY_AUTH_FILE", str(tmp_path / "config.json"))
        monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))

        def machine(**login):
            login = {"username": USER, "password": PASSWORD, "repositories": "Acme/*"} | login
            return Machine(tmp_path, image_logins=json.dumps({f"{registry.host}/secret": login}))

        with machine().use(machine().pin(name)) as unpacked:
            assert (unpacked.root / "a").read_text() == "private"
        fork = ISSUE.model_copy(update={"kind": "fork"})
        assert machine(forks=True).pin(name, fork).signs_in
        public = ISSUE.model_copy(update={"private": False})
        assert machine(public=True).pin(name, public).signs_in
        # Though it is in the cache by now.
        assert "`public: true`" in machine(forks=True).refusal(name, public)
        assert "or is private" in machine().refusal(name, fork)
        assert "or is private" in machine(repositories="other/*").refusal(name)
        assert "or is private" in Machine(tmp_path).refusal(name)
        wrong = machine(password="mistyped").refusal(name)
        assert "refused the credential" in wrong
        assert "mistyped" not in wrong


def test_a_credential_is_among_the_secrets_that_are_never_shown(monkeypatch):
    monkeypatch.setenv("PULL_PASSWORD", "a-long-password\n")
    login = {"username": "bot", "password": "${PULL_PASSWORD}", "repositories": "acme/*"}

    secrets = secret_values(Settings(image_logins={"registry.example.com": login}))

    assert {"a-long-password", "Ym90OmEtbG9uZy1wYXNzd29yZA=="} <= set(secrets)


@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0"])
def test_a_redirect_to_an_address_that_is_not_listed_is_not_followed(tmp_path, host):
    class Redirecting(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path == "/v2/" else 307)
            self.send_header("Location", f"http://{host}:{inner.server_port}{self.path}")
            self.end_headers()

    with recording_server() as inner, recording_server(Redirecting) as front:
        said = Machine(tmp_path).refusal(f"127.0.0.1:{front.server_port}/moved")

    assert "could not be pulled" in said
    assert inner.requests == []


def test_a_hosted_registry_is_reached_through_the_proxy_under_the_address_rules(
    registry, tmp_path, monkeypatch
):
    registry.push("secret/ci:1", {"/a": "private"})
    with hosted_registry(registry, tmp_path, monkeypatch) as front:
        name = f"{front.host}/secret/ci:1"

        def machine(private_hosts="*.example.com,*.example.net", password=PASSWORD):
            login = {"username": USER, "password": password, "repositories": "acme/shop"}
            return Machine(tmp_path, private_hosts=private_hosts, image_logins={front.host: login})

        assert "from registry.example.com: its address is private" in machine("").refusal(name)
        assert front.requests == []
        assert "a certificate that this machine doesn't trust" in machine().refusal(name)
        monkeypatch.setenv("SSL_CERT_FILE", str(front.certificate))
        assert "refused the credential" in machine(password="mistyped").refusal(name)
        assert "or is private" in machine().refusal(name, ISSUE.model_copy(update={"kind": "fork"}))
        assert "limits how often" in machine().refusal(f"{front.host}/popular/ci")
        assert "from layers.example.net: its address is private" in machine("*.example.com").refusal(name)
        with machine().use(machine().pin(name)) as unpacked:
            assert (unpacked.root / "a").read_text() == "private"

    assert {given for host, given in front.requests if host == "layers.example.net"} == {None}


def test_a_list_of_platforms_gives_this_machines_image(registry, tmp_path):
    ours = registry.push("many:ours", {"/a": "ours"})
    other = registry.push("many:other", {"/a": "other"}, architecture="mips")
    name, machine = registry.push_index("many:1", mips=other, **{ARCHITECTURE: ours}), Machine(tmp_path)

    with machine.use(image := machine.pin(name)) as unpacked:
        assert ((unpacked.root / "a").read_text(), image.digest) == ("ours", registry.digest(name))
    assert "not built for this machine" in machine.refusal(registry.push_index("many:2", mips=other))


@pytest.mark.parametrize("option", ["--format=v2s2", "--dest-compress-format=zstd"])
def test_dockers_format_and_zstd_are_read(registry, tmp_path, option):
    source, machine = registry.push("plain", {"/a": "read"}), Machine(tmp_path)
    copy = ["skopeo", "--insecure-policy", "copy", "--src-tls-verify=false", "--dest-tls-verify=false"]
    with running_registry(tmp_path / "registry") as empty:
        name, folder = f"{empty.host}/converted", f"dir:{tmp_path}/layers"
        steps = ["--dest-decompress", f"docker://{source}", folder], [option, folder, f"docker://{name}"]
        for step in steps:
            subprocess.run([*copy, *step], env={"HOME": str(tmp_path), "PATH": os.defpath}, check=True)

        with machine.use(machine.pin(name)) as unpacked:
            assert (unpacked.root / "a").read_text() == "read"
