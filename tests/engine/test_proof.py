from dataclasses import replace

import pytest

from flowkeeper.engine import events, jobs
from flowkeeper.engine.jobs import Need, SuiteWork
from flowkeeper.engine.proof import rows
from flowkeeper.engine.proof.evidence import Evidence
from flowkeeper.engine.proof.prover import Prover
from flowkeeper.engine.proof.record import record_of
from flowkeeper.engine.proof.stored_report import StoredReport
from flowkeeper.engine.proof.suite import SuiteRuns
from flowkeeper.engine.protocol import Case, SuiteReport
from flowkeeper.engine.trees import Accepted, Comparison, Trees
from tests.support.engine import World, report, snapshot

TREES = Trees(base=snapshot("base"), tests=snapshot("tests"), work=snapshot("work"))
GOOD = {
    "base": [report(old="passed")],
    "tests": [report(old="passed", new="failed")],
    "work": [report(old="passed", new="passed")],
}
NEW = ["test_new.py"]


def judge(comparison=(), split=(), parts=(), narrows=False, thorough=False, **reports):
    """Each tree gives its reports in turn, and repeats the last. Returns the proof and the runs made.

    `TREE_again` is what repeated runs give there. The old tests go as in `work`, unless `old` is given.
    """
    reports, evidence, made = GOOD | reports, Evidence(), []
    reports.setdefault("old", reports["work"])
    trees = {
        "change": "work",
        "before": "tests",
        "with_manifests": "tests",
        "old": "old",
        "old_with_manifests": "old",
        "as_written": "work",
    }
    split = (
        {name: snapshot(tree) for name, tree in trees.items()} | {"tests": NEW, "sources": []} | dict(split)
    )
    while True:
        try:
            prover = Prover(SuiteRuns(evidence, TREES.base, narrows), TREES, [], protects=True)
            return prover.prove(thorough=thorough), made
        except Need as need:
            work = need.work
        match work:
            case jobs.CompareWork():
                evidence.comparisons.append((TREES, Comparison(new_tests=NEW, **dict(comparison))))
            case jobs.SplitWork():
                evidence.answers.append((work, jobs.Split(**split)))
            case jobs.PruneWork():
                tests, change = ("pruned", "control") if "pruned" in reports else (work.on.tree, "work")
                evidence.answers.append((work, jobs.Pruned(tests=snapshot(tests), change=snapshot(change))))
            case jobs.RevertWork():
                evidence.answers.append(
                    (work, jobs.Reverted(parts={each: [snapshot(each)] for each in parts}))
                )
            case _:
                name = f"{work.on.tree}_again" if work.repeat else work.on.tree
                given = reports.get(name, reports[work.on.tree])
                nth = sum((each.on, bool(each.repeat)) == (work.on, bool(work.repeat)) for each in made)
                result = given[min(nth, len(given) - 1)] if name in reports else given[-1]
                made.append(work)
                evidence.reports.append(
                    StoredReport.of(
                        work,
                        result.model_copy(update={"whole": not work.files, "seconds": result.seconds or 1}),
                    )
                )


def runs(made):
    return [(work.on.tree, work.files) for work in made]


def with_case(given, name, **fields):
    return given.model_copy(update={"cases": given.cases | {name: replace(given.cases[name], **fields)}})


def test_a_proof_is_two_failures_before_and_two_passes_after():
    proof, made = judge()

    assert (proof.fault, proof.witnesses, proof.suite.passed) == (None, ["new"], 2)
    assert [work.on.tree for work in made] == ["base", "tests", "tests", "work", "work", "old"]


def test_only_the_new_tests_run_until_the_final_tree():
    proof, made = judge(narrows=True)

    assert proof.fault is None
    assert runs(made) == [
        ("base", []),
        ("tests", NEW),
        ("tests", NEW),
        ("work", NEW),
        ("work", []),
        ("old", []),
    ]


def test_a_loop_whose_new_test_still_fails_does_not_run_the_whole_suite():
    proof, made = judge(narrows=True, work=[report(new="failed")])

    assert proof.fault.name == "still-failing"
    assert ("work", []) not in runs(made)


