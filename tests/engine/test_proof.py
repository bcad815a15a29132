import pytest

from flowkeeper.engine.evidence import Evidence
from flowkeeper.engine.faults import Failed
from flowkeeper.engine.jobs import CompareWork, Need
from flowkeeper.engine.proof import Prover
from flowkeeper.engine.protocol import SuiteReport
from flowkeeper.engine.trees import Comparison, Trees
from flowkeeper.engine.trials import Trial
from tests.support.engine import report, snapshot

TREES = Trees(base=snapshot("base"), tests=snapshot("tests"), work=snapshot("work"))
GOOD = {
    "base": [report(old="passed")],
    "tests": [report(old="passed", new="failed")],
    "work": [report(old="passed", new="passed")],
}


def judge(comparison=None, narrows=False, **reports):
    """Each tree gives its reports in turn, and repeats the last. Returns the verdict and the runs made."""
    reports, evidence, made = GOOD | reports, Evidence(), []
    while True:
        try:
            return Prover(evidence, TREES, narrows).prove(), made
        except Failed as failed:
            return failed.fault, made
        except Need as need:
            work = need.work
            if isinstance(work, CompareWork):
                evidence.comparisons.append(
                    (TREES, Comparison(new_tests=["test_new.py"], **comparison or {}))
                )
                continue
            given = reports[work.on.tree]
            result = given[min(sum(tree == work.on.tree for tree, _ in made), len(given) - 1)]
            made.append((work.on.tree, work.files))
            narrowed = result.model_copy(update={"whole": not work.files})
            evidence.trials.append(Trial.of(work, narrowed))


def test_a_proof_is_two_failures_before_and_two_passes_after():
    proof, made = judge()

    assert (proof.fault, proof.witnesses, proof.suite.passed) == (None, ["new"], 2)
    assert [tree for tree, _ in made] == ["base", "tests", "tests", "work", "work"]


def test_only_the_new_tests_run_until_the_final_tree():
    proof, made = judge(narrows=True)

    new = ["test_new.py"]
    assert proof.fault is None
    assert made == [("base", []), ("tests", new), ("tests", new), ("work", new), ("work", [])]


def test_a_loop_whose_new_test_still_fails_does_not_run_the_whole_suite():
    fault, made = judge(narrows=True, work=[report(new="failed")])

    assert fault.name == "still-failing"
    assert ("work", []) not in made


@pytest.mark.parametrize(
    ("name", "reports"),
    [
        ("new-tests-pass", {"tests": [report(old="passed", new="passed")]}),
        (
            "new-tests-pass",
            {"tests": [report(old="passed", new="failed"), report(old="passed", new="passed")]},
        ),
        ("new-tests-pass", {"tests": [report(old="failed", new="passed")]}),
        ("new-tests-pass", {"base": [report(new="failed")], "tests": [report(new="failed", new2="passed")]}),
        ("new-tests-failed-already", {"base": [report(new="failed")], "tests": [report(new="failed")]}),
        ("new-tests-unloadable", {"tests": [report(old="passed", unloadable=["test_new.py"])]}),
        ("new-tests-unloadable", {"tests": [report(old="passed", new="error")]}),
        ("new-tests-not-run", {"tests": [report()]}),
        ("new-tests-not-run", {"tests": [report(new="skipped")]}),
        ("new-tests-remove", {"tests": [report(new="failed")], "work": [report(new="passed")]}),
        ("still-failing", {"work": [report(old="passed", new="failed")]}),
        ("still-failing", {"work": [report(old="passed", new="skipped")]}),
        ("still-failing", {"work": [report(old="passed", new="passed"), report(old="passed", new="failed")]}),
        (
            "still-failing",
            {
                "tests": [report(old="passed", new="failed", new2="failed")],
                "work": [report(old="passed", new="passed", new2="skipped")],
            },
        ),
        ("tests-fail", {"work": [report(old="failed", new="passed")]}),
        ("tests-fail", {"work": [report(old="error", new="passed")]}),
        ("tests-fail", {"work": [report(old="passed", new="passed", new2="failed")]}),
        ("tests-lost", {"work": [report(old="skipped", new="passed")]}),
        ("tests-lost", {"work": [report(new="passed")]}),
        ("unloadable", {"work": [report(old="passed", new="passed", unloadable=["test_other.py"])]}),
        ("suite-exit", {"work": [report(exit_code=2, old="passed", new="passed")]}),
        ("tests-edited", {"comparison": {"edited_tests": ["test_new.py"]}}),
        ("config-edited", {"comparison": {"edited_config": ["conftest.py"]}}),
    ],
)
def test_anything_less_is_not_proven(name, reports):
    assert judge(**reports)[0].name == name


@pytest.mark.parametrize("restored", [report(old="failed", new="passed"), report(old="passed", new="failed")])
def test_a_fix_that_passes_by_weakening_other_test_files_is_not_proven(restored):
    fault, _ = judge({"with_tests_restored": snapshot("restored")}, restored=[restored])

    assert fault.name == "needs-edited-tests"


def test_new_tests_may_add_a_fixture_but_not_hide_a_broken_test():
    unmasked = {"with_base_config": snapshot("unmasked")}

    assert judge(unmasked, unmasked=[report(old="passed", new="error")])[0].witnesses == ["new"]
    assert judge(unmasked, unmasked=[report(old="failed", new="passed")])[0].name == "new-tests-mask"


def test_a_whole_run_does_not_stand_in_for_a_narrowed_one():
    evidence = Evidence(trials=[Trial(tree="work", files=[], report=report(new="passed"))])

    with pytest.raises(Need):
        evidence.suite(TREES.work, ["test_new.py"])


def test_a_fix_may_add_further_tests():
    proof, _ = judge({"with_tests_restored": snapshot("restored")}, restored=GOOD["work"])

    assert proof.witnesses == ["new"]


def test_a_changed_test_that_passed_on_the_base_can_show_the_bug():
    proof, _ = judge(base=[report(old="passed", new="passed")])

    assert proof.witnesses == ["new"]


def test_a_test_that_already_fails_on_the_base_is_reported_and_not_run_again():
    proof, made = judge(base=[report(old="failed")], work=[report(old="failed", new="passed")])

    assert (proof.fault, proof.suite.failing_on_base) == (None, ["old"])
    assert len(made) == 5


@pytest.mark.parametrize(
    "reports",
    [
        {"work": [report(old="failed", new="passed"), report(old="passed", new="passed")]},
        {"work": [report(old="failed", new="passed")] * 2 + [report(old="passed", new="passed")]},
        {"base": [report(old="passed"), report(old="failed")], "work": [report(old="failed", new="passed")]},
    ],
)
def test_a_test_that_a_re_run_shows_to_be_flaky_is_reported(reports):
    proof, _ = judge(**reports)

    assert (proof.fault, proof.witnesses, proof.suite.flaky) == (None, ["new"], ["old"])


def exits(*codes):
    return [SuiteReport(exit_code=code) for code in codes]


def test_exit_codes_alone_let_the_run_go_on_unproven():
    proof, _ = judge(base=exits(0), tests=exits(1), work=exits(0))

    assert (proof.fault.name, proof.suite.passed) == ("exit-codes-only", None)


def test_exit_codes_still_catch_a_test_that_passes_before_and_a_fix_that_fails():
    assert judge(base=exits(0), tests=exits(0), work=exits(0))[0].name == "new-tests-pass"
    assert judge(base=exits(0), tests=exits(1), work=exits(1))[0].name == "suite-exit"
