"""What version files ask for, as people write them."""

import pytest
from packaging.version import Version

from flowkeeper.toolchains.projects.project import Files
from flowkeeper.toolchains.versions.installer import Build
from flowkeeper.toolchains.versions.requests import request_for
from tests.support.projects import toolchain_of


def request(files, tool, folder=""):
    saved = {path: text if isinstance(text, bytes) else text.encode() for path, text in files.items()}
    return request_for(Files(saved, saved.__getitem__), tool, folder)


def engines(text):
    return {"package.json": f'{{"engines": {{"node": "{text}"}}}}'}


def requires(text):
    return {"pyproject.toml": f'[project]\nrequires-python = "{text}"'}


@pytest.mark.parametrize(
    ("tool", "files", "suits", "fails"),
    [
        ("python", {".python-version": "\ufeff# ours\r\n3.12 \r\n"}, "3.12.4 cpython", "3.13.0 cpython"),
        ("python", {".python-version": "3.12.1\r\n".encode("utf-16")}, "3.12.1 cpython", "3.12.2 cpython"),
        ("python", {".python-version": "3.12\n3.9"}, "3.9.1 cpython", "3.10.1 cpython"),
        ("python", {".python-version": "3.11.4/envs/shop"}, "3.11.4 cpython", "3.12.0 cpython"),
        ("python", {".python-version": "pypy3.10-7.3.12"}, "3.10.1 pypy", "3.10.1 cpython"),
        ("python", {".python-version": "3.13t"}, "3.13.1 freethreaded", "3.13.1 cpython"),
        ("python", {".python-version": "3.13+freethreaded"}, "3.13.1 freethreaded", "3.13.1 cpython"),
        ("python", {".python-version": "3.10.4:3.9.1"}, "3.9.1 cpython", "3.11.0 cpython"),
        ("python", {".python-version": "shop-env"} | requires("~=3.12.1"), "3.12.2", "3.13.0"),
        ("python", {".python-version": "3.9"} | requires(">=3.11"), "3.11.0", "3.9.0 cpython"),
        ("python", {".python-version": ">= 3.9, < 3.11"}, "3.10.9", "3.11.0"),
        ("python", requires(">=3.9, <3.11"), "3.10.9", "3.11.0"),
        ("python", {"pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.12"'}, "3.13.0", "3.11.9"),
        ("python", {"setup.py": "setup(python_requires='>=3.8, !=3.9.*')"}, "3.8.0", "3.9.1"),
        ("node", {".nvmrc": "v20.11.1\n"}, "20.11.1", "20.11.0"),
        ("node", {".nvmrc": "lts/*"}, "20.1.0 lts iron", "21.0.0"),
        ("node", {".nvmrc": "lts/Iron # for now"}, "20.1.0 lts iron", "22.1.0 lts jod"),
        ("node", {".nvmrc": "lts/erbium"}, "12.22.0", "14.0.0"),
        ("node", {".node-version": "22"} | engines(">=22.12"), "22.12.0", "22.11.0"),
        ("node", {".nvmrc": "18"} | engines(">=20"), "18.0.0", "20.0.0"),
        ("node", engines("^18.18 || >= 20.9.0"), "18.19.0", "20.8.0"),
        ("node", engines("16.x - 20"), "20.9.0", "21.0.0"),
        ("node", engines(">20"), "21.0.0", "20.9.0"),
        ("node", {".tool-versions": "ruby 3.3.0\nnodejs  22.1.0 # pinned"}, "22.1.0", "22.2.0"),
        ("go", {"go.mod": "module a\n\ngo 1.22 // why\n"}, "1.23.0", "1.21.9"),
        ("go", {"go.mod": "go 1.22.0\r\ntoolchain go1.23.4\r\n"}, "1.24.0", "1.23.3"),
        ("go", {".tool-versions": "golang 1.22.3", "go.mod": "go 1.21"}, "1.22.3", "1.23.0"),
        ("go", {".go-version": "^1.22.1"}, "1.23.0", "1.22.0"),
        ("go", {".go-version": "stable", "go.mod": "go 1.22"}, "1.23.0", "1.21.0"),
        ("rust", {"rust-toolchain": "1.80\n"}, "1.80.1 release", "1.80.0 nightly"),
        ("rust", {"rust-toolchain": '[toolchain]\nchannel = "stable"'}, "1.9.0 stable", "1.9.0 beta"),
        ("rust", {"rust-toolchain": "nightly-2024-05-01"}, "1.80.0 nightly-2024-05-01", "1.80.0 nightly"),
        ("rust", {"Cargo.toml": '[package]\nrust-version = "1.80"'}, "1.95.0", "1.79.0"),
    ],
)
def test_a_request_tells_versions_apart(tool, files, suits, fails):
    def is_allowed(description):
        version, *labels = description.split()
        return any(map(Build("", Version(version), frozenset(labels)).suits, request(files, tool).choices))

    assert (is_allowed(suits), is_allowed(fails)) == (True, False)


@pytest.mark.parametrize(
    "files", [{".nvmrc": "\n"}, {".tool-versions": "ruby 3"}, engines("please"), engines("0.10.x")]
)
def test_these_ask_for_nothing(files):
    assert request(files, "node") is None


@pytest.mark.parametrize("text", ["3,12", "\uff13.\uff11\uff12", "3.12;id", "$(id)"])
@pytest.mark.parametrize(("tool", "path"), [("python", ".python-version"), ("rust", "rust-toolchain")])
def test_a_slip_allows_no_version_or_the_one_that_is_meant(tool, path, text):
    assert [each.range for each in request({path: text}, tool).choices] in ([], ["==3.12.*"])


def test_a_pin_of_a_language_that_nothing_uses_installs_nothing():
    files = {".nvmrc": "22", "docs/theme.js": "", "tests/test_a.py": ""}

    assert [each.tool for each in toolchain_of(files).runtimes] == ["python"]


def test_the_nearest_pin_decides():
    files = {".nvmrc": "20", "web/.tool-versions": "nodejs 22"}

    assert [request(files, "node", folder).text for folder in ("web/app", "api")] == ["22", "20"]


def test_an_application_with_no_pin_prefers_the_python_of_its_ci():
    files = {"tests/test_a.py": "", ".github/workflows/a.yml": "python-version: ['3.13', '3.14']"}

    (runtime,) = toolchain_of(files).runtimes

    assert (runtime.request.file, runtime.request.text) == ("", ">=3.13")


def test_a_script_that_hides_its_tools_needs_what_is_pinned():
    files = {".tool-versions": "nodejs 22\npython 3.12\ngolang 1.22", "a.js": "", "a.py": ""}

    runtimes = toolchain_of(files, setup="./install", test="./check").runtimes

    assert [(each.tool, each.is_needed) for each in runtimes] == [("python", True), ("node", True)]
