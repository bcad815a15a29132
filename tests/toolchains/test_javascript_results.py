"""Against the real JavaScript runners."""

import json

import pytest

from flowkeeper.toolchains.suite import run_suite
from tests.support.node_projects import deadly_file, file_of, install, project_of
from tests.support.projects import outcomes, toolchain_of, write_files
from tests.support.shell import shell_in

JEST = {"jest": "29.7.0"}
MOCHA = {"mocha": "11.7.1"}
VERSIONS = [
    ("node", {}),
    ("jest", JEST),
    ("vitest", {"vitest": "3.2.4", "vite": "6.3.5"}),
    ("mocha", MOCHA),
    ("mocha", {"mocha": "3.5.3"}),
    ("jasmine", {"jasmine": "5.6.0"}),
    ("tape", {"tape": "5.9.0"}),
    ("tap", {"tap": "16.3.10"}),
    ("ava", {"ava": "6.4.1"}),
]
EXPECTED = {
    "cart > adds": ("passed", 2),
    "cart > adds #2": ("failed", 3),
    "cart > later": ("skipped", 4),
    "cart > row 1": ("passed", 5),
    "cart > row 2": ("failed", 5),
}
HOOKED, PARENT = {"hooked > never starts": ("error", 9)}, {"cart": ("passed", 1)}


def of_file(report, file):
    return {name.removeprefix(f"{file}::"): case for name, case in report.cases.items() if case.file == file}


def manifest(script, scripts=None, **fields):
    return {"package.json": json.dumps({"scripts": {"test": script} | (scripts or {}), **fields})}


@pytest.mark.parametrize(("runner", "dependencies"), VERSIONS, ids=str)
def test_each_runner_gives_the_same_results_and_survives_hangs_and_crashes(runner, dependencies, tmp_path):
    files = project_of(runner, dependencies)
    write_files(tmp_path, files)
    install(tmp_path, dependencies)
    toolchain = toolchain_of(files)
    with shell_in(tmp_path) as shell:
        whole = run_suite(shell, toolchain, [])
        if runner in ("jest", "vitest", "mocha", "jasmine"):
            listed = run_suite(shell, toolchain, [], lists=True)
            assert (listed.is_listing, listed.cases.keys()) == (True, whole.cases.keys())
            assert listed.cases["test/cart.test.js::cart > row 2"].outcome == "skipped"
        write_files(tmp_path, {"test/deadly.test.js": deadly_file(runner)})
        narrowed = run_suite(shell, toolchain, ["test/-o it's.test.js", "test/deadly.test.js"], 3)

    cart = of_file(whole, "test/cart.test.js")
    rest = {"ava": {}, "tap": PARENT, "tape": PARENT}.get(runner, HOOKED)
    assert {name: (case.outcome, case.line) for name, case in cart.items()} == EXPECTED | rest
    first_line, first_frame, *_ = cart["cart > adds #2"].message.splitlines()
    assert first_line.startswith("TypeError: Cannot read properties of undefined")
    assert "(shop.cjs:3:" in first_frame
    assert "node_modules" not in cart["cart > adds #2"].message
    assert list(whole.unloadable) == ["test/broken.test.js"]
    assert "not-yet" in whole.unloadable["test/broken.test.js"]
    assert (whole.whole, whole.exit_code > 0) == (True, True)

    assert (narrowed.whole, narrowed.cut_short, narrowed.unloadable) == (False, False, {})
    assert {name: (case.outcome, case.hung) for name, case in narrowed.cases.items()} == {
        "test/-o it's.test.js::adds": ("passed", False),
        "test/deadly.test.js::before": ("passed", False),
        "test/deadly.test.js::spins": ("failed", True),
        "test/deadly.test.js::between": ("passed", False),
        "test/deadly.test.js::dies": ("failed", False),
        "test/deadly.test.js::after": ("passed", False),
    }
    assert "test/-o it's.test.js::adds" in whole.cases


def node_project(script="node --test", scripts=None, **bodies):
    return manifest(script, scripts) | {"shop.cjs": "", "test/a.js": file_of("node", **bodies)}


