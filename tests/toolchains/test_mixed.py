"""Repositories with several languages, or with projects in subfolders."""

import json

import pytest

from flowkeeper.engine.projects import commands_for
from flowkeeper.engine.toolchain import Suite, Toolchain
from flowkeeper.toolchains.paths import changes_runner_config, matcher_for_tests
from flowkeeper.toolchains.suite import run_suite
from flowkeeper.toolchains.test_runners.known import result_warnings
from tests.support.projects import outcomes, toolchain_of, write_files
from tests.support.shell import shell_in

PYTHON = {"requirements.txt": "six", "tests/test_a.py": "", "tests/test_b.py": ""}
NODE = {
    "package.json": json.dumps({"scripts": {"test": "node --test"}}),
    "test/a.test.js": "require('node:test')('adds', () => {});",
}
GO = {"go.mod": "module example.com/a", "a_test.go": "package a\nfunc TestA(t *testing.T) {}"}
RUST = {"Cargo.toml": "[package]", "src/lib.rs": "#[test]\nfn adds() {}"}


def under(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


def others(toolchain):
    return [suite.name for suite in toolchain.suites]


@pytest.mark.parametrize("files", [PYTHON, NODE, GO, RUST], ids=["python", "node", "go", "rust"])
def test_a_project_in_a_subfolder_is_set_up_and_tested_there(files):
    at_root, inside = toolchain_of(files), toolchain_of(under("apps/backend", files) | {"tool.py": ""})

    assert inside.setup == [f"cd apps/backend && {command}" for command in at_root.setup]
    assert inside.test == f"cd apps/backend && {at_root.test}"
    assert inside.suites == []


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (PYTHON | NODE, ["Node"]),
        (PYTHON | under("web", NODE) | under("agent", GO), ["Node in web", "Go in agent"]),
        (GO | under("contrib/redis", GO), ["Go in contrib/redis"]),
        (under("client", NODE) | under("server", NODE) | {"package.json": "{}"}, ["Node in server"]),
        (under("a", RUST) | under("b", RUST) | {"Cargo.toml": '[workspace]\nmembers = ["a", "b"]'}, []),
        (PYTHON | {"web/package.json": NODE["package.json"]}, []),
    ],
)
def test_every_project_with_tests_is_a_suite(files, expected):
    assert others(toolchain_of(files)) == expected


@pytest.mark.parametrize(
    "folder",
    [
        "examples/a",
        "docs",
        "website",
        "tests/cases/a",
        "pkg/testdata/a",
        "vendor/a",
        "src/a/templates/b",
        "a b",
    ],
)
def test_a_manifest_among_examples_fixtures_or_copied_code_is_no_project(folder):
    toolchain = toolchain_of(RUST | under(folder, GO | {"b_test.go": "", "c_test.go": ""}))

    assert (toolchain.needs[0], toolchain.suites) == ("cargo", [])


def test_a_subfolders_script_with_no_results_is_not_the_main_project():
    script = {"package.json": '{"scripts": {"test": "./e2e"}}', **{f"{name}.test.js": "" for name in "abc"}}

    assert toolchain_of(under("api", GO) | under("web", script)).test.startswith("cd api && ")


def test_projects_past_the_limit_are_still_named():
    files = {path: text for number in range(32) for path, text in under(f"m{number:02}", GO).items()}

    left_out = [suite.name for suite in toolchain_of(files).suites if suite.test is None]

    assert left_out == ["Go in m30", "Go in m31"]


def test_a_configured_command_is_all_that_is_tested_and_gets_its_folders_setup():
    toolchain = toolchain_of(under("api", PYTHON) | under("web", NODE), test="cd api && pytest -q")

    assert toolchain.suites == []
    assert toolchain.setup == toolchain_of(under("api", PYTHON)).setup


@pytest.mark.parametrize("command", ["pytest api", "./check"])
def test_a_command_configured_for_the_root_gets_its_programs_there(command):
    assert (
        toolchain_of(under("api", PYTHON), test=command).setup[-1].endswith(" .venv/bin/pip install pytest")
    )


def test_a_c_librarys_makefile_is_tested_beside_its_bindings():
    files = under("bindings/go", GO) | {"Makefile": "check:\n\t./run"}

    toolchain = toolchain_of(files | {"src/a.c": ""})

    assert (toolchain.test, others(toolchain)) == ("make check", ["Go in bindings/go"])
    assert toolchain_of(files).test.startswith("cd bindings/go && ")


def test_a_monorepos_project_has_its_languages_but_not_its_neighbours():
    toolchain = toolchain_of(GO | under("app", PYTHON | under("ui", NODE)), projects=[".", "app"])

    assert commands_for(toolchain, ["."]).suites == []
    [suite] = commands_for(toolchain, ["app"]).suites
    assert suite.test.startswith("cd app && cd ui && ")


def test_paths_are_judged_from_each_projects_folder():
    toolchain = toolchain_of(under("api", PYTHON) | under("web", NODE))

    assert matcher_for_tests(toolchain)("web/spec/a.js")
    assert not matcher_for_tests(toolchain)("web/src/spec/a.js")
    assert changes_runner_config("api/pluggy.py", None, b"", toolchain)


@pytest.mark.parametrize("path", [".rspec", "phpunit.xml", "api/phpunit.xml.dist", "spec/spec_helper.rb"])
def test_the_files_of_runners_that_are_only_ever_configured_are_protected(path):
    assert changes_runner_config(path, b"a", b"b", Toolchain(test="./check {REPORT}"))


def test_each_command_with_no_results_is_named_with_the_remedy():
    toolchain = Toolchain(test="pytest -q", suites=[Suite(name="C", test="./check")])

    [warning] = result_warnings(toolchain)

    assert "`./check`" in warning
    assert "JUnit XML to `{REPORT}`" in warning


def test_suites_are_merged_and_narrowed_to_those_that_the_files_concern(tmp_path):
    files = (
        under("client", NODE) | under("server", NODE) | {"shell/check": "exit 3", "server/test/a.json": ""}
    )
    write_files(tmp_path, files)
    found = toolchain_of(files)
    shell_suite = Suite(name="Shell", test="cd shell && sh check")
    toolchain = found.model_copy(update={"suites": [*found.suites, shell_suite]})
    server = {"Node in server: server/test/a.test.js::adds": "passed"}

    with shell_in(tmp_path) as shell:
        whole = run_suite(shell, toolchain, [])
        narrowed = run_suite(shell, toolchain, ["server/test/a.test.js"])
        for_fixture = run_suite(shell, toolchain, ["server/test/a.json"])

    assert outcomes(whole) == {
        "client/test/a.test.js::adds": "passed", **server, "Shell: the test command": "error",
    }  # fmt: skip
    assert (whole.whole, whole.exit_code) == (True, 3)
    for report in (narrowed, for_fixture):
        assert (outcomes(report), report.whole, report.exit_code) == (server, False, 0)


def test_a_failed_build_is_reported_with_its_first_error_and_hides_no_other_suite(tmp_path):
    build = "seq 500; echo a.c:3:1: error: no b; seq 500; false"
    toolchain = Toolchain(test="true", suites=[Suite(name="C", build=[build], test="true")])

    with shell_in(tmp_path) as shell:
        report = run_suite(shell, toolchain, [])

    assert outcomes(report) == {"the test command": "passed"}
    assert "\n\na.c:3:1: error: no b\n" in report.unloadable["C: the build"]
