"""Against the real pytest: the one that runs these tests, shown to the sandbox."""

import re
import sys
from functools import partial
from pathlib import Path

import pytest

from tests.support.projects import outcomes
from tests.support.python import environment_with, short_outcomes, suite_under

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
    return partial(suite_under, Path(sys.prefix), tmp_path)


def test_only_a_test_that_ran_and_failed_counts_as_failed(run):
    report = run(EVERY_OUTCOME)

    assert {name.removeprefix("tests/test_shop.py::"): value for name, value in outcomes(report).items()} == {
        "test_fails": "failed",
        "test_imports": "failed",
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


def test_a_listing_has_the_ids_of_a_run_and_runs_one_test(run):
    listed, whole = run(EVERY_OUTCOME, lists=True), run(EVERY_OUTCOME)

    assert (listed.cases.keys(), listed.unloadable.keys()) == (whole.cases.keys(), whole.unloadable.keys())
    assert (listed.is_listing, list(outcomes(listed).values()).count("failed")) == (True, 1)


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


def test_a_coroutine_that_no_plugin_runs_shows_no_bug(run):
    report = run({"tests/test_a.py": "async def test_waits(): assert False"})

    assert outcomes(report) == {"tests/test_a.py::test_waits": "error"}


def test_a_file_with_no_tests_is_no_fault(run):
    empty = run({"test_a.py": ""})

    assert (empty.cases, empty.unloadable) == ({}, {})


@pytest.mark.parametrize(
    "command",
    [
        None,
        "PYTHONPATH=. python -B -m pytest -q -p no:cacheprovider {TESTS} --junitxml={REPORT}",
        "sh run.sh {REPORT}",
    ],
)
def test_the_tests_that_kill_pytest_are_named_and_the_rest_run(run, command):
    source = """\
        import ctypes, os, pytest
        def test_before(): pass
        def test_segfaults(): ctypes.string_at(0)
        def test_exits(): os._exit(0)
        def test_ends_the_session(): pytest.exit("enough", 0)
        def test_after(): pass
    """

    report = run({"test_a.py": source, "run.sh": 'pytest --junitxml="$1"'}, test=command)

    assert short_outcomes(report) == {
        "test_before": "passed",
        "test_segfaults": "failed",
        "test_exits": "failed",
        "test_ends_the_session": "failed",
        "test_after": "passed",
    }
    assert (report.cut_short, report.unloadable) == (False, {})
    assert report.exit_code


def test_an_endless_loop_behind_make_is_a_hung_test(run):
    source = "def test_loops():\n    while True: pass\ndef test_after(): pass"

    report = run({"Makefile": "test:\n\tpytest -x\n", "test_a.py": source}, test_seconds=3)

    assert short_outcomes(report) == {"test_loops": "failed", "test_after": "passed"}
    assert report.cases["test_a.py::test_loops"].hung
    assert not report.cut_short


def test_the_plugin_survives_a_script_that_sets_the_path(suite):
    files = {
        "Makefile": "test:\n\tPYTHONPATH=. pytest\n",
        "test_a.py": "import os\ndef test_a(): os.abort()",
    }

    assert short_outcomes(suite(files)) == {"test_a": "failed"}


def test_pytests_own_report_serves_where_no_plugin_loads(run):
    report = run(EVERY_OUTCOME, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})

    assert outcomes(report) == outcomes(run(EVERY_OUTCOME))


def test_an_error_keeps_its_first_line_and_the_projects_frames(run):
    report = run(EVERY_OUTCOME | {"pytest.ini": "[pytest]\naddopts = --tb=no"})

    message = report.cases["tests/test_shop.py::test_code_cannot_import"].message
    assert message.startswith("ModuleNotFoundError: No module named 'forgotten_dependency'")
    assert re.findall(r'File "(.*)", line (\d+)', message) == [("tests/test_shop.py", "9"), ("shop.py", "2")]
    assert 'File "tests/test_broken.py", line 1' in report.unloadable["tests/test_broken.py"]


def test_a_file_that_exits_as_it_loads_hides_no_other(run):
    report = run({"test_a.py": "raise SystemExit(3)", "test_b.py": PASSING})

    assert (list(report.cases), list(report.unloadable)) == (["test_b.py::test_ok"], ["test_a.py"])


