"""What is made of a package.json."""

import json

import pytest

from flowkeeper.toolchains.paths import changes_runner_config
from flowkeeper.toolchains.test_runners.known import runner_in
from tests.support.projects import toolchain_of

SOURCE = {"src/a.js": "", "test/a.js": "require('../src/a')"}
BUILT = {"src/a.ts": "", "test/a.js": "require('..')"}


def package(scripts, **fields):
    return {"package.json": json.dumps({"name": "shop", "main": "dist/a.js", "scripts": scripts, **fields})}


def workflow(*commands):
    steps = [{"run": command} for command in commands]
    job = {"runs-on": "ubuntu-latest", "steps": steps}
    return {".github/workflows/ci.yml": json.dumps({"on": "push", "jobs": {"test": job}})}


def calls(toolchain):
    """The test command's own steps."""
    command = toolchain.test.partition(" # ")[0].removeprefix("failed=0; ").removesuffix("; exit $failed")
    return [step.removesuffix(" || failed=1") for step in command.split("; ")]


@pytest.mark.parametrize(
    ("scripts", "expected"),
    [
        ({"test": "xo && c8 ava && tsd"}, ["ava"]),
        ({"test": "npm run -s unit -- --bail", "unit": "TZ=UTC jest --watch"}, ["TZ=UTC jest --bail"]),
        ({"pretest": "npm run lint", "test": "mocha", "posttest": "npm audit", "lint": "./lint"}, ["mocha"]),
        ({"test": "run-s lint test:*", "lint": "./lint", "test:a": "ava", "test:b": "tap"}, ["ava", "tap"]),
        ({"test": "pnpm run /^test:/", "test:types": "tsc", "test:unit": "pnpm vitest run"}, ["vitest run"]),
        ({"test": "concurrently npm:unit 'tsc --noEmit'", "unit": "npx --no jasmine"}, ["jasmine"]),
        ({"test": "cross-env A='b && c' nyc -r lcov yarn unit", "unit": "tape t/*"}, ["A='b && c' tape t/*"]),
        ({"test": "istanbul cover _mocha -- -R dot"}, ["_mocha -R dot"]),
        ({"test": "nyc -i esm mocha"}, ["nyc -i esm --silent --check-coverage=false env mocha"]),
        ({"test": "tape test/*.js | tap-spec"}, ["tape test/*.js"]),
        ({"test": "mocha $npm_package_config_specs"}, ["npm run --ignore-scripts test"]),
        ({"test": "npm run unit", "unit": "npm test && mocha"}, ["mocha"]),
        ({"test": "mocha && uvu"}, ["mocha", "uvu"]),
        ({"test": "uvu && node test/version.js"}, ["npm test"]),
        ({"test": "ava # for now"}, ["ava"]),
        ({"test:unit": "vitest"}, ["vitest"]),
    ],
)
def test_the_runner_is_found_anywhere_in_the_script(scripts, expected):
    assert calls(toolchain_of(package(scripts) | SOURCE)) == expected


def test_a_program_that_hides_the_installed_runner_is_run_as_it_is():
    files = package({"test": "eslint . && grunt test"}, devDependencies={"mocha": "10"})

    assert toolchain_of(files).test == "grunt test # mocha {TESTS}"


@pytest.mark.parametrize("command", ["go test ./tap", "cargo test -p tape"])
def test_another_languages_package_is_not_taken_for_a_runner(command):
    assert runner_in(command).name == " ".join(command.split()[:2])


def test_a_script_that_is_a_test_may_be_corrected():
    toolchain = toolchain_of(package({"test": "node test/a.js"}) | SOURCE)

    assert not changes_runner_config("test/a.js", b"1", b"2", toolchain)


def test_ci_gives_the_command_and_the_install_options():
    files = package({"verify": "mocha"}, devDependencies={"mocha": "10"}) | SOURCE
    ci = workflow("npm ci --legacy-peer-deps", "./deploy.sh", "npm run verify -- --recursive", "npm test")

    toolchain = toolchain_of(files | ci)

    assert toolchain.setup[0].endswith(" --legacy-peer-deps")
    assert (calls(toolchain), toolchain.build) == (["mocha --recursive"], [])


@pytest.mark.parametrize(
    ("scripts", "files", "build"),
    [
        ({"build": "rollup"}, SOURCE, []),
        ({"build": "rollup", "pretest": "npm run build"}, SOURCE, []),
        ({"prepare": "rollup"}, SOURCE, []),
        ({"build": "rollup"}, SOURCE | {"test/b.js": "/*\nimport a from 'shop';\n*/"}, []),
        ({"build": "eslint . && rollup"}, BUILT, ["rollup"]),
        ({"prepare": "husky && tsc"}, BUILT, ["tsc || [ $? = 2 ]"]),
        ({"build": "rollup"}, SOURCE | {"test/b.js": "import a from 'shop';"}, ["rollup"]),
        ({"build": "rollup"}, BUILT | {"dist/a.js": ""}, ["rollup"]),
        ({"build": "peggy"}, SOURCE | {"src/a.js": "require('./b')", ".gitignore": "src/b.js"}, ["peggy"]),
        ({"build": "rollup"}, SOURCE | {"test/b.js": "read('dist/a.js')"}, ["rollup || true"]),
        ({"build": "rollup && echo {} >dist/a.json && echo done"}, BUILT, ["rollup", "echo {} >dist/a.json"]),
        ({"build": "rollup"}, SOURCE | {"test/b.js": "ignore(['dist'])"}, []),
        ({"pretest": "mkdir tmp"}, SOURCE, ["mkdir tmp || true"]),
    ],
)
def test_the_project_is_built_only_when_its_tests_need_it(scripts, files, build):
    toolchain = toolchain_of(package({"test": "mocha"} | scripts) | files)

    assert toolchain.build == build
    assert toolchain.setup_inputs is not None


def test_a_configured_command_gets_the_build_that_an_install_would_have_made():
    files = package({"test": "mocha", "prepare": "rollup"}, devDependencies={"mocha": "10"}) | BUILT

    assert toolchain_of(files, test="npm test").build == ["rollup"]


@pytest.mark.parametrize(
    ("root", "tested"),
    [
        (package({"test": "turbo run test"}, workspaces=["packages/*"]), ["b", "a"]),
        (
            package({"test": "yarn workspaces foreach -A run test"}, workspaces={"packages": ["**"]}),
            ["b", "a"],
        ),
        (package({"test": "npm test -w a"}, workspaces=["packages/*"]), ["a"]),
        (package({}) | {"pnpm-workspace.yaml": "packages:\n  - 'packages/*' # all\n"}, ["b", "a"]),
    ],
)
def test_a_workspaces_packages_are_tested_after_their_dependencies(root, tested):
    files = dict(root)
    for folder, needs in {"packages/a": {"b": "*"}, "packages/b": {}, "packages/examples": {}}.items():
        fields = {"name": folder.partition("/")[2], "scripts": {"test": "ava"}, "dependencies": needs}
        files |= {f"{folder}/package.json": json.dumps(fields), f"{folder}/test.js": ""}

    toolchain = toolchain_of(files)

    commands = [toolchain.test, *(suite.test for suite in toolchain.suites)]
    assert [command.split()[1] for command in commands] == [f"packages/{name}" for name in tested]
