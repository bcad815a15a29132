import json
import re

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from pathspec import GitIgnoreSpec

from flowkeeper.action import workflows
from flowkeeper.definitions.config import RepoConfig
from flowkeeper.toolchains.commands import VIA_UV
from flowkeeper.toolchains.detect import detect
from tests.support.projects import toolchain_of

PYTHON = '--python "$(command -v python3)"'
PYTHON_TESTS = {"tests/test_a.py": ""}
BUILD_SYSTEM = '[build-system]\nrequires = ["hatchling"]\n'


def package(test=None, scripts=None, **fields):
    return {"package.json": json.dumps({"scripts": {"test": test, **(scripts or {})}, **fields})}


@pytest.mark.parametrize(
    ("files", "installs"),
    [
        ({}, ["pytest"]),
        (
            {"pyproject.toml": BUILD_SYSTEM + "[project.optional-dependencies]\ntest=[]\ndev=[]"},
            ["-e '.[test]' pytest"],
        ),
        ({"setup.py": "setup(extras_require={'tests': []})"}, ["-e '.[tests]' pytest"]),
        ({"setup.py": "", "setup.cfg": "[options.extras_require]\ndev = x"}, ["-e '.[dev]' pytest"]),
        ({"pyproject.toml": '[project]\ndependencies = ["six>=1"]'}, ["'six>=1' pytest"]),
        ({"pyproject.toml": "[dependency-groups]\ndev=[]"}, ["'pip>=25.1'", "--group=dev pytest"]),
        ({"pytest.ini": "[pytest]\naddopts = --cov=shop"}, ["pytest pytest-cov"]),
        (
            dict.fromkeys(
                [
                    "requirements.txt",
                    "requirements-dev.txt",
                    "requirements/test.txt",
                    "docs/requirements.txt",
                ],
                "",
            ),
            ["-r requirements.txt -r requirements/test.txt", "pytest"],
        ),
    ],
)
def test_pip_installs_what_the_tests_need(files, installs):
    toolchain = toolchain_of(files | PYTHON_TESTS)

    assert toolchain.setup[0].endswith("python3 -m venv .venv")
    assert toolchain.setup[1:] == [f"{VIA_UV} .venv/bin/pip install {words}" for words in installs]
    assert (toolchain.detected, toolchain.needs) == ("Python, pip, pytest", ["python3"])


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (
            {"uv.lock": "", "pyproject.toml": "[dependency-groups]\ntest=[]"},
            f"uv sync --frozen {PYTHON} --group test",
        ),
        ({"pyproject.toml": "[project]\n[tool.uv]"}, f"uv sync {PYTHON} && rm uv.lock"),
        (
            {"uv.lock": "", "pyproject.toml": "[project]\nname='a'"},
            f"--reinstall-package=a --frozen {PYTHON}",
        ),
        (
            {"poetry.lock": "", "pyproject.toml": "[tool.poetry.group.test]\noptional=true"},
            "poetry install --with test",
        ),
        ({"pnpm-lock.yaml": "lockfileVersion: '6.0'"} | package(), "pnpm@8"),
        ({"yarn.lock": "# yarn lockfile v1"} | package(), "yarn@1"),
        ({"yarn.lock": "__metadata:\n  version: 8"} | package(), "@yarnpkg/cli-dist@4"),
        (package(packageManager="pnpm@9.1.0+sha512.abc; id"), "pnpm@9.1.0"),
        ({"go.mod": "require example.com/a v1.0.0"}, "go mod download"),
    ],
)
def test_the_projects_own_installer_is_used(files, command):
    tests = {"a.test.js": ""} if "package.json" in files else {}

    assert any(step.endswith(command) for step in toolchain_of(files | tests).setup)


@pytest.mark.parametrize(
    ("files", "start"),
    [
        ({"Makefile": "test:\n\t./run", "test/run.c": ""}, "make -B test"),
        ({"a.test.js": 'require("node:test")'}, "node --test {TESTS}"),
        ({"Cargo.toml": "[workspace]"}, "cargo test --workspace --offline --no-fail-fast {TESTS}"),
        ({"Makefile": ".PHONY: test\nall check: a.o\n\t./run"}, "make check"),
        ({"Makefile": "test:\n\tpytest a\n\tpytest b"}, "make test"),
    ],
)
def test_the_test_command_follows_the_project(files, start):
    assert toolchain_of(files).test.startswith(start)


@pytest.mark.parametrize(
    "files",
    [{}, {"tool.py": ""}, package('echo "Error: no test specified" && exit 1'), {"Makefile": "test := 1\n"}],
)
def test_nothing_to_test_is_none(files):
    assert toolchain_of(files).test is None


@pytest.mark.parametrize(
    ("files", "detected"),
    [
        ({"setup.py": ""} | PYTHON_TESTS | package("jest"), "Python, pip, pytest"),
        ({"requirements.txt": "", "tool.py": "", "a.test.ts": ""} | package("jest"), "Node, npm, jest"),
        ({"go.mod": "", "a_test.go": "", "Makefile": "test:\n\tgo test ./..."}, "Go, go test"),
        ({"go.mod": "", "a_test.go": "", "vendor/a/test_a.py": "", "vendor/a/test_b.py": ""}, "Go, go test"),
        (
            {"Cargo.toml": '[dependencies]\npyo3 = "1"', "src/a.rs": "", "src/b.rs": "", "setup.py": ""}
            | PYTHON_TESTS,
            "Python, pip, pytest",
        ),
        ({"main.c": "", "Makefile": "test: main\n\t./main --check"} | PYTHON_TESTS, "make"),
        ({"Makefile": "test:\n\tpython -m unittest"} | PYTHON_TESTS, "Python, pip, pytest"),
    ],
)
def test_a_mixed_repository_goes_by_where_its_tests_are(files, detected):
    assert toolchain_of(files).detected == detected