BOTH_PASS = report(old="passed", new="passed")


@pytest.mark.parametrize(
    ("name", "is_refuted", "reports"),
    [
        ("new-tests-pass", True, {"tests": [BOTH_PASS]}),
        ("new-tests-unsteady", False, {"tests": [report(old="passed", new="failed"), BOTH_PASS]}),
        (
            "new-tests-pass",
            True,
            {
                "base": [report(old="passed", new="failed")],
                "tests": [report(old="passed", new="failed", new2="passed")],
                "work": [report(old="passed", new="failed", new2="passed")],
            },
        ),
        ("new-tests-unloadable", False, {"tests": [report(old="passed", unloadable=NEW)]}),
        ("new-tests-unloadable", False, {"tests": [report(old="passed", new="error")]}),
        ("new-tests-name-additions", False, {"tests": [with_case(GOOD["tests"][0], "new", missing="sum")]}),
        ("new-tests-not-run", False, {"tests": [report()]}),
        ("new-tests-not-run", False, {"tests": [report(old="passed", new="skipped")]}),
        ("still-failing", True, {"work": [report(old="passed", new="failed")]}),
        ("still-failing", False, {"work": [report(old="passed", new="skipped")]}),
        ("still-failing", False, {"work": [BOTH_PASS, report(old="passed", new="failed")]}),
        (
            "still-failing",
            False,
            {
                "tests": [report(old="passed", new="failed", new2="failed")],
                "work": [report(old="passed", new="passed", new2="skipped")],
            },
        ),
        ("old-tests-broken", True, {"work": [report(old="failed", new="passed")]}),
        ("old-tests-broken", True, {"work": [report(old="error", new="passed")]}),
        ("old-tests-broken", False, {"work": [report(old="skipped", new="passed")]}),
        ("old-tests-broken", False, {"work": [report(new="passed")]}),
        ("old-tests-broken", False, {"old": [report(old="failed")]}),
        ("old-tests-broken", False, {"old": [report(unloadable=["test_old.py"])]}),
        ("tests-fail", True, {"work": [report(old="passed", new="passed", new2="failed")]}),
        ("tests-fail", True, {"work": [report(old="failed", new="passed")], "old": GOOD["base"]}),
        ("unloadable", True, {"work": [report(old="passed", new="passed", unloadable=["test_other.py"])]}),
        ("suite-exit", True, {"work": [report(exit_code=2, old="passed", new="passed")]}),
        ("same-program", False, {"split": {"same_program": True}}),
        ("tests-edited", False, {"comparison": {"edited_tests": NEW}}),
        ("config-edited", False, {"comparison": {"edited_config": ["conftest.py"]}}),
    ],
)
def test_anything_less_is_not_proven(name, is_refuted, reports):
    proof, _ = judge(thorough=True, **reports)

    assert (proof.fault.name, proof.refuted) == (name, is_refuted)


@pytest.mark.parametrize(("outcome", "fault"), [("failed", "needs-edited-tests"), ("passed", None)])
def test_a_fix_may_edit_other_test_files_if_the_new_tests_do_not_lean_on_that(outcome, fault):
    proof, _ = judge(split={"as_written": snapshot("written")}, written=[report(old="passed", new=outcome)])

    assert (proof.fault and proof.fault.name) == fault


def test_a_whole_run_does_not_stand_in_for_a_narrowed_one():
    evidence = Evidence(reports=[StoredReport(tree="work", files=[], report=report(new="passed"))])

    with pytest.raises(Need):
        evidence.suite(SuiteWork(on=TREES.work, files=NEW))


def test_a_changed_test_whose_old_form_fails_is_rewritten():
    proof, _ = judge(base=[BOTH_PASS], old=[report(old="passed", new="failed")])

    assert (proof.fault, proof.witnesses, proof.rewritten, proof.broken) == (None, ["new"], ["new"], [])


def test_an_old_test_that_passes_without_the_change_now_and_then_is_no_witness():
    proof, _ = judge(tests=[report(old="failed", new="passed")], tests_again=[BOTH_PASS])

    assert (proof.fault.name, proof.witnesses) == ("new-tests-unsteady", [])


