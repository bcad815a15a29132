"""Against the real pytest: the one that runs these tests, shown to the sandbox."""

import sys

import pytest

from flowkeeper.toolchains.suite import run_suite
from tests.support.projects import outcomes, toolchain_of, write_files
from tests.support.shell import shell_in

PASSING = "def test_ok(): pass"
EVERY_OUTCOME = {
    "pytest.ini": "[pytest]\naddopts = -x",
    "shop.py": "def lazy():\n    import forgotten_dependency",
    "tests/base.py": "class Shared:\n    def test_inherited(self): pass",
    "tests/test_broken.py": "from shop import not_yet",
    "tests/test_shop.py": """\
        import unittest, pytest, shop
        from base import Shared

        def test_fails():
            assert 1 + 1 == 3
        def test_imports():
            from shop import not_yet
        def test_code_cannot_import():
            shop.lazy()
        @pytest.fixture
        def broken(): raise OSError
        def test_fixture(broken): pass
        @pytest.fixture
        def untidy():
            yield
            raise OSError
        def test_fails_untidily(untidy): assert False
        @pytest.mark.xfail
        def test_known(): assert False
        @pytest.mark.parametrize("text", ["a.b", "a.b"])
        def test_each(text): pass
        class TestChild(Shared): pass
        class Old(unittest.TestCase):
            def setUp(self): raise OSError
            def test_set_up(self): pass
        class Parts(unittest.TestCase):
            def test_parts(self):
                for number in (0, 1, 0):
                    with self.subTest(number): self.assertEqual(number, 0)
    """,
}


@pytest.fixture
def run(tmp_path):
    def run(files, changed=(), **config):
        write_files(tmp_path, files)
        toolchain = toolchain_of(files, setup=[], **config)
        with shell_in(tmp_path, sandbox_paths=sys.prefix) as shell:
            shell.run(f"ln -sfn {sys.prefix} .venv")
            return run_suite(shell, toolchain, list(changed))

    return run


def test_only_a_test_that_ran_and_failed_counts_as_failed(run):
    report = run(EVERY_OUTCOME)

    assert {name.removeprefix("tests/test_shop.py::"): value for name, value in outcomes(report).items()} == {
        "test_fails": "failed",
        "test_imports": "error",
        "test_code_cannot_import": "failed",
        "test_fixture": "error",
        "test_fails_untidily": "failed",
        "test_known": "skipped",
        "test_each[a.b0]": "passed",
        "test_each[a.b1]": "passed",
        "TestChild::test_inherited": "passed",
        "Old::test_set_up": "error",
        "Parts::test_parts": "failed",
    }
    failure = report.cases["tests/test_shop.py::test_fails"]
    assert (failure.file, failure.line) == ("tests/test_shop.py", 4)
    assert "== 3" in failure.message
    assert list(report.unloadable) == ["tests/test_broken.py"]
    assert "not_yet" in report.unloadable["tests/test_broken.py"]


def test_narrowing_keeps_ids_and_treats_odd_names_as_text(run, tmp_path):
    odd = "tests/-p it's; touch planted &_test.py"
    files = {"tests/pytest.ini": "[pytest]", odd: PASSING, "tests/test_other.py": PASSING}

    whole, narrowed = run(files), run(files, [odd, "tests/test_deleted.py"])

    assert (whole.whole, narrowed.whole) == (True, False)
    assert list(narrowed.cases) == [f"{odd}::test_ok"]
    assert narrowed.cases.keys() < whole.cases.keys()
    assert not (tmp_path / "planted").exists()


def test_a_module_that_cannot_load_leaves_zero_tests(run):
    report = run({"test_a.py": "def test_a(:"}, ["test_a.py"])

    assert (report.cases, list(report.unloadable)) == ({}, ["test_a.py"])


def test_zero_tests_are_told_from_a_crash(run):
    empty = run({"test_a.py": ""})
    crashed = run({"test_a.py": "import os\ndef test_a(): os._exit(0)"})

    assert (empty.cases, empty.unloadable) == ({}, {})
    assert crashed.cases == {}
    assert "left no report" in crashed.unloadable["the test command"]


def test_a_unittest_suite_in_tests_py_is_found(run):
    source = "import unittest\nclass Basics(unittest.TestCase):\n    def test_ok(self): pass"

    assert outcomes(run({"tests.py": source})) == {"tests.py::Basics::test_ok": "passed"}


def test_a_configured_command_may_change_folder(run):
    files = {"api/tests/test_a.py": PASSING, "api/tests/test_b.py": PASSING}

    report = run(
        files, ["api/tests/test_a.py"], test='cd api && python -m pytest {TESTS} --junitxml="{REPORT}"'
    )

    assert outcomes(report) == {"api/tests/test_a.py::test_ok": "passed"}


def test_pytest_reports_through_make(run):
    report = run({"Makefile": "PY = python3\ntest:\n\t$(PY) -m pytest\n", "test_a.py": PASSING})

    assert outcomes(report) == {"test_a.py::test_ok": "passed"}
    assert report.cases["test_a.py::test_ok"].line == 1


def test_a_configured_pytest_gives_results_unasked(run):
    report = run({"test_a.py": PASSING}, test="python -m pytest -q")

    assert list(outcomes(report).values()) == ["passed"]
