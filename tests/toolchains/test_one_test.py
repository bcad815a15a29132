"""The command that an agent is given for one test."""

import json
import re
import sys

import pytest

from flowkeeper.engine.protocol import Case, SuiteReport
from flowkeeper.engine.toolchain import Suite, Toolchain
from flowkeeper.toolchains.selecting import one_test, whole_suite
from flowkeeper.toolchains.suite import run_suite
from tests.support.compiled import CACHES
from tests.support.node_projects import RUNNERS, install
from tests.support.projects import toolchain_of, write_files
from tests.support.shell import shell_in

ODD = "it's $(touch pwned) (a+b)"


def javascript(runner, script):
    def test(name, word):
        return (
            f"it({json.dumps(name)}, () => {{ console.log('RAN-{word}'); assert({int(word == 'other')}); }});"
        )

    tests = test(ODD, "wanted") + test(f"{ODD} too", "other") + test(f"so {ODD}", "other")
    return {
        "package.json": json.dumps({"scripts": {"test": script}}),
        "shop.cjs": "",
        "test/a b.test.js": f"{RUNNERS[runner][1]} describe('cart', () => {{ {tests} }});",
    }


PYTEST = f"""\
    import pytest
    @pytest.mark.parametrize("word", ["other", "wanted"], ids=["a", {ODD!r}])
    def test_a(word): print("RAN-" + word); assert word == "other"
"""
UNITTEST = """\
    import unittest
    class T(unittest.TestCase):
        def test_a(self): print("RAN-wanted"); self.fail()
        def test_ab(self): print("RAN-other")
"""
GO = """\
    package a
    import "testing"
    func TestA(t *testing.T) {
        t.Run("a+b (c)", func(t *testing.T) { println("RAN-wanted"); t.Fail() })
        t.Run("a+b (c) too", func(t *testing.T) { println("RAN-other") })
    }
    func TestAB(t *testing.T) { println("RAN-other") }
"""
PYTHON = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m"
PROJECTS = {
    "pytest": ({"api/test_a.py": PYTEST}, {}, {"test": f"cd api && {PYTHON} pytest -s {{TESTS}}"}),
    "unittest": ({"t/test_a.py": UNITTEST}, {}, {"test": f"{PYTHON} unittest discover -s t"}),
    "node": (javascript("node", "node --test test/*.js"), {}, {}),
    "jest": (javascript("jest", "jest --testPathIgnorePatterns a/b"), {"jest": "29.7.0"}, {}),
    "mocha": (javascript("mocha", "mocha 'test/*.js'"), {"mocha": "11.7.1"}, {}),
    "go": ({"go.mod": "module shop\n\ngo 1.20\n", "a/a_test.go": GO}, {}, {}),
}


@pytest.mark.parametrize("runner", PROJECTS)
def test_it_runs_the_failing_test_and_no_other(runner, tmp_path):
    files, packages, config = PROJECTS[runner]
    write_files(tmp_path, files)
    install(tmp_path, packages)
    toolchain = toolchain_of(files, setup=[], **config)
    CACHES[".cache/go-build"].mkdir(parents=True, exist_ok=True)
    with shell_in(tmp_path, caches=CACHES, sandbox_paths=f"{sys.prefix}:{sys.base_prefix}") as shell:
        report = run_suite(shell, toolchain, [])
        failing = max((name for name, case in report.cases.items() if case.outcome == "failed"), key=len)
        rerun = one_test(toolchain, report, failing)
        done = shell.run(rerun.command, env=toolchain.env)

    printed = re.findall(r"(?m)RAN-\w+$", done.output)
    assert rerun.is_alone and done.exit_code and "RAN-wanted" in printed, (rerun, done.output)
    assert "RAN-other" not in printed and not list(tmp_path.rglob("pwned"))


@pytest.mark.parametrize(
    ("configured", "test", "file", "command", "is_alone"),
    [
        ("cargo test {TESTS}", "shop/src/lib.rs::t::a", "src/lib.rs", "cargo test t::a -- --exact", True),
        ("ctest {TESTS}", "Cart.Adds", "", r"ctest -R '^Cart\.Adds( +#.*)?$'", True),
        (
            "gradle test {TESTS}",
            "core/src/test/java/ATest.java::In::adds[1]",
            "core/src/test/java/ATest.java",
            "gradle test '--tests=*ATest$In.adds' --project-dir=core",
            True,
        ),
        ("pytest t", "t/test_a.py::T::test_a[1]", "t/test_a.py", "pytest t -k 'T and test_a'", True),
        ("pytest {TESTS}", "test_a.py::test_a[0x...]", "test_a.py", "pytest ./test_a.py::test_a", True),
        ("npm test # jest", "a.test.js::adds", "a.test.js", "npm test", False),
        ("tap -j1 # tap {TESTS}", "test/a.js::adds", "test/a.js", "tap -j1 ./test/a.js", False),
        ("tape t/*.js # tape {TESTS}", "t/a.js::adds", "t/a.js", "tape t/*.js", False),
        ("run {TESTS} {REPORT}", "a_spec.rb::adds", "a_spec.rb", "run ./a_spec.rb /tmp/report.xml", False),
        (
            "failed=0; jest || failed=1; exit $failed # jest {TESTS}",
            "a.test.js::adds #2",
            "a.test.js",
            "(failed=0; jest '--testNamePattern=^adds$' ./a.test.js || failed=1; exit $failed)",
            True,
        ),
    ],
)  # fmt: skip
def test_each_form_of_command_is_aimed_as_far_as_it_can_be(configured, test, file, command, is_alone):
    report = SuiteReport(exit_code=1, cases={test: Case("failed", file)})

    assert one_test(Toolchain(test=configured), report, test) == (command, is_alone)


def test_another_folders_suite_is_built_and_run_with_its_own_programs_and_variables():
    suite = Suite(name="web", test="cd web && jest # jest {TESTS}", build=["cd web && tsc"], env={"A": "b c"})
    report = SuiteReport(exit_code=1, cases={"web: web/a.test.js::adds": Case("failed", "web/a.test.js")})

    rerun = one_test(Toolchain(test="pytest {TESTS}", suites=[suite]), report, "web: web/a.test.js::adds")

    enter = '(cd web && PATH="$PWD/.venv/bin:$PWD/node_modules/.bin:$PATH" &&'
    assert rerun.command.split(" &&\n") == [
        "export 'A=b c'",
        f"{enter} tsc)",
        f"{enter} jest '--testNamePattern=^adds$' ./a.test.js)",
    ]


def test_the_whole_suites_command_has_no_placeholder_and_prints_for_a_reader():
    commands = ["go test -json -count=1 {TESTS}", "pytest {TESTS} --junitxml={REPORT}", "jest # jest {TESTS}"]

    assert list(map(whole_suite, commands)) == ["go test -count=1 ./...", "pytest", "jest"]