def test_a_subtest_may_be_skipped_where_the_test_that_holds_it_is_a_witness():
    before, after = (
        {"old": "passed", "x::TestA": own, "x::TestA/b": sub}
        for own, sub in [("failed",) * 2, ("passed", "skipped")]
    )

    proof, _ = judge(tests=[report(**before)], work=[report(**after)])

    assert (proof.fault, proof.witnesses) == (None, ["x::TestA"])


def test_a_changed_test_that_fails_on_every_tree_is_named():
    fails = [report(old="passed", new="failed")]

    proof, _ = judge(base=fails, tests=fails, work=fails)

    assert (proof.fault.name, proof.fault.names, proof.refuted) == (
        "new-tests-failed-already",
        ["new"],
        False,
    )


def test_a_corrected_row_is_known_when_a_file_of_the_tester_keeps_it_from_loading():
    def table(row, outcome):
        return [report(old="passed", **{f"new[{row}]": outcome})]

    proof, _ = judge(
        split={"change": snapshot("change")},
        base=table("5-0", "passed"),
        tests=table("5-5", "failed"),
        change=table("5-5", "passed"),
        old=table("5-0", "failed"),
        work=[report(unloadable=["package"])],
    )

    assert (proof.fault.name, proof.rewritten) == ("unloadable", ["new[5-0]"])


def test_the_fix_cannot_rewrite_the_test_that_was_failing_on_the_base():
    fails = [report(old="failed")]
    given = {"base": fails, "tests": fails, "work": [report(old="passed")], "written": fails}

    assert judge(split={"as_written": snapshot("written")}, **given)[0].fault.name == "needs-edited-tests"


def test_a_new_test_that_fails_only_when_its_file_runs_alone_is_run_again():
    alone, whole = (report(old="passed", new="passed", new2=each) for each in ("failed", "passed"))
    before = [report(old="passed", new="failed", new2="failed")]

    proof, _ = judge(narrows=True, tests=before, work=[alone, whole], work_again=[alone])

    assert (proof.fault.name, proof.fault.names) == ("tests-fail", ["new2"])


def test_old_tests_may_need_the_changed_manifest_that_also_configures_the_runner():
    split = {"old_with_manifests": snapshot("manifests")}

    assert judge(split=split, old=[report(old="failed")], manifests=GOOD["base"])[0].fault is None


def test_an_endless_loop_that_is_not_mended_is_given_longer_only_once():
    hangs = with_case(GOOD["tests"][0], "new", hung=True)

    proof, made = judge(narrows=True, tests=[hangs], work=[hangs])

    assert (proof.fault.name, [work.test_seconds for work in made[1:]]) == ("still-failing", [10, 10, 10, 30])


def test_a_test_that_already_fails_on_the_base_is_reported_and_not_run_again():
    failing = {"base": [report(old="failed")], "tests": [report(old="failed", new="failed")]}

    proof, made = judge(**failing, work=[report(old="failed", new="passed")])

    assert (proof.fault, proof.suite.failing_on_base) == (None, ["old"])
    assert not any(work.repeat for work in made if work.on.tree != "tests")


@pytest.mark.parametrize(("control", "witnesses"), [("passed", ["new"]), ("failed", [])])
def test_a_test_that_was_harmed_by_making_its_file_load_is_no_witness(control, witnesses):
    proof, _ = judge(tests=[report(unloadable=NEW)], pruned=GOOD["tests"], control=[report(new=control)])

    assert proof.witnesses == witnesses
    assert proof.fault is None or proof.fault.name == "new-tests-name-additions"


def test_a_file_that_loads_only_without_its_new_tests_needs_the_change():
    proof, _ = judge(tests=[report(unloadable=NEW)], pruned=GOOD["base"])

    assert (proof.fault.name, proof.fault.names, proof.refuted) == ("new-tests-need-change", NEW, False)


def test_tests_that_need_a_new_package_run_with_the_changed_manifests():
    split = {"with_manifests": snapshot("manifests")}

    assert judge(split=split, tests=[report(unloadable=NEW)], manifests=GOOD["tests"])[0].witnesses == ["new"]


