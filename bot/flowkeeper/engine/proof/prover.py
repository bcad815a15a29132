"""Puts a proof together: its witnesses, the old tests, the whole suite and the unneeded parts."""

from contextlib import suppress
from dataclasses import replace

from flowkeeper.caching import cached_property
from flowkeeper.engine.check_failures import CheckFailure, Failed
from flowkeeper.engine.jobs import Split, SplitWork
from flowkeeper.engine.proof.before import run_before, showing_a_bug
from flowkeeper.engine.proof.evidence import Proof
from flowkeeper.engine.proof.old_tests import judge_old_tests
from flowkeeper.engine.proof.side_by_side import start_together
from flowkeeper.engine.proof.suite import SuiteRuns, failing, fault_in, passing
from flowkeeper.engine.proof.unneeded import unneeded_parts
from flowkeeper.engine.proof.witnesses import WitnessSearch, search, search_known_failures
from flowkeeper.engine.protocol import SuiteReport
from flowkeeper.engine.trees import Trees


def fails_before(suite: SuiteRuns, trees: Trees, *, new_names: bool) -> None:
    """Raises Failed unless some test is there for a fix to mend."""
    suite = suite.for_proof()
    if trees.tests.tree == trees.base.tree:
        suite.require_whole_base()
        base = suite.on_base
        known = showing_a_bug(base)
        if not (known or base.unloadable_by_project or (base.cases is None and base.exit_code)):
            raise Failed(CheckFailure(name="no-new-test"))
        return None
    comparison = suite.evidence.comparison(trees)
    with suppress(Failed):
        return _require_failure(
            replace(suite, only=comparison.touched), trees, comparison.new_tests, new_names
        )
    suite.require_whole_base()
    # A test may need the others in its file.
    return _require_failure(suite, trees, comparison.new_tests, new_names)


def _require_failure(suite: SuiteRuns, trees: Trees, files: list[str], new_names: bool) -> None:
    before = run_before(suite, [trees.tests], files, None)
    if before.report.cases is None:
        _require_red(before.report)
        return
    naming = set() if new_names else before.naming_additions(())
    if not before.failing_twice() - naming - (failing(suite.on_base) - before.own(before.report)):
        raise Failed(before.why_nothing_fails(naming))


def _require_red(report: SuiteReport) -> None:
    if not report.exit_code:
        raise Failed(fault_in(report, "new-tests-pass"))