def test_a_runner_that_is_called_twice_names_each_run_though_the_first_fails(suite):
    script = "cross-env TZ=Asia/Tokyo c8 --100 node --test && npm run lint && node --test"
    files = node_project(script, {"lint": "exit 1"}, zone="assert.notEqual(process.env.TZ, 'Asia/Tokyo')")

    report = suite(files, ["test/a.js"])

    assert outcomes(report) == {"test/a.js::zone": "failed", "test/a.js::zone[run 2]": "passed"}
    assert (report.whole, report.exit_code) == (False, 1)


def test_a_script_that_sets_node_options_keeps_them_and_its_results(suite):
    files = node_project("NODE_OPTIONS=--no-deprecation node --test", quiet="assert(process.noDeprecation)")

    assert outcomes(suite(files)) == {"test/a.js::quiet": "passed"}


@pytest.mark.parametrize("body", ["process.exit(0)", "await new Promise(() => {})"])
def test_a_test_that_ends_the_process_has_failed_and_the_rest_run(suite, body):
    report = suite(node_project(ends=body, next=""))

    assert outcomes(report) == {"test/a.js::ends": "failed", "test/a.js::next": "passed"}


def test_a_timer_that_a_failed_test_left_does_not_hold_up_the_run(suite):
    report = suite(node_project(leaks="setInterval(() => {}, 1000); assert(false)"))

    assert (outcomes(report), report.unloadable) == ({"test/a.js::leaks": "failed"}, {})


def test_what_a_test_starts_is_not_part_of_the_suite(suite):
    files = node_project(
        "node --test test/a.js", outer="require('child_process').spawnSync('node', ['inner.js'])"
    )

    report = suite(files | {"inner.js": "require('node:test')('inner', () => { throw 1; });"})

    assert outcomes(report) == {"test/a.js::outer": "passed"}


def test_a_changed_helper_runs_the_whole_suite(suite):
    files = node_project(first="") | {
        "test/b.js": file_of("node", second=""),
        "test/help.js": "exports.a = 1;",
    }

    assert suite(files, ["test/b.js", "test/help.js"]).whole
    assert list(suite(files, ["test/b.js"]).cases) == ["test/b.js::second"]


def test_a_file_that_is_reached_only_through_another_is_still_run(suite):
    files = node_project("node --test test/index.js", inner="") | {"test/index.js": "require('./a.js');"}

    report = suite(files, ["test/a.js"])

    assert (report.whole, outcomes(report)) == (True, {"test/index.js::inner": "passed"})


def test_a_script_of_bare_assertions_is_one_test(suite):
    files = manifest("node test/a.js && node test/b.js") | {
        "test/a.js": "require('assert').equal(1, 2);",
        "test/b.js": "require('assert').equal(2, 2);",
    }

    report = suite(files)

    assert outcomes(report) == {"test/a.js::(top level)": "failed", "test/b.js::(top level)": "passed"}
    assert "1 == 2" in report.cases["test/a.js::(top level)"].message


def test_a_script_that_starts_a_runner_gives_that_runners_tests(suite):
    starter = "require('child_process').spawnSync('node', ['--test', 'test/a.js']);"

    report = suite(node_project("node test.js", adds="") | {"test.js": starter})

    assert outcomes(report) == {"test/a.js::adds": "passed"}


def test_a_quoted_glob_finds_the_projects_own_tests(suite):
    files = node_project("node --test '**/a.js'", {"pretest": "exit 1"}, adds="")

    report = suite(files | {"node_modules/other/a.js": "throw 1;"})

    assert (report.exit_code, outcomes(report)) == (0, {"test/a.js::adds": "passed"})


def test_compiled_tests_are_built_on_each_tree_and_go_by_their_source(suite):
    build = "mkdir -p dist/test && cp src/test/a.ts dist/test/a.js && cp src/shop.cjs dist"
    files = manifest("node --test dist/test/*.js", {"build": build}) | {"src/shop.cjs": ""}

    before = suite(files | {"src/test/a.ts": file_of("node", adds="assert(false)")}, ["src/test/a.ts"])
    after = suite(files | {"src/test/a.ts": file_of("node", adds="")}, ["src/test/a.ts"])

    assert (before.whole, outcomes(before)) == (False, {"src/test/a.ts::adds": "failed"})
    assert outcomes(after) == {"src/test/a.ts::adds": "passed"}