FAILS, PASSES = report(old="failed"), report(old="passed")


@pytest.mark.parametrize(
    ("is_flaky", "reports"),
    [
        (True, {"old": [FAILS, PASSES], "old_again": [PASSES]}),
        (True, {"old": [FAILS], "old_again": [FAILS, PASSES], "base_again": [FAILS]}),
        # Only in the whole suite, there and on the base
        (True, {"old": [FAILS], "old_again": [PASSES], "base": [PASSES, FAILS], "base_again": [PASSES]}),
        (False, {"old": [FAILS, PASSES], "old_again": [FAILS]}),
        (False, {"old": [FAILS], "old_again": [PASSES]}),
        # It fails alone on both trees, or was flaky and now never passes
        (False, {"old": [FAILS], "base_again": [FAILS]}),
    ],
)
def test_a_failure_is_flaky_only_if_it_never_comes_back_or_the_base_has_it_too(is_flaky, reports):
    proof, made = judge(narrows=True, **reports)

    assert (proof.suite.flaky if is_flaky else proof.broken) == ["old"]
    assert (proof.fault is None) == is_flaky
    assert {(*work.files, work.repeat.times) for work in made if work.repeat} == {("test_old.py", 20)}


def test_a_failure_comes_back_when_another_row_of_its_table_fails():
    def table(failing):
        return report(**{f"old[{row}]": "failed" if row == failing else "passed" for row in range(3)})

    work = [table(None).model_copy(update={"cases": table(None).cases | report(new="passed").cases})]

    proof, _ = judge(base=[table(None)], work=work, old=[table(0), table(None)], old_again=[table(2)])

    assert proof.broken == ["old[0]"]


@pytest.mark.parametrize(("slowest", "limit"), [(0.1, 10), (20, 60)])
def test_a_test_is_given_a_limit_from_the_times_of_the_base(slowest, limit):
    _, made = judge(base=[with_case(PASSES, "old", seconds=slowest)])

    assert [work.test_seconds for work in made] == [300, *[limit] * 5]


@pytest.mark.parametrize(("seconds", "witnesses"), [(1, ["new"]), (12, ["new"]), (20, [])])
def test_outlasting_the_limit_counts_only_for_a_test_that_is_quick_with_the_change(seconds, witnesses):
    hangs = with_case(GOOD["tests"][0], "new", hung=True)

    proof, made = judge(tests=[hangs], work=[with_case(BOTH_PASS, "new", seconds=seconds)])

    assert proof.witnesses == witnesses
    assert max(work.test_seconds for work in made[1:]) == (10 if seconds == 1 else 30)


def test_the_search_for_unneeded_parts_says_when_its_time_ran_out():
    slow = BOTH_PASS.model_copy(update={"seconds": 45})

    proof, _ = judge(parts=["a", "b", "c", "d"], a=GOOD["tests"], b=[slow])

    assert (proof.fault, proof.unneeded, proof.untried_parts) == (None, ["b"], 2)


@pytest.mark.parametrize(
    ("broken", "witnesses", "rewritten"),
    [
        (["a.py::t[5-0]"], ["a.py::t[5-5]"], 1),
        (["a.py::t[5-0]", "a.py::t[5-1]"], ["a.py::t[5-5]"], 1),
        (["a.py::t[100-20]"], ["a.py::t[2-2]"], 0),
        (["a.py::t[5-0]"], ["a.py::other[5-5]"], 0),
        (["a.py::test_v1"], ["a.py::test_v2"], 0),
        (["x/y::TestA", "x/y::TestA/is_nil"], ["x/y::TestA", "x/y::TestA/is_zero"], 2),
        (["x/y::TestA"], ["x/z::TestA"], 0),
        (["A.java::adds(int)[2]"], ["A.java::adds(int)[3]"], 1),
        (["a.js::total([5]) is 0"], ["a.js::total([5]) is 5"], 1),
        (["a.js::is null"], ["a.js::is zero"], 0),
        (["a.js::regression #12"], ["a.js::regression #57"], 0),
        (["a.js::GET /api/tax"], ["a.js::GET /api/total"], 0),
        (["a.py::t[tax]"], ["a.py::t[first]"], 0),
        (["a.py::t[100-0]"], ["a.py::t[0-7]"], 0),
        (["a.py::t[prices1-0]"], ["a.py::t[prices2-5]"], 1),
        (["1/a.js::adds"], ["2/a.js::adds"], 0),
    ],
)
def test_each_broken_row_needs_a_witness_that_corrects_it(broken, witnesses, rewritten):
    base, now = (dict.fromkeys(names, Case("passed")) for names in (broken, witnesses))

    assert len(rows.corrected(set(broken), set(witnesses), base, now)) == rewritten


