"""Real installers in the sandbox, against a real server that wants a login."""

import json
import shlex
import sys
from functools import partial
from pathlib import Path

import pytest

from flowkeeper.engine.protocol import PackageAccess
from flowkeeper.engine.toolchain import Image
from flowkeeper.git.source import Source
from tests.support.container_images import busybox, programs, running_registry
from tests.support.downloads import npm_package, python_packages
from tests.support.private_registry import BASIC, HOST, OTHER_HOST, TOKEN, private_registry
from tests.support.projects import toolchain_of

OURS = PackageAccess(repository="acme/shop")
PYTHON = Path(sys.base_prefix, "bin/python3")
PACKAGE = json.dumps({"name": "shop", "version": "1.0.0", "dependencies": {"@acme/rates": "1.0.0"}})
NPMRC = "@acme:registry=URL\nBARE:_authToken=${NPM_TOKEN}\nalways-auth=true\n"
NODE_RATE = "node -p 'require(\"@acme/rates\").rate'"
CRATE = '[package]\nname = "shop"\nversion = "1.0.0"\n[lib]\npath = "lib.rs"\n[dependencies]\n'
CARGO_RATE = "cargo fetch --offline && cat ~/.cargo/registry/src/*/rates-1.0.0/src/lib.rs"
POM = """<project><modelVersion>4.0.0</modelVersion><artifactId>shop</artifactId>
<parent><groupId>acme</groupId><artifactId>rates</artifactId><version>1</version></parent></project>"""
PYPROJECT = '[project]\nname = "shop"\nversion = "1"\ndependencies = ["acme-rates"]\n'
UV_INDEX = '[[tool.uv.index]]\nurl = "URL"\ndefault = true\nauthenticate = "always"'
POETRY_SOURCE = '[[tool.poetry.source]]\nname = "acme"\nurl = "URL"\n'
# The installers that the machine lacks: each one's package, and the command for the folder that holds it.
INSTALLERS = {
    "poetry": (partial(python_packages, "poetry==2.5.4"), f"PYTHONPATH=FOLDER {PYTHON} -m poetry"),
    "yarn": (partial(npm_package, "yarn", "1.22.22"), "node FOLDER/bin/yarn.js"),
    "yarn 4": (partial(npm_package, "@yarnpkg/cli-dist", "4.9.2"), "node FOLDER/bin/yarn.js"),
    "pnpm": (partial(npm_package, "pnpm", "10.12.1"), "node FOLDER/bin/pnpm.cjs"),
}
# The registry's kind and options, the project's files, its setup, and what then prints 42 with no network.
PROJECTS = {
    "pip, by default": (
        "python", {"default": True}, {},
        f"{PYTHON} -m pip install --target ~/lib acme-rates", "cat ~/lib/acme_rates.py",
    ),
    "uv, told always to sign in": (
        "python", {}, {"pyproject.toml": PYPROJECT + UV_INDEX},
        '"$FLOW_UV" sync --python "$(command -v python3)"', "cat .venv/lib/*/*/acme_rates.py",
    ),
    "poetry, by its source": (
        "python", {}, {"pyproject.toml": PYPROJECT + POETRY_SOURCE},
        "python3 -m venv --without-pip .venv && PROGRAM install --no-root",
        "cat .venv/lib/*/*/acme_rates.py",
    ),
    "npm, by scope": (
        "npm", {"names": "@acme"}, {"package.json": PACKAGE},
        "npm install --no-audit --no-update-notifier", NODE_RATE,
    ),
    "yarn, with a token in .npmrc": (
        "npm", {}, {"package.json": PACKAGE, ".npmrc": NPMRC},
        "PROGRAM install --disable-self-update-check", f"PROGRAM -s exec true && {NODE_RATE}",
    ),
    "yarn 4, by scope": (
        "npm", {"names": "@acme"}, {"package.json": PACKAGE, ".yarnrc.yml": "nodeLinker: node-modules"},
        "PROGRAM install --no-immutable", NODE_RATE,
    ),
    "pnpm, with a token in .npmrc": (
        "npm", {}, {"package.json": PACKAGE, ".npmrc": NPMRC}, "PROGRAM install", NODE_RATE,
    ),
    "go": (
        "go", {"default": True, "names": "example.test/acme"}, {"go.mod": "module shop\n"},
        "go mod download example.test/acme/rates@latest", "cat ~/go/pkg/mod/example.test/acme/*/rates.go",
    ),
    "cargo, with auth-required": (
        "cargo", {"names": "acme"},
        {"Cargo.toml": CRATE + 'rates = { version = "1", registry = "acme" }', "lib.rs": ""},
        "cargo fetch", CARGO_RATE,
    ),
    "maven, by default": (
        "maven", {"default": True}, {"pom.xml": POM}, "mvn -B validate", "grep rate ~/.m2/*/acme/*/1/*.pom",
    ),
}  # fmt: skip