@pytest.mark.parametrize("files", [{"uv.lock": ""}, {"poetry.lock": ""}, {"requirements-dev.txt": "mock"}])
def test_commands_are_written_as_a_person_would_and_still_count_as_detected(files):
    files = files | PYTHON_TESTS | {"pyproject.toml": "[project]"}
    detected = toolchain_of(files)

    written = workflows.config(detected, in_actions=False)

    assert not re.search("FLOW_|machine-python|incomplete", written)
    assert toolchain_of(files, **yaml.safe_load(written)).setup == detected.setup


def test_configured_commands_win():
    config = RepoConfig(setup=[], test="./check", testPaths=["qa/"], env={"A": "1"}, checks=["lint"])

    toolchain = detect(["setup.py"], lambda _: b"", config)

    assert (toolchain.setup, toolchain.test, toolchain.test_paths) == ([], "./check", ["qa/"])
    assert (toolchain.env, toolchain.checks, toolchain.detected, toolchain.needs) == (
        {"A": "1"},
        ["lint"],
        "",
        [],
    )


def test_setup_suits_the_configured_test_and_checks():
    files = {"setup.py": "", "a.test.js": "", "b.test.js": ""} | package("jest", dependencies={"a": "1"})

    assert toolchain_of(files, test="pytest -q").detected == "Python, pip"
    assert toolchain_of(files, test="pytest", checks=["npx eslint ."]).detected == "Python, pip, Node, npm"


@pytest.mark.parametrize(
    ("files", "config"),
    [
        ({"setup.py": ""}, {"setup": ["pip install ."]}),
        ({"setup.py": "", "requirements.txt": "./lib"}, {}),
        (package("jest", {"postinstall": "tsc"}, devDependencies={"jest": "1"}), {}),
    ],
)
def test_setup_runs_on_every_tree_when_it_may_copy_or_build_code(files, config):
    assert toolchain_of(files, **config).setup_inputs is None


@pytest.mark.parametrize(
    ("files", "read"),
    [
        ({"requirements.txt": "-rdeps/a.txt # not unread.py", "deps/a.txt": "-c b.txt"}, "deps/b.txt"),
        ({"requirements.txt": "vendor/a-1.0+x.whl"}, "vendor/a-1.0+x.whl"),
        ({"setup.py": "setup(scripts=['bin/shop'], readme='README.md')"}, "bin/shop"),
        ({"setup.py": "", "setup.cfg": "[options]\nscripts=\n  shop\n[flake8]\nexclude=unread.py"}, "shop"),
        ({"pyproject.toml": "[tool.setuptools.dynamic]\ndependencies.file = ['deps.in']"}, "deps.in"),
        (
            {"package.json": '{"dependencies":{"ava":""},"scripts":{"prepare":"./a.js","test":"ava"}}'},
            "a.js",
        ),
    ],
)
def test_a_file_that_an_install_names_is_a_setup_input(files, read):
    others = ["README.md"] + ["unread.py"] * ("package.json" not in files)
    inputs = toolchain_of(dict.fromkeys([read, *others], "") | files).setup_inputs

    assert list(GitIgnoreSpec.from_lines(inputs).match_files([read, *others])) == [read]


def test_an_extensions_sources_are_setup_inputs():
    assert "*.py" in toolchain_of({"setup.py": "setup(ext_modules=mypycify(paths))"}).setup_inputs
    assert "*.c" in toolchain_of({"setup.py": "", "fast.c": ""}).setup_inputs
    assert "*.c" not in toolchain_of({"setup.py": ""}).setup_inputs


def test_manifests_saved_on_windows_read_the_same():
    files = {"pyproject.toml": BUILD_SYSTEM, "Makefile": "test:\n\tpytest\n"} | package("jest")
    for path, text in files.items():
        saved = "\ufeff" + text.replace("\n", "\r\n")

        assert toolchain_of({path: saved}) == toolchain_of({path: text})


KEYS = st.sampled_from(["scripts", "test", "pretest", "main", "packageManager", "devDependencies", "jest"])
JSON = st.recursive(
    st.none() | st.integers() | st.text(" &\\{}") | st.sampled_from(["jest", "npm run test", "node --test"]),
    lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)
MANIFESTS = st.sampled_from(
    ["package.json", "pyproject.toml", "setup.cfg", "Cargo.toml", "Makefile", "go.mod"]
)
CONTENT = (
    st.binary()
    | JSON.map(lambda value: json.dumps(value).encode())
    | st.sampled_from([b"project = 1\ntool = []", b"[project]\ndependencies = [1, {}]", b"[" * 100_000])
)


@given(st.dictionaries(MANIFESTS, CONTENT))
def test_a_malformed_manifest_does_not_hide_the_tests(files):
    toolchain = detect([*files, *PYTHON_TESTS], lambda path: files.get(path, b""), RepoConfig())

    assert "pytest" in toolchain.test or toolchain.test.endswith("make test")