@pytest.mark.parametrize("path", ["tests/conftest.py", "tests/unit/conftest.py"])
def test_a_conftest_that_cannot_load_is_named(run, path):
    report = run({path: "from os import not_yet", "tests/unit/test_a.py": PASSING})

    assert report.unloadable[path].startswith("ImportError: cannot import name 'not_yet'")


def test_a_hook_that_stops_pytest_is_reported(run):
    report = run({"conftest.py": "def pytest_runtestloop(): raise OSError('no')", "test_a.py": PASSING})

    assert report.unloadable["pytest"].startswith("OSError: no")


def test_ids_hold_no_address_or_time(run):
    source = """\
        import datetime, pytest
        @pytest.mark.parametrize("value", [object(), object(), datetime.datetime.now(), "0xc0ffee"], ids=str)
        def test_each(value): pass
    """

    assert list(short_outcomes(run({"test_a.py": source}))) == [
        "test_each[<object object at 0x...>]",
        "test_each[<object object at 0x...>] #2",
        "test_each[...]",
        "test_each[0xc0ffee]",
    ]


def test_what_pytest_itself_has_deprecated_is_no_error(run):
    files = {
        "pytest.ini": "[pytest]\nfilterwarnings = error",
        "test_a.py": "import pytest\n@pytest.mark.parametrize('n', iter([1]))\ndef test_a(n): pass",
        "test_b.py": "import warnings\ndef test_b(): warnings.warn('old', DeprecationWarning)",
    }

    assert short_outcomes(run(files)) == {"test_a[1]": "passed", "test_b": "failed"}


def test_doctests_have_their_modules_file(run):
    files = {
        "pytest.ini": "[pytest]\naddopts = --doctest-modules",
        "test_a.py": PASSING,
        "shop.py": 'def total():\n    """\n    >>> total()\n    2\n    """\n    return 1',
    }

    case = run(files).cases["shop.py::shop.total"]

    assert (case.outcome, case.file) == ("failed", "shop.py")
    assert "Expected:" in case.message


def test_tests_that_a_test_runs_are_not_the_projects(run):
    source = """\
        pytest_plugins = ["pytester"]
        def test_outer(pytester):
            pytester.makepyfile("def test_inner(): assert False")
            pytester.runpytest_inprocess().assert_outcomes(failed=1)
            pytester.runpytest_subprocess().assert_outcomes(failed=1)
    """

    assert short_outcomes(run({"test_a.py": source})) == {"test_outer": "passed"}


@pytest.mark.parametrize("workers", ["0", "2"])
def test_plugins_neither_retry_nor_rewrite_nor_fail_the_run(tmp_path, workers):
    plugins = environment_with(
        "pytest==9.2.0", "pytest-xdist==3.9.0", "pytest-cov==7.1.0", "pytest-randomly==5.1.0",
        "pytest-rerunfailures==16.7", "syrupy==8.0.2", "inline-snapshot==0.38.0",
    )  # fmt: skip
    options = (
        f"-x -n{workers} --reruns 2 --cov=. --cov-fail-under=100 --snapshot-update --inline-snapshot=fix"
    )
    source = """\
        import os, pytest, inline_snapshot
        tries = []
        @pytest.mark.flaky(reruns=2)
        def test_second_try():
            tries.append(1)
            assert len(tries) > 1
        def test_stored(snapshot): assert snapshot == 1
        def test_inline(): assert 1 == inline_snapshot.snapshot(2)
        def test_crashes(): os._exit(1)
        def test_ok(): pass
    """
    files = {"pytest.ini": f"[pytest]\nfilterwarnings = error\naddopts = {options}", "test_a.py": source}

    report = suite_under(plugins, tmp_path, files | {"test_b.py": PASSING})
    passing = suite_under(plugins, tmp_path, files | {"test_b.py": PASSING}, ["test_b.py"])

    failing = ["test_second_try", "test_stored", "test_inline", "test_crashes"]
    assert short_outcomes(report) == dict.fromkeys(failing, "failed") | {"test_ok": "passed"}
    assert not (tmp_path / "__snapshots__").exists()
    assert (passing.exit_code, list(passing.cases)) == (0, ["test_b.py::test_ok"])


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