def test_each_package_of_a_workspace_is_tested_and_builds_what_it_imports(suite):
    files = manifest("npm test --workspaces", {"prepare": "husky"}, workspaces=["packages/*"])
    packages = {
        "app": {"scripts": {"test": "node --test"}, "dependencies": {"money": "*"}},
        "money": {"main": "dist/index.js", "scripts": {"test": "node --test", "build": "cp -r src dist"}},
    }
    for name, fields in packages.items():
        files[f"packages/{name}/package.json"] = json.dumps({"name": name, "version": "1.0.0", **fields})
        files[f"packages/{name}/a.test.js"] = "require('node:test')('loads', () => require('money').cents());"
    files["packages/money/src/index.js"] = "exports.cents = () => 100;"

    whole, narrowed = suite(files), suite(files, ["packages/app/a.test.js"])

    assert {case.file: case.outcome for case in whole.cases.values()} == {
        "packages/app/a.test.js": "passed",
        "packages/money/a.test.js": "passed",
    }
    assert [whole.cases[name].file for name in narrowed.cases] == ["packages/app/a.test.js"]


def test_an_install_survives_engines_hooks_and_a_lock_file_out_of_step(suite, tmp_path):
    lock = '{"lockfileVersion": 3, "packages": {"": {}}}'
    fields = {"engines": {"node": "0.8"}, "dependencies": {"local": "file:local"}}
    files = node_project(loads="require('local')") | manifest(
        "node --test", {"postinstall": "exit 1"}, **fields
    )
    files |= {".npmrc": "engine-strict=true", "package-lock.json": lock}
    files |= {"local/package.json": '{"name": "local", "version": "1.0.0"}', "local/index.js": ""}

    assert outcomes(suite(files)) == {"test/a.js::loads": "passed"}
    assert (tmp_path / "package-lock.json").read_text() == lock


@pytest.mark.parametrize(
    "config", [{"test": "npm test"}, {"test": "npx mocha {TESTS}"}, {"test": "make test"}]
)
def test_a_configured_command_gives_each_result(config, tmp_path):
    files = manifest("mocha") | {"shop.cjs": "", "test/a.js": file_of("mocha", adds="assert(false)")}
    files["Makefile"] = ".PHONY: test\ntest:\n\tmocha\n"
    write_files(tmp_path, files)
    install(tmp_path, MOCHA)
    with shell_in(tmp_path) as shell:
        report = run_suite(shell, toolchain_of(files, setup=[], **config), [])

    assert outcomes(report) == {"test/a.js::adds": "failed"}


def test_the_command_that_an_earlier_release_stored_keeps_its_ids(tmp_path):
    command = "jest --ci --passWithNoTests --json --outputFile={REPORT} --testLocationInResults {TESTS}"
    files = project_of("jest", {})
    write_files(tmp_path, files)
    install(tmp_path, JEST)
    with shell_in(tmp_path) as shell:
        report = run_suite(shell, toolchain_of(files, test=command), ["test/-o it's.test.js"])

    assert (report.whole, outcomes(report)) == (False, {"test/-o it's.test.js::adds": "passed"})


def test_a_file_without_tests_is_zero_tests(suite):
    report = suite({"package.json": "{}", "test/empty.test.js": ""})

    assert (report.cases, report.unloadable) == ({}, {})


def test_nodes_own_junit_is_read(suite):
    command = "node --test --test-reporter=junit --test-reporter-destination={REPORT} {TESTS}"

    report = suite(project_of("node", {}), ["test/cart.test.js"], test=command)

    assert report.whole
    assert list(report.unloadable) == ["test/broken.test.js"]
    assert sorted(outcomes(report).values()) == [
        "error", "failed", "failed", "passed", "passed", "passed", "skipped",
    ]  # fmt: skip


def test_another_test_script_gives_exit_codes_only(suite):
    report = suite(manifest("echo checked && exit 3"))

    assert (report.exit_code, report.cases) == (3, None)
    assert "checked" in report.log
