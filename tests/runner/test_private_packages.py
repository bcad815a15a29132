"""Real installers in the sandbox, against a real server that wants a login."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from flowkeeper.engine.protocol import Requester
from flowkeeper.git.source import Source
from tests.support.downloads import npm_package
from tests.support.private_registry import BASIC, HOST, OTHER_HOST, TOKEN, private_registry

OURS = Requester(repository="acme/shop")
PIP = f"{Path(sys.base_prefix, 'bin/python3')} -m pip"
PACKAGE = json.dumps({"name": "shop", "version": "1.0.0", "dependencies": {"@acme/rates": "1.0.0"}})
NPMRC = "@acme:registry=URL\nBARE:_authToken=${NPM_TOKEN}\nalways-auth=true\n"
NODE_RATE = "node -p 'require(\"@acme/rates\").rate'"
CRATE = '[package]\nname = "shop"\nversion = "1.0.0"\n[lib]\npath = "lib.rs"\n[dependencies]\n'
CARGO_RATE = "cargo fetch --offline && cat ~/.cargo/registry/src/*/rates-1.0.0/src/lib.rs"
POM = """<project><modelVersion>4.0.0</modelVersion><artifactId>shop</artifactId>
<parent><groupId>acme</groupId><artifactId>rates</artifactId><version>1</version></parent></project>"""
PYPROJECT = '[project]\nname = "shop"\nversion = "1"\ndependencies = ["acme-rates"]\n'
UV_INDEX = '[[tool.uv.index]]\nurl = "URL"\ndefault = true\nauthenticate = "always"'
# The registry's kind and options, the project's files, its setup, and what then prints 42 with no network.
PROJECTS = {
    "pip, by default": (
        "python", {"default": True}, {},
        f"{PIP} install --target ~/lib acme-rates", "cat ~/lib/acme_rates.py",
    ),
    "uv, told always to sign in": (
        "python", {}, {"pyproject.toml": PYPROJECT + UV_INDEX},
        '"$FLOW_UV" sync --python "$(command -v python3)"', "cat .venv/lib/*/*/acme_rates.py",
    ),
    "npm, by scope": (
        "npm", {"names": "@acme"}, {"package.json": PACKAGE},
        "npm install --no-audit --no-update-notifier", NODE_RATE,
    ),
    "yarn, with a token in .npmrc": (
        "npm", {}, {"package.json": PACKAGE, ".npmrc": NPMRC},
        "node YARN install --disable-self-update-check", f"node YARN -s exec true && {NODE_RATE}",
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
    if "YARN" in setup:
        settings["sandbox_paths"] = str(yarn := npm_package("yarn", "1.22.22").resolve())
        setup, check = (each.replace("YARN", shlex.quote(f"{yarn}/bin/yarn.js")) for each in (setup, check))
    commit_files(project, files, registry.url(kind))

    assert "42" in project.output(check, setup=[setup], settings=settings, requester=OURS)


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
        *commands, f"curl -sL {npm}moved", search, hosts=[HOST, OTHER_HOST], settings=settings, requester=OURS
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


def test_only_setup_reaches_the_registry_and_a_private_address_opens_only_for_reads(project, registry):
    project.commit("touch README")
    given = {"settings": listing(registry.entry("npm")), "requester": OURS}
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
        "tar -tf ~/rates.tgz", setup=[download(registry, "localhost")], settings=settings, requester=OURS
    )


@pytest.mark.parametrize(
    ("requester", "why"),
    [
        (Requester(repository="acme/shop", is_fork=True), "from a fork gets no private packages"),
        (Requester(repository="acme/shop", is_public=True), "`public: true`"),
        (Requester(repository="other/shop"), "can add it to that registry's `repositories`"),
    ],
)
def test_others_get_no_package_even_after_a_trusted_job_did(project, registry, requester, why):
    project.commit("touch README")
    given = {"setup": [download(registry)], "settings": listing(registry.entry("npm"), private_hosts=HOST)}
    project.output("test -s ~/rates.tgz", requester=OURS, **given)

    problem = project.run("true", requester=requester, **given).problem

    assert problem.cause == "setup" and why in problem.message
    assert [bool(login) for *_, login in registry.requests()] == [True, False]


def test_a_fork_is_not_shown_the_operators_package_caches(project, registry, tmp_path):
    project.commit("touch README")
    (cache := tmp_path / "cache").mkdir()
    (cache / "private.tgz").touch()
    settings = listing(registry.entry("npm", public=True), sandbox_caches={".npm": cache})
    given = {"setup": ["true"], "settings": settings}
    public = Requester(repository="acme/shop", is_public=True)

    assert "private.tgz" in project.output("find ~", requester=public, **given)
    fork = public.model_copy(update={"is_fork": True})
    assert "private.tgz" not in project.output("find ~", requester=fork, **given)


def test_a_registry_that_lists_no_repository_is_only_for_a_checkout(project, registry):
    project.commit("touch README")
    given = {"setup": [download(registry)], "settings": listing(registry.entry("npm", repositories=[]))}

    assert "gets no private packages" in project.run("true", requester=OURS, **given).problem.message
    project.source = Source(checkout=project.files)
    project.output("test -s ~/rates.tgz", **given)


@pytest.mark.parametrize(
    ("token", "ending", "why"),
    [
        ("an-expired-token", "", "refused its credential (401). Put one that"),
        ("an-expired-token", " || true", "refused its credential (401). Put one that"),
        ("${NOT_SET_ANYWHERE}", "", "is empty. Check the name"),
    ],
)
def test_a_wrong_credential_stops_the_job_before_its_agent(project, registry, token, ending, why):
    project.commit("touch README")
    settings = listing(registry.entry("npm", token=token))

    result = project.agent(
        "touch ran", setup=[download(registry) + ending], settings=settings, requester=OURS
    )

    assert why in result.problem.message and registry.url("npm") in result.problem.message
    assert result.problem.cause == "sandbox" and not result.bundle
    assert token not in result.model_dump_json()


def test_files_at_another_address_are_named_with_the_remedy(project, registry):
    project.commit("touch README")
    entry = registry.entry("python", url=f"{registry.url()}other/simple/")
    files = f"{registry.url()}pypi/files/"
    given = {"setup": [f"curl -fsSO {files}acme_rates-1.0-py3-none-any.whl"], "requester": OURS}

    message = project.run("true", settings=listing(entry), **given).problem.message

    assert f"{files}acme_rates" in message and "`downloads`" in message
    project.output("ls *.whl", settings=listing(entry | {"downloads": files}), **given)
    assert registry.requests()[-1][-1] == f"Basic {BASIC}"
