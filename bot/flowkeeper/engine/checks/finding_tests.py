"""Runs the test that a reviewer wrote for a finding, on the change and on its base."""

from dataclasses import replace

from flowkeeper.engine.check_failures import Failed
from flowkeeper.engine.check_results import Finding, FindingTest, Reproduction
from flowkeeper.engine.data import Snapshot
from flowkeeper.engine.jobs import AddTestWork, TestAdded
from flowkeeper.engine.projects import EXIT_CODE
from flowkeeper.engine.proof.before import showing_a_bug
from flowkeeper.engine.proof.suite import MAX_AWAITED, failing, passing
from flowkeeper.engine.proof.witnesses import FURTHER_RUNS, FURTHER_SECONDS
from flowkeeper.engine.protocol import Repeat, SuiteReport, Until
from flowkeeper.engine.run import Run
from flowkeeper.message import Message

MAX_TESTS = 5
MAX_MESSAGE = 600
_NO_COMMAND = Message("the project has no test command")
_TOO_MANY = Message("a review runs at most {count} tests", MAX_TESTS)


def with_results(run: Run, found: list[Finding]) -> list[Finding]:
    tests = list(dict.fromkeys(each.test for each in found if each.test))
    results = dict.fromkeys(tests[MAX_TESTS:], Reproduction(outcome="refused", detail=_TOO_MANY))
    results |= {test: _result(run, test) for test in tests[:MAX_TESTS]}
    return [each.model_copy(update={"result": results[each.test]}) if each.test else each for each in found]


def still_fails(run: Run, test: FindingTest) -> bool:
    """False also where it can't be told: the fix may have taken the test's path, or renamed what it uses."""
    if not run.has_tests:
        return False
    added = run.evidence.answer(AddTestWork(on=[run.trees.work], test=test), TestAdded)
    if added.objection:
        return False
    try:
        return _Attempt(run, test, added.trees[0], added.trees[0]).shows_a_bug()
    except Failed:
        return False


def _result(run: Run, test: FindingTest) -> Reproduction:
    if not run.has_tests:
        return Reproduction(outcome="refused", detail=_NO_COMMAND)
    added = run.evidence.answer(AddTestWork(on=[run.trees.work, run.trees.base], test=test), TestAdded)
    if added.objection:
        return Reproduction(outcome="refused", detail=added.objection)
    try:
        return _Attempt(run, test, *added.trees).result()
    except Failed:
        return Reproduction(outcome="broken")


class _Attempt:
    """`head` and `base` hold the test."""

    def __init__(self, run: Run, test: FindingTest, head: Snapshot, base: Snapshot) -> None:
        self._suite, self._path = replace(run.suite, stretch=1), test.path
        self._work, self._head, self._base = run.trees.work, head, base

    def shows_a_bug(self) -> bool:
        report = self._run(self._head)
        return any(_shows_bug(report, name) for name in self._own(report))

    def result(self) -> Reproduction:
        report = self._run(self._head)
        if report.cases is None:
            return self._by_exit_codes(report)
        own = self._own(report)
        shown = own & _really_failing(report)
        if not shown:
            if any(report.cases[name].hung for name in own):
                return Reproduction(outcome="timed-out")
            passes = own & passing(report) and not own & failing(report)
            return Reproduction(outcome="passes" if passes else "broken")

        before = self._on_base()
        regressed = shown & passing(before)
        # A name that neither tree has is the test's own mistake.
        candidates = regressed or {name for name in shown if not report.cases[name].missing}
        if not candidates:
            return Reproduction(outcome="broken")
        if regressed:
            candidates &= passing(self._again(self._base, candidates, until="failed"))
        # The head goes last, so that data which an earlier run left in a service can't explain its failure.
        steady = candidates and candidates & _really_failing(self._again(self._head, candidates, "passed"))
        if not steady:
            return Reproduction(outcome="flaky")
        found = Reproduction(outcome="reproduced", detail=report.cases[min(steady)].message[:MAX_MESSAGE])
        if regressed:
            return found
        is_old = any(_shows_bug(before, name) for name in steady) and self._base.tree != self._head.tree
        return found.model_copy(update={"outcome": "fails-on-both" if is_old else "fails"})

    def _run(self, on: Snapshot, nth: int = 1) -> SuiteReport:
        return self._suite.run(on, [self._path], nth)

    def _again(self, on: Snapshot, tests: set[str], until: Until) -> SuiteReport:
        awaited = sorted(tests)[:MAX_AWAITED]
        repeat = Repeat(times=FURTHER_RUNS, seconds=FURTHER_SECONDS, tests=awaited, until=until)
        return self._suite.run(on, [self._path], repeat=repeat)

    def _on_base(self) -> SuiteReport:
        """A test of new code may even keep the base from being built."""
        try:
            return self._run(self._base)
        except Failed:
            return SuiteReport(exit_code=1, cases={})

    def _own(self, report: SuiteReport) -> set[str]:
        """The runner may have run other files too, and may not say where a test is."""
        cases = {name: case for name, case in (report.cases or {}).items() if not name.endswith(EXIT_CODE)}
        unplaced = {name for name, case in cases.items() if not case.file}
        if unplaced:
            unplaced -= (self._suite.run(self._work).cases or {}).keys()
        return unplaced | {name for name, case in cases.items() if case.file == self._path}

    def _by_exit_codes(self, report: SuiteReport) -> Reproduction:
        """They can't tell a failing test from one that doesn't load, so they reproduce nothing."""
        return Reproduction(outcome="exit-code" if report.exit_code else "passes")


def _really_failing(report: SuiteReport) -> set[str]:
    return {name for name in showing_a_bug(report) if not (report.cases or {})[name].hung}


def _shows_bug(report: SuiteReport, name: str) -> bool:
    """A failure for want of a name only says that the test was written for other code."""
    case = (report.cases or {}).get(name)
    return case is not None and name in _really_failing(report) and not (case.missing or case.reads)