def test_tests_that_one_line_declares_are_rows_whatever_their_titles():
    base, now = (
        {name: Case("passed", "a.js", 3) for name in ("kept", own)} for own in ("is null", "is zero")
    )

    assert rows.corrected({"is null"}, {"is zero"}, base, now) == {"is null"}


def exits(*codes):
    return [SuiteReport(exit_code=code) for code in codes]


def test_exit_codes_alone_let_the_run_go_on_unproven():
    proof, _ = judge(base=exits(0), tests=exits(1), work=exits(0))

    assert (proof.fault.name, proof.suite.passed) == ("exit-codes-only", None)


def test_exit_codes_still_catch_a_test_that_passes_before_and_a_fix_that_fails():
    assert judge(base=exits(0), tests=exits(0), work=exits(0))[0].fault.name == "new-tests-pass"
    assert judge(base=exits(0), tests=exits(1), work=exits(1))[0].fault.name == "suite-exit"


@pytest.mark.parametrize(("flow", "writer"), [("bugfix", "fix"), ("task", "code")])
def test_an_exit_code_that_was_already_red_asks_a_person_at_once(flow, writer):
    world = World(flow=flow, gates="auto")
    world.suite = lambda tree: SuiteReport(exit_code=1)

    run = world.settle()

    assert (run.round.kind, run.round.fault.name, world.attempts()[writer]) == ("unproven", "already-red", 1)
    assert "A person has to decide" in world.shown()
    assert world.command(events.Approve).ending == "done"


def test_a_test_of_the_tester_that_does_not_load_goes_back_to_the_tester():
    world = World(gates="auto")
    usual = world.suite
    world.suite = lambda tree: report(unloadable=["test_doubt.py"]) if tree.endswith("typo") else usual(tree)

    for name in ("doubt-typo", "doubt-mended"):
        job = world.run_until("agent", "verify")
        added = Accepted(snapshot=snapshot(f"{job.work.on.tree}+{name}"), changed=["test_doubt.py"])
        world.finish(job, jobs.Answered(artifact="VERDICT: PASS", change=added))

    assert world.settle().proven
    assert (world.attempts()["fix"], world.attempts()["verify"]) == (1, 2)


def test_a_finding_in_the_file_of_a_tester_who_failed_the_fix_goes_back_to_the_tester():
    world = World(gates="auto", config="checks: [lint]")
    found = {"exit_code": 1, "places": [Case("failed", "test_doubt.py", line=3, message="unused import")]}
    world.command_result = lambda _, tree: (
        found if "untidy" in tree and "mended" not in tree else {"exit_code": 0}
    )

    for name, verdict in (("doubt-untidy", "FAIL"), ("doubt-mended", "PASS")):
        job = world.run_until("agent", "verify")
        prompt = world.prompt(job)
        added = Accepted(snapshot=snapshot(f"{job.work.on.tree}+{name}"), changed=["test_doubt.py"])
        world.finish(job, jobs.Answered(artifact=f"VERDICT: {verdict}", change=added))

    assert "unused import" in prompt
    assert world.settle().proven
    assert world.attempts()["fix"] == 2


def test_the_outcomes_of_the_tests_outlive_the_run():
    run = World(gates="auto", config="checks: ['true']").settle()

    record = record_of(run)
    assert (run.ending, run.evidence.reports, record.exit_codes) == ("done", [], {"true": 0})
    assert [(each.name, each.before, each.after) for each in record.tests] == [
        ("new", ["failed"] * 2, ["passed"] * 2)
    ]