@pytest.fixture
def registry(tmp_path, monkeypatch):
    with private_registry(tmp_path / "registry") as running:
        running.be_found(monkeypatch)
        yield running


def commit_files(project, files, url):
    for path, text in {"README": "", **files}.items():
        (project.files / path).parent.mkdir(exist_ok=True)
        (project.files / path).write_text(
            text.replace("URL", url).replace("BARE", url.removeprefix("https:"))
        )
    project.commit("")


def download(registry, host=HOST):
    return f"curl -fsS {registry.url('npm', host)}tarballs/rates-1.0.0.tgz -o ~/rates.tgz"


def listing(*entries, **more):
    return {"private_registries": list(entries), **more}


@pytest.mark.parametrize("name", PROJECTS)
def test_an_installer_gets_a_private_package(project, registry, name):
    kind, options, files, setup, check = PROJECTS[name]
    settings = listing(registry.entry(kind, **options))
    if installer := INSTALLERS.get(name.partition(",")[0]):
        fetch, command = installer
        settings["sandbox_paths"] = folder = str(fetch().resolve())
        command = command.replace("FOLDER", shlex.quote(folder))
        setup, check = (each.replace("PROGRAM", command) for each in (setup, check))
    commit_files(project, files, registry.url(kind))

    assert "42" in project.output(check, setup=[setup], settings=settings, package_access=OURS)


def test_the_credential_goes_only_with_reads_of_packages_and_never_comes_back(project, registry):
    project.commit("touch README")
    npm, root = registry.url("npm"), registry.url()
    unsigned = [
        f"-X PUT -d package {npm}@acme/rates",
        f"-X DELETE {npm}@acme/rates",
        f"{npm}@acme/rates?_method=PUT",
        f"{npm}-/npm/v1/tokens",
        f"{npm}../maven/x.tgz",
        f"{npm}%2e%2e/maven/x.tgz",
        f"{root}npm-other/x.tgz",
    ]
    tricks = "-H 'X-HTTP-Method-Override: PUT' -H 'X-Original-URL: /' -H 'Range: bytes=0-3' -H 'Host: other'"
    signed = [f"{tricks} {npm}headers", *(npm + each for each in ("echo", "echo-in-error", "echo-in-header"))]
    commands = [f"curl -si --suppress-connect-headers --path-as-is {each}" for each in [*unsigned, *signed]]
    # Backwards, since the command is among what it searches.
    secrets = f"-e $(rev <<<{TOKEN[::-1]}) -e $(rev <<<{BASIC[::-1]}) -e USER=sandbox"
    search = f"grep -rhaosF {secrets} /proc/[0-9]*/environ ~ . $(dirname $SSL_CERT_FILE) | sort -u"
    settings = listing(registry.entry("npm"), private_hosts=f"{HOST},{OTHER_HOST}")

    result = project.run(
        *commands,
        f"curl -sL {npm}moved",
        search,
        hosts=[HOST, OTHER_HOST],
        settings=settings,
        package_access=OURS,
    )

    *answers, headers, echo, error, location, moved, found = (each.log for each in result.commands)
    assert [each.split()[1] for each in answers] == ["401"] * len(unsigned)
    assert headers.endswith("[]") and "session" not in headers
    assert "500" in error and "was withheld" in location and "you sent" not in echo + error
    assert moved == "from the other host"
    assert found.split() == ["USER=sandbox"] and TOKEN not in result.model_dump_json()
    seen = registry.requests()
    assert [target for _, _, target, login in seen if login] == [
        f"/npm/{each}" for each in ("headers", "echo", "echo-in-error", "echo-in-header", "moved")
    ]
    assert {host for _, host, _, login in seen if login} == {HOST}


