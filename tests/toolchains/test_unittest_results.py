"""Against the real unittest and the real Django."""

import sys
from functools import partial
from pathlib import Path

import pytest

from tests.support.projects import outcomes, toolchain_of
from tests.support.python import environment_with, short_outcomes, suite_under

PASSING = "import unittest\nclass T(unittest.TestCase):\n    def test_ok(self): pass"
EVERY_OUTCOME = """\
    import doctest, os, unittest, shop

    class Plain(unittest.TestCase):
        def test_fails(self): self.assertEqual(1, 2)
        def test_raises(self): shop.total(None)
        def test_crashes(self): os.abort()
        @unittest.skip("later")
        def test_skipped(self): pass
        @unittest.expectedFailure
        def test_known(self): self.fail()
        def test_parts(self):
            for number in (0, 1, 0):
                with self.subTest(number): self.assertEqual(number, 0)
        def test_runs_tests(self):
            unittest.TestSuite([Plain("test_fails")]).run(unittest.TestResult())
    class BadSetUp(unittest.TestCase):
        def setUp(self): raise OSError
        def test_a(self): pass
    class BadClass(unittest.TestCase):
        @classmethod
        def setUpClass(cls): raise OSError("no database")
        def test_a(self): pass
        def test_b(self): pass
    def load_tests(loader, tests, pattern):
        tests.addTests(doctest.DocTestSuite(shop))
        return tests
"""
SETTINGS = 'SECRET_KEY = "x"\nDATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3"}}\n'
DJANGO_TEST = """\
    from django.db import connection
    from django.test import TestCase
    class T(TestCase):
        def test_database(self): connection.cursor().execute("select 1")
        def test_fails(self): self.assertEqual(1, 2)
"""
MANAGE = """\
    import os, sys
    from django.core.management import execute_from_command_line
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
    execute_from_command_line(%s)
"""
DJANGO_APP = {
    "tests/__init__.py": "",
    "tests/settings.py": SETTINGS,
    "tests/test_a.py": DJANGO_TEST,
    "tests/test_b.py": PASSING,
}


@pytest.fixture
def run(tmp_path):
    return partial(suite_under, Path(sys.prefix), tmp_path)


@pytest.fixture
def django(tmp_path):
    return partial(suite_under, environment_with("django==5.2.20"), tmp_path)


def test_unittest_gives_each_tests_outcome(run):
    files = {
        "shop.py": 'def total(prices):\n    """\n    >>> total([1])\n    1\n    """\n    return sum(prices)',
        "test_shop.py": EVERY_OUTCOME,
        "test_broken.py": "from shop import not_yet",
    }

    report = run(files, test="python -m unittest --failfast")

    assert short_outcomes(report) == {
        "Plain::test_fails": "failed",
        "Plain::test_raises": "failed",
        "Plain::test_crashes": "failed",
        "Plain::test_skipped": "skipped",
        "Plain::test_known": "skipped",
        "Plain::test_parts": "failed",
        "Plain::test_runs_tests": "passed",
        "BadSetUp::test_a": "error",
        "BadClass::test_a": "error",
        "BadClass::test_b": "error",
        "shop.total": "passed",
    }
    raised = report.cases["test_shop.py::Plain::test_raises"]
    assert (raised.file, raised.line) == ("test_shop.py", 5)
    assert raised.message.startswith("TypeError")
    assert 'File "shop.py", line 6' in raised.message
    assert "no database" in report.cases["test_shop.py::BadClass::test_b"].message
    assert list(report.unloadable) == ["test_broken.py"]
    assert report.unloadable["test_broken.py"].startswith("ImportError: cannot import name 'not_yet'")


@pytest.mark.parametrize("runner", ["unittest", "pytest --junitxml={REPORT}"])
def test_a_test_that_skips_itself_is_told_from_one_that_is_marked(run, runner):
    tests = """\
        import unittest
        class A(unittest.TestCase):
            def test_itself(self): self.skipTest("")
            @unittest.skip("")
            def test_marked(self): pass
        @unittest.skip("")
        class B(unittest.TestCase):
            def test_marked(self): pass
    """

    cases = run({"test_a.py": tests}, test=f"python -m {runner}").cases

    assert [name for name, case in cases.items() if case.skips_itself] == ["test_a.py::A::test_itself"]


def test_a_listing_has_the_ids_of_a_run_and_runs_one_test(run):
    files = {"shop.py": "def total(prices): pass", "test_shop.py": EVERY_OUTCOME}

    listed, whole = (run(files, lists=lists, test="python -m unittest") for lists in (True, False))

    assert (listed.is_listing, listed.cases.keys()) == (True, whole.cases.keys())
    assert [short_outcomes(listed)[f"Plain::test_{name}"] for name in ("fails", "raises")] == [
        "failed",
        "skipped",
    ]


def test_django_runs_in_one_process_so_that_a_crash_is_named(django):
    files = DJANGO_APP | {
        "manage.py": MANAGE % "sys.argv",
        "tests/test_b.py": PASSING.replace("pass", "__import__('os').abort()"),
    }

    report = django(files, test="python manage.py test --parallel 2")

    assert outcomes(report) == {
        "tests/test_a.py::T::test_database": "passed",
        "tests/test_a.py::T::test_fails": "failed",
        "tests/test_b.py::T::test_ok": "failed",
    }


@pytest.mark.parametrize(
    "files",
    [
        {"manage.py": MANAGE % "sys.argv"},
        {"runtests.py": MANAGE % "['runtests.py', 'test']"},
        {"tox.ini": "[testenv]\nsetenv=DJANGO_SETTINGS_MODULE=tests.settings\ncommands=django-admin test"},
        {"requirements.txt": "django"},
    ],
    ids=lambda files: next(iter(files)),
)
def test_a_django_app_is_run_its_own_way_and_narrowed(django, files):
    toolchain = toolchain_of(DJANGO_APP | files)

    report = django(DJANGO_APP | files, ["tests/test_a.py"], test=toolchain.test, env=toolchain.env)

    assert short_outcomes(report) == {"T::test_database": "passed", "T::test_fails": "failed"}
    assert not report.whole
