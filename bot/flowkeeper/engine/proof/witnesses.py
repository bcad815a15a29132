"""Finds the tests that fail twice without the change, and pass twice with it."""

from dataclasses import dataclass, field, replace

from flowkeeper.engine.check_failures import CheckFailure
from flowkeeper.engine.jobs import Split
from flowkeeper.engine.proof.before import Before, kept_from_loading, run_before, showing_a_bug
from flowkeeper.engine.proof.rows import without_parameters
from flowkeeper.engine.proof.suite import MAX_AWAITED, SLOWER, SuiteRuns, failing, fault_in, passing
from flowkeeper.engine.protocol import Repeat, SuiteReport

# In a large table of flaky tests, some row fails twice and passes twice by chance.
FURTHER_RUNS, FURTHER_SECONDS = 5, 8


@dataclass(frozen=True)
class WitnessSearch:
    """What one group of test files showed."""

    before: Before
    witnesses: set[str] = field(default_factory=set)
    naming_additions: set[str] = field(default_factory=set)
    # They failed in one of their two runs with the change.
    unsteady: set[str] = field(default_factory=set)
    # About tests that show a bug, and don't pass with the change.
    fault: CheckFailure | None = None
    # Old tests that the change takes away with their source file, and that so say nothing about it.
    gone: set[str] = field(default_factory=set)


def search(
    suite: SuiteRuns, split: Split, files: list[str], only: set[str] | None = None, *, new_names: bool = False
) -> WitnessSearch:
    """With `new_names`, a test may fail for want of something that the change adds."""
    trees = list({each.tree: each for each in (split.before, split.with_manifests)}.values())
    before = run_before(suite, trees, files, split.change)
    naming = set() if new_names else before.naming_additions(split.added_names)
    if not before.failing_twice() - naming:
        return WitnessSearch(before, naming_additions=naming)
    first = suite.run(split.change, files)
    if suite.stretch == 1 and _needs_longer(before, split, first):
        return search(replace(suite, stretch=SLOWER), split, files, only, new_names=new_names)

    gone = _gone_with_source(before, split, first)
    shown = before.failing_twice(first) - _too_slow(before, first) - gone
    shown = shown if only is None else shown & only
    if before.control and shown & passing(first):
        naming |= shown & passing(first) - passing(suite.run(before.control, files))
    naming &= passing(first)
    shown -= naming
    shown -= _flaky(before, shown)
    if first.shares_services and shown & passing(first):
        # What made them pass may be data that a run or an agent has left in the service meanwhile.
        shown -= passing(suite.run_after(split.change, before.on, files))
    due = shown - failing(suite.on_base)
    found: set[str] = set()
    unsteady: set[str] = set()
    if shown & passing(first):
        second = suite.run(split.change, nth=2 if first.whole else 1)
        if _leaves_out(suite, second, first, shown):
            return WitnessSearch(
                before, naming_additions=naming, fault=fault_in(first, "new-tests-outside", shown)
            )
        if found := shown & passing(first) & passing(second):
            unsteady = due & (passing(first) | passing(second)) - found
            # A subtest may be skipped by design, where the test that holds it is a witness.
            within = {name for name in due - failing(first) if without_parameters(name) in found}
            due -= found | unsteady | within
    return WitnessSearch(
        before, found, naming, unsteady, fault_in(first, "still-failing", due) if due else None, gone
    )


def search_known_failures(suite: SuiteRuns, split: Split, found: set[str]) -> WitnessSearch | None:
    """A test that already fails on the base can be a witness too."""
    base = suite.on_base
    known = showing_a_bug(base)
    if not (known - found or base.unloadable_by_project):
        return None
    after = suite.run(split.change)
    mended = (known | kept_from_loading(base, after)) & passing(after) - found
    return search(suite, split, suite.files_of(mended, after), mended) if mended else None


def _gone_with_source(before: Before, split: Split, after: SuiteReport) -> set[str]:
    """A moved module's tests fail without the change if their fixtures, which count as tests, move too."""
    base, cases = before.suite.on_base, before.report.cases or {}
    if after.cases is None or after.cut_short or after.unloadable.keys() - base.unloadable.keys():
        return set()
    missing = failing(before.report) & passing(base) - after.cases.keys()
    return {name for name in missing if cases[name].file in split.sources}


def _leaves_out(suite: SuiteRuns, whole: SuiteReport, narrowed: SuiteReport, tests: set[str]) -> bool:
    """A runner may run a file that it is given, and never find it by itself."""
    is_complete = not whole.cut_short and whole.unloadable.keys() <= suite.on_base.unloadable.keys()
    return is_complete and tests <= passing(narrowed) and tests.isdisjoint(whole.cases or {})


def _flaky(before: Before, shown: set[str]) -> set[str]:
    """Those that were there on the base, and that pass without the change now and then."""
    suite, report = before.suite, before.report
    old = shown & (suite.on_base.cases or {}).keys() - _hung(report)
    if not old:
        return set()
    repeat = Repeat(
        times=FURTHER_RUNS, seconds=FURTHER_SECONDS, tests=sorted(old)[:MAX_AWAITED], until="passed"
    )
    return old & passing(suite.run(before.on, suite.files_of(old, report), repeat=repeat))


def _hung(report: SuiteReport) -> set[str]:
    return {name for name, case in (report.cases or {}).items() if case.hung}


def _needs_longer(before: Before, split: Split, after: SuiteReport) -> bool:
    """A new test may need more time than any on the base."""
    if _too_slow(before, after):
        return True
    hung = _hung(after) & failing(before.report)
    return bool(hung and hung - _hung(replace(before.suite, stretch=SLOWER).run(split.change, before.files)))


def _too_slow(before: Before, after: SuiteReport) -> set[str]:
    """That a test outlasts the limit shows nothing if it comes near it with the change too."""
    cases = after.cases or {}
    mended = _hung(before.report) & passing(after)
    return {name for name in mended if 2 * cases[name].seconds > before.suite.test_seconds}