def test_no_other_request_shares_a_connection_with_the_credential(project, registry):
    project.commit("touch README")
    count, settings = f"{registry.url('npm')}count", listing(registry.entry("npm"), private_hosts=HOST)
    each = "-s -w 'connects %{num_connects};'"

    said = project.output(
        f"curl {each} -o /dev/null -d body {count} --next {each} {count} {count}",
        hosts=[HOST],
        settings=settings,
        package_access=OURS,
    )

    assert said == "connects 1;request 1;connects 0;request 2;connects 0;"
    assert [bool(login) for *_, login in registry.requests()] == [False, True, True]


def test_only_setup_reaches_the_registry_and_a_private_address_opens_only_for_reads(project, registry):
    project.commit("touch README")
    given = {"settings": listing(registry.entry("npm")), "package_access": OURS}
    publish = f"curl -s -X PUT -d package {registry.url('npm')}@acme/rates"

    assert project.run(download(registry), **given).commands[0].exit_code != 0
    assert registry.requests() == []
    assert "may only read packages" in project.output(
        f"{download(registry)} && {publish}", network="setup", **given
    )
    assert [method for method, *_ in registry.requests()] == ["GET"]


def test_a_registry_on_localhost_is_served_on_the_sandboxs_own(project, registry):
    project.commit("touch README")
    settings = listing(registry.entry("npm", url=registry.url("npm", "localhost")))

    project.output(
        "tar -tf ~/rates.tgz", setup=[download(registry, "localhost")], settings=settings, package_access=OURS
    )


@pytest.mark.parametrize(
    ("package_access", "why"),
    [
        (PackageAccess(repository="acme/shop", is_fork=True), "from a fork gets no private packages"),
        (PackageAccess(repository="acme/shop", is_public=True), "`public: true`"),
        (PackageAccess(repository="other/shop"), "can add it to that registry's `repositories`"),
    ],
)
def test_others_get_no_package_even_after_a_trusted_job_did(project, registry, package_access, why):
    project.commit("touch README")
    given = {"setup": [download(registry)], "settings": listing(registry.entry("npm"), private_hosts=HOST)}
    project.output("test -s ~/rates.tgz", package_access=OURS, **given)

    problem = project.run("true", package_access=package_access, **given).problem

    assert problem.cause == "setup" and why in problem.message
    assert [bool(login) for *_, login in registry.requests()] == [True, False]


def test_a_denied_job_is_not_shown_the_operators_package_caches(project, registry, tmp_path):
    project.commit("touch README")
    (cache := tmp_path / "cache").mkdir()
    (cache / "private.tgz").touch()
    settings = listing(registry.entry("npm", public=True), sandbox_caches={".npm": cache})
    given = {"setup": ["true"], "settings": settings}
    public = PackageAccess(repository="acme/shop", is_public=True)

    assert "private.tgz" in project.output("find ~", package_access=public, **given)
    for denied in public.model_copy(update={"is_fork": True}), PackageAccess(repository="other/shop"):
        assert "private.tgz" not in project.output("find ~", package_access=denied, **given)


def test_a_registry_that_lists_no_repository_is_only_for_a_checkout(project, registry):
    project.commit("touch README")
    given = {"setup": [download(registry)], "settings": listing(registry.entry("npm", repositories=[]))}

    assert "gets no private packages" in project.run("true", package_access=OURS, **given).problem.message
    project.source = Source(checkout=project.files)
    project.output("test -s ~/rates.tgz", **given)


@pytest.mark.parametrize(
    ("token", "ending", "why"),
    [
        ("an-expired-token", "", "refused its credential (401). Put one that"),
        ("an-expired-token", " || true", "refused its credential (401). Put one that"),
        ("a-forbidden-token", " || true", "refused its credential (403). Put one that"),
        ("met-by-an-outage", " || true", "is down or busy (503)"),
        ("${NOT_SET_ANYWHERE}", "", "is empty. Check the name"),
    ],
)
def test_a_wrong_credential_stops_the_job_before_its_agent(project, registry, token, ending, why):
    project.commit("touch README")
    settings = listing(registry.entry("npm", token=token))

    result = project.agent(
        "touch ran", setup=[download(registry) + ending], settings=settings, package_access=OURS
    )

    assert why in result.problem.message and registry.url("npm") in result.problem.message
    assert result.problem.cause == "sandbox" and not result.bundle
    assert token not in result.model_dump_json()