class Prover:
    """`proof` is filled in as it goes, so that a fault comes with all that was found before it."""

    def __init__(
        self, suite: SuiteRuns, trees: Trees, doubts: list[str], *, protects: bool, new_names: bool = False
    ) -> None:
        """With `protects`, an agent made the fix, and had to leave the tests that it was given alone."""
        self._protects, self._new_names = protects, new_names
        self._suite, self._trees, self._doubts = suite.for_proof(), trees, doubts
        self._proof = Proof(trees=trees)
        self._searches: list[WitnessSearch] = []

    def prove(self, *, thorough: bool) -> Proof:
        """With `thorough`, the whole suite is judged even when nothing is proven."""
        try:
            self._find_witnesses()
        except Failed as failed:
            self._suite.require_whole_base()
            self._note(fault=failed.fault)
        if thorough or self._proof.fault is None or self._proof.fault.name == "exit-codes-only":
            try:
                self._judge_suite(thorough)
            except Failed as failed:
                self._note_further(failed.fault)
        if self._proof.fault:
            self._suite.require_whole_base()
        else:
            groups = [each.before.files for each in self._searches if each.witnesses]
            files = sorted({file for group in groups for file in group}) if all(groups) else []
            suite = self._searches[0].before.suite if len(self._searches) == 1 else self._suite
            unneeded, untried = unneeded_parts(suite, self._split, self._witnesses, files)
            self._note(unneeded=unneeded, untried_parts=untried)
        return self._proof

    @cached_property
    def _split(self) -> Split:
        evidence, cases = self._suite.evidence, self._suite.on_base.cases or {}
        asked = SplitWork(trees=self._trees, doubts=self._doubts)
        # Only the runner knows whether a Python file's examples are tests.
        files = {case.file for case in cases.values() if case.file.endswith(".py")}
        tested = files.intersection(evidence.answer(asked, Split).sources)
        return evidence.answer(asked.model_copy(update={"tested": sorted(tested)}), Split)

    @property
    def _witnesses(self) -> set[str]:
        return {name for each in self._searches for name in each.witnesses}

    def _note(self, **found: object) -> None:
        self._proof = self._proof.model_copy(update=found)

    def _find_witnesses(self) -> None:
        split, base = self._split, self._suite.on_base
        self._note(change=split.change.tree)
        self._require_tests_as_written()
        if split.same_program:
            raise Failed(CheckFailure(name="same-program", names=split.sources))
        has_tests = split.before.tree != self._trees.base.tree
        if base.cases is None and (has_tests or base.exit_code):
            self._judge_by_exit_code(has_tests)
        before = None
        if has_tests:
            self._take(self._search_own_tests())
            before = self._searches[0].before
        if not (before and before.report.whole) and (
            mended := search_known_failures(self._suite, split, self._witnesses)
        ):
            self._take(mended)
        if self._witnesses:
            self._require_passing_as_written()
        elif before:
            fault = before.why_nothing_fails(set(self._proof.naming_additions), self._searches[0].gone)
            # An old test may have been edited for any reason, as by a fix of typos or of types.
            has_new = not passing(before.report) <= (base.cases or {}).keys()
            self._note(refuted=fault.name == "new-tests-pass" and has_new)
            raise Failed(fault)
        else:
            raise Failed(
                fault_in(base, "none-mended", failing(base))
                if failing(base)
                else CheckFailure(name="no-new-test")
            )

    def _search_own_tests(self) -> WitnessSearch:
        suite, split = self._suite, self._split
        own = replace(suite, only=split.touched)
        # An agent's fix that still fails goes back without a run of the whole suite.
        if own.may_run_together and self._protects and not failing(own.run(split.change, split.tests)):
            start_together(suite, split, self._trees.work)
        found = search(own, split, split.tests, new_names=self._new_names)
        if found.witnesses and not found.fault:
            return found
        # A test may need the others in its file, or have failed through a run beside it.
        suite = suite.in_turn(split.change) if found.fault else suite
        return search(suite, split, split.tests, new_names=self._new_names)

    def _require_tests_as_written(self) -> None:
        if not self._protects:
            return
        comparison = self._suite.evidence.comparison(self._trees)
        if comparison.edited_tests:
            raise Failed(CheckFailure(name="tests-edited", names=comparison.edited_tests))
        if comparison.edited_config:
            raise Failed(CheckFailure(name="config-edited", names=comparison.edited_config))

    def _judge_by_exit_code(self, has_tests: bool) -> None:
        if has_tests:
            _require_red(self._suite.run(self._split.before, self._split.tests))
        raise Failed(CheckFailure(name="exit-codes-only"))

    def _take(self, found: WitnessSearch) -> None:
        self._searches.append(found)
        self._suite = replace(found.before.suite, only=(), evidence=self._suite.evidence)
        self._note(
            before=[*self._proof.before, found.before.on.tree],
            witnesses=sorted(self._witnesses),
            naming_additions=sorted({*self._proof.naming_additions, *found.naming_additions}),
        )
        if fault := found.fault:
            never_fails = len(fault.cases) == len(fault.names) and all(
                case.outcome in ("passed", "skipped") for case in fault.cases
            )
            self._note(refuted=not never_fails)
            raise Failed(fault)

    def _require_passing_as_written(self) -> None:
        """The fix may correct other tests, but not get past these by weakening them or their helpers."""
        trees, split = self._trees, self._split
        if not self._protects or split.as_written.tree == trees.work.tree:
            return
        suite, written = self._suite, self._suite.evidence.comparison(trees).new_tests
        base, after = suite.on_base, suite.run(trees.work)
        known = self._witnesses & failing(base)
        files = [*written, *self._doubts]
        new = {name for name in passing(after) - passing(base) if (after.cases or {})[name].file in files}
        files = sorted({*files, *suite.files_of(known, after)})
        protected = known | new
        if written:
            protected |= failing(suite.run(trees.tests, written)) - failing(base)
        if protected:
            report = self._suite.run(split.as_written, files)
            if missing := protected & failing(report):
                raise Failed(fault_in(report, "needs-edited-tests", missing))

    def _judge_suite(self, thorough: bool) -> None:
        suite, work = self._suite, self._trees.work
        if suite.run(work).unloadable.keys() - suite.on_base.unloadable.keys():
            suite = suite.in_turn(work, self._split.change)
        now = suite.run(work)
        suite.explain_failures(now)
        suite.confirm_against(now)
        suite.confirm_against(suite.run(self._split.change))
        # Not `now`, where a file of the tester's may keep the witnesses from loading.
        old = judge_old_tests(suite, self._split, self._witnesses, suite.run(self._split.change))
        broken = set(old.fault.names if old.fault else ())
        self._note(rewritten=sorted(old.rewritten), broken=sorted(broken), old=old.on.tree)
        if old.fault:
            self._note(refuted=self._proof.refuted or bool(broken & failing(now)))
            self._note_further(old.fault)
            if not thorough:
                return
        try:
            unsteady = {name for each in self._searches for name in each.unsteady}
            summary = suite.judge(work, may_remove=True, settled=old.flaky | broken, doubted=unsteady)
        except Failed as failed:
            fault = failed.fault
            broken |= passing(suite.on_base) & set(fault.names)
            self._note(broken=sorted(broken), refuted=self._proof.refuted or fault.name != "zero-tests")
            is_doubt = fault.cases and all(case.file in self._doubts for case in fault.cases)
            raise Failed(fault.model_copy(update={"name": "doubts-fail"}) if is_doubt else fault) from None
        self._note(doubts_run=sorted({case.file for case in (now.cases or {}).values()} & set(self._doubts)))
        if summary.was_red:
            raise Failed(fault_in(now, "already-red"))
        if not broken:
            removed = sorted(set(summary.removed) - old.rewritten - old.flaky)
            flaky = sorted({*summary.flaky, *old.flaky})
            self._note(suite=summary.model_copy(update={"removed": removed, "flaky": flaky}))

    def _note_further(self, further: CheckFailure) -> None:
        fault, second = self._proof.fault, self._proof.suite_fault
        if fault is None or fault.name == "exit-codes-only":
            self._note(fault=further)
        elif further.name != fault.name and not (further.names and set(further.names) <= set(fault.names)):
            self._note(suite_fault=second.model_copy(update={"also": further}) if second else further)
