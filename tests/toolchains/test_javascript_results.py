"""Against the real node --test, jest and vitest."""

import json

import pytest

from flowkeeper.toolchains.suite import run_suite
from tests.support.projects import outcomes, set_up, toolchain_of, write_files
from tests.support.shell import shell_in

TESTS = """
describe("cart", () => {
  it("adds", () => {});
  it("adds", () => { throw new Error("got 2"); });
  it.skip("later", () => {});
  it("imports", async () => { await LOAD("../not-yet.js"); });
  it("cannot import", async () => { await (await LOAD("../shop.js")).lazy(); });
});
describe("hooked", () => {
  beforeEach(() => { throw new Error("no database"); });
  it("never starts", () => {});
});
"""
COMMON_JS = {
    "shop.js": 'exports.lazy = () => require("./forgotten.js");',
    "test/broken.test.js": 'require("../not-yet.js");',
}
NODE_TEST = 'const { describe, it, beforeEach } = require("node:test");'
VITEST = 'import { describe, it, beforeEach } from "vitest";'


def project(package, prelude, load, rest):
    return rest | {
        "package.json": json.dumps(package),
        "test/cart.test.js": prelude + TESTS.replace("LOAD", load),
        "test/-o it's.test.js": prelude + 'it("adds", () => {});',
    }


PROJECTS = {
    "node": project({"scripts": {"test": "eslint . && node --test"}}, NODE_TEST, "require", COMMON_JS),
    "jest": project(
        {"scripts": {"test": "jest"}, "devDependencies": {"jest": "29.7.0"}}, "", "require", COMMON_JS
    ),
    "vitest": project(
        {
            "type": "module",
            "packageManager": "pnpm@9.15.9",
            "scripts": {"test": "vitest"},
            "devDependencies": {"vitest": "3.2.4", "vite": "6.3.5"},
        },
        VITEST,
        "import",
        {
            "shop.js": 'export const lazy = () => import("./forgotten.js");',
            "test/broken.test.js": 'import "../not-yet.js";',
        },
    ),
}


@pytest.mark.parametrize("runner", PROJECTS)
def test_each_runner_gives_the_same_results(runner, tmp_path):
    write_files(tmp_path, PROJECTS[runner])
    toolchain = toolchain_of(PROJECTS[runner])
    with shell_in(tmp_path, network=True) as shell:
        set_up(shell, toolchain)
    with shell_in(tmp_path) as shell:
        whole = run_suite(shell, toolchain, [])
        narrowed = run_suite(shell, toolchain, ["test/-o it's.test.js"])

    assert outcomes(whole) == {
        "test/-o it's.test.js::adds": "passed",
        "test/cart.test.js::cart > adds": "passed",
        "test/cart.test.js::cart > adds #2": "failed",
        "test/cart.test.js::cart > later": "skipped",
        "test/cart.test.js::cart > imports": "error",
        "test/cart.test.js::cart > cannot import": "failed",
        "test/cart.test.js::hooked > never starts": "error",
    }
    failure = whole.cases["test/cart.test.js::cart > adds #2"]
    assert (failure.file, failure.line) == ("test/cart.test.js", None if runner == "vitest" else 4)
    assert "got 2" in failure.message
    assert "node_modules" not in failure.message
    assert list(whole.unloadable) == ["test/broken.test.js"]
    assert "not-yet" in whole.unloadable["test/broken.test.js"]
    assert (narrowed.whole, outcomes(narrowed)) == (False, {"test/-o it's.test.js::adds": "passed"})
    assert not list(tmp_path.glob("*lock*"))


def test_a_file_without_tests_is_zero_tests(suite):
    report = suite({"package.json": "{}", "test/empty.test.js": ""})

    assert (report.cases, report.unloadable) == ({}, {})


@pytest.mark.parametrize(
    "config",
    [{}, {"test": "node --test --test-reporter=junit --test-reporter-destination={REPORT} {TESTS}"}],
    ids=["make", "configured"],
)
def test_nodes_own_junit_is_read(suite, config):
    files = PROJECTS["node"] | {"package.json": '{"scripts": {"test": "false"}}'}
    files["Makefile"] = "test:\n\tnode --test\n"

    report = suite(files, ["test/cart.test.js"], **config)

    assert report.whole
    assert list(report.unloadable) == ["test/broken.test.js"]
    assert sorted(outcomes(report).values()) == [
        "error", "error", "failed", "failed", "passed", "passed", "skipped",
    ]  # fmt: skip


def test_another_test_script_gives_exit_codes_only(suite):
    report = suite({"package.json": '{"scripts": {"test": "echo checked && exit 3"}}'})

    assert (report.exit_code, report.cases) == (3, None)
    assert "checked" in report.log