def test_files_at_another_address_are_named_with_the_remedy(project, registry):
    project.commit("touch README")
    entry = registry.entry("python", url=f"{registry.url()}other/simple/")
    files = f"{registry.url()}pypi/files/"
    given = {"setup": [f"curl -fsSO {files}acme_rates-1.0-py3-none-any.whl"], "package_access": OURS}

    message = project.run("true", settings=listing(entry), **given).problem.message

    assert f"{files}acme_rates" in message and "`downloads`" in message
    project.output("ls *.whl", settings=listing(entry | {"downloads": files}), **given)
    assert registry.requests()[-1][-1] == f"Basic {BASIC}"


@pytest.mark.parametrize("place", ["operator", "project"])
def test_a_proxy_in_gos_variables_does_not_hide_the_private_one(project, registry, place):
    _, _, files, setup, check = PROJECTS["go"]
    commit_files(project, files, "")
    env = {"GOPROXY": "file:///mirror", "GONOSUMDB": "example.test/other"}
    settings = listing(registry.entry("go", names="example.test/acme"))
    given = {"env": env} if place == "project" else {}
    settings |= {} if given else {"sandbox_env": env}

    said = project.output(
        f"{check}; go env GOPROXY GONOSUMDB", setup=[setup], settings=settings, package_access=OURS, **given
    )

    assert said.split()[-3:] == [
        "42", f"{registry.url('go')},file:///mirror", "example.test/acme,example.test/other"
    ]  # fmt: skip


def test_an_images_own_installer_gets_a_private_package(project, registry, tmp_path):
    project.commit("touch README")
    settings = listing(registry.entry("npm", default=True), private_hosts="127.0.0.1")
    with running_registry(tmp_path / "images") as images:
        name = images.push("team/ci:1", busybox(), programs("curl"), Env=["CURL_CA_BUNDLE=/its/own.pem"])
        given = {"image": Image(name=name, digest=images.digest(name)), "package_access": OURS}

        said = project.output(
            "tar -xzOf ~/rates.tgz; cat ~/.npmrc", setup=[download(registry)], settings=settings, **given
        )

    assert "rate = 42" in said and f"registry={registry.url('npm')}" in said


def test_an_agent_that_may_install_is_not_started_once_the_token_has_expired(project, registry):
    project.commit("touch README")

    def agent(token, **more):
        settings = listing(registry.entry("npm", token=token))
        given = {"setup": [download(registry)], "settings": settings, "package_access": OURS}
        return project.agent("touch ran", **given, **more)

    assert project.changes(agent(TOKEN, network="setup")) == {"ran": "A"}
    assert project.changes(agent("an-expired-token")) == {"ran": "A"}
    stopped = agent("an-expired-token", network="setup")
    assert "refused its credential (401)" in stopped.problem.message and not stopped.bundle


def test_a_version_that_a_wrong_credential_kept_out_is_blamed_on_that(project, registry):
    files = {"go.mod": "module a\ngo 1.777.0\n", "a.go": ""}
    commit_files(project, files, "")
    settings = listing(registry.entry("go", token="an-expired-token", default=True))
    runtimes = toolchain_of(files).runtimes

    result = project.run("go version", runtimes=runtimes, settings=settings, package_access=OURS)

    assert registry.requests()[0][2].startswith("/go/golang.org/toolchain/")
    assert "refused its credential (401)" in result.problem.message


def test_commands_that_an_agent_chose_reach_the_private_registry_and_no_other_host(project, registry):
    project.commit("touch README")
    settings = listing(registry.entry("npm"), private_hosts=OTHER_HOST)
    setup = [download(registry), f"! {download(registry, OTHER_HOST)}"]

    project.output(
        "tar -tf ~/rates.tgz", setup=setup, registries_only=[], settings=settings, package_access=OURS
    )

    assert [host for _, host, *_ in registry.requests()] == [HOST]
