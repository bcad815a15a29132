"""A proof runs the whole suite once where it can, and more wherever a verdict could depend on it."""

import pytest

from flowkeeper.runner import job
from tests.proof.test_verdicts import BREAKS_TAX, FILES, FIXED, OLD, SHOP, SHOWS, WITNESS, new_test
from tests.support.verdicts import PYTEST, Project

# With our plugin, which lists the tests, and none of the others that are installed here.
LISTING = PYTEST | {"test": f"{PYTEST['test']} -p flowkeeper_reporter.entry"}
FIX = {"shop.py": FIXED}
NEW = "\ndef test_new():\n    assert shop.total([2]) == 2\n"
RATES = "\nRATES = []\n\ndef load():\n    RATES.append(5)\n\ndef rate():\n    return 5\n"
READS_RATES = RATES.replace("return 5", "return RATES[0]")
WITHOUT_LOADING = READS_RATES.replace("RATES.append(5)", "pass")
TEST_OF_RATE = "\ndef test_rate():\n    assert shop.rate() == 5\n"
LOADS_RATES = "\ndef test_load():\n    assert shop.load() is None\n"
NEEDS_RATES = TEST_OF_RATE.replace("    assert", "    shop.RATES or __import__('pytest').skip()\n    assert")


@pytest.fixture
def project(tmp_path, monkeypatch):
    return lambda files=(): Project(tmp_path, monkeypatch, FILES | dict(files), LISTING)


@pytest.fixture
def ran(monkeypatch):
    """For each run of the tests: `whole`, `listing` or `some`."""
    kinds, run_tests = [], job.run_tests

    def watched(shell, spec):
        report = run_tests(shell, spec)
        kinds.append("listing" if report.is_listing else "whole" if report.whole else "some")
        return report

    monkeypatch.setattr(job, "run_tests", watched)
    return kinds


def test_a_whole_bugfix_runs_the_suite_once(project, ran):
    shop = project(new_test("__import__('pytest').skip()", name="later"))

    result = shop.bugfix(reproduce={"tests/test_shop.py": OLD + NEW}, fix=FIX)

    assert (result["proof"], ran.count("whole"), ran.count("listing")) == ("proven", 1, 1)


def test_the_next_commit_takes_the_results_of_this_one_for_its_base(project, ran):
    shop = project(new_test("assert False", name="known"))
    assert (shop.prove(SHOWS | FIX)["proof"], ran.count("whole")) == ("proven", 2)
    ran.clear()

    shows = new_test("assert shop.tax(1) == 0.2", name="cents")
    result = shop.prove(shows | {"shop.py": FIXED.replace("// 5", "/ 5")})

    assert (result["proof"], ran.count("whole"), ran.count("listing")) == ("proven", 1, 0)
    assert "tests that already fail: 1" in shop.said


def test_a_kept_failure_excuses_nothing_once_the_base_passes(project, tmp_path):
    outage = tmp_path / "tools/outage"
    check = f"assert not os.path.exists('{outage}') and shop.tax(100) == 20"
    shop = project({"tests/test_shop.py": ""} | new_test(check, imports="import os, shop", name="tax"))
    outage.touch()
    shop.prove(SHOWS | FIX)
    outage.unlink()

    result = shop.prove(new_test("assert shop.tax(4) == 1", name="more") | BREAKS_TAX)

    assert result["broken"] == ["tests/test_tax.py::test_tax"]


@pytest.mark.parametrize(
    "test",
    [
        "if shop.tax(100) == 20:\n    def test_tax(): pass",
        "def test_tax():\n    if shop.tax(100) != 20: pytest.skip()",
    ],
    ids=["vanishes", "skipped"],
)
def test_an_old_test_that_no_longer_runs_is_broken(project, test):
    shop = project({"tests/test_shop.py": f"import pytest, shop\ndef test_other(): pass\n{test}\n"})

    assert shop.prove(SHOWS | BREAKS_TAX)["broken"] == ["tests/test_shop.py::test_tax"]


def test_a_test_that_fails_alone_on_the_base_is_not_excused_by_that(project):
    shop = project({"shop.py": SHOP + READS_RATES, "tests/test_shop.py": OLD + LOADS_RATES + TEST_OF_RATE})

    result = shop.prove(SHOWS | {"shop.py": FIXED + WITHOUT_LOADING})

    assert (result["witnesses"], result["broken"]) == ([WITNESS], ["tests/test_shop.py::test_rate"])


def test_a_new_test_cannot_hide_a_break_by_preparing_for_an_old_one(project):
    shop = project({"shop.py": SHOP + RATES, "tests/test_shop.py": OLD + TEST_OF_RATE})
    prepares = OLD + NEW + LOADS_RATES + TEST_OF_RATE

    result = shop.prove({"shop.py": FIXED + READS_RATES, "tests/test_shop.py": prepares})

    assert result["broken"] == ["tests/test_shop.py::test_rate"]


def test_a_witness_may_need_the_tests_before_it(project):
    shop = project({"shop.py": SHOP + READS_RATES, "tests/test_shop.py": OLD + LOADS_RATES})
    shows = NEW.replace("== 2", "== shop.rate() - 3")

    result = shop.prove({"shop.py": FIXED + READS_RATES, "tests/test_shop.py": OLD + LOADS_RATES + shows})

    assert (result["proof"], result["witnesses"]) == ("proven", ["tests/test_shop.py::test_new"])


def test_a_test_that_skips_itself_when_alone_is_broken_if_it_now_does_so_in_company(project):
    shop = project({"shop.py": SHOP + READS_RATES, "tests/test_shop.py": OLD + LOADS_RATES + NEEDS_RATES})

    result = shop.prove(SHOWS | {"shop.py": FIXED + WITHOUT_LOADING})

    assert result["broken"] == ["tests/test_shop.py::test_rate"]


def test_a_deleted_test_that_skips_itself_when_alone_is_still_an_old_test(project):
    shop = project({"shop.py": SHOP + RATES, "tests/test_shop.py": OLD + LOADS_RATES + NEEDS_RATES})
    breaks = FIXED + RATES.replace("return 5", "return 6")

    result = shop.prove(SHOWS | {"shop.py": breaks, "tests/test_shop.py": OLD + LOADS_RATES})

    assert result["broken"] == ["tests/test_shop.py::test_rate"]


def test_a_corrected_fixture_with_a_name_like_a_test_s_rewrites_its_tests(project):
    old = "import pytest, shop\n@pytest.fixture\ndef test_data():\n    return [1, 2], 2\n"
    old += "def test_sum(test_data):\n    assert shop.total(test_data[0]) == test_data[1]\n"
    shop = project({"tests/test_shop.py": old})

    result = shop.prove(FIX | {"tests/test_shop.py": old.replace("], 2", "], 3") + NEW})

    assert (result["proof"], result["rewritten"]) == ("proven", ["tests/test_shop.py::test_sum"])
