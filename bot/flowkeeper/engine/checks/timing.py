"""`benchmark`: times one command before and after a change, in turn."""

import re

from flowkeeper.engine.answers.parts import labelled
from flowkeeper.engine.check_failures import CheckFailure, CheckFailureName, Failed, of_commands
from flowkeeper.engine.check_results import Timing
from flowkeeper.engine.data import Snapshot
from flowkeeper.engine.run import Run

# With no real gain, all five pairs favour the change once in 32 tries. The margin stops most of those.
PAIRS = 5
MARGIN = 1.05


def command(run: Run) -> str:
    """The repository's, or the one that the stage which pinned the behaviour named."""
    pinning = run.plan.naming("passes-before")
    named = labelled(run.stages[pinning.id].artifact, "BENCHMARK") if pinning else []
    found = run.spec.config.benchmark or (_unquoted(named[-1]) if named else "")
    if not found or "\0" in found:
        raise Failed(CheckFailure(name="new-tests-no-benchmark"))
    return found


def _unquoted(line: str) -> str:
    """A remark may follow a command that is written as code."""
    quoted = re.match(r"(`+)(.+?)\1", line)
    return quoted[2].strip() if quoted else line.strip("`")


def baseline(run: Run) -> None:
    """A benchmark that can't run goes back to its author before anything is built on it."""
    _seconds(run, run.trees.tests, 1, "new-tests-benchmark-fails")


def benchmark(run: Run) -> None:
    timing = run.check_results.timing
    if timing is None or (timing.trees, timing.command) != (run.trees, command(run)):
        run.check_results.timing = timing = _measure(run)
    if timing.ratios[0] <= 1 or timing.ratio < MARGIN:
        raise Failed(CheckFailure(name="not-faster", log=f"Before: {timing.before}\nAfter: {timing.after}"))


def _measure(run: Run) -> Timing:
    trees, words = run.trees, {word.removeprefix("./") for word in re.split(r"[\s'\";&|<>]+", command(run))}
    comparison = run.evidence.comparison(trees)
    changed = [path for path in comparison.changed if path not in comparison.reformatted]
    if edited := [path for path in changed if path in words or re.search(r"(^|/)bench", path)]:
        raise Failed(CheckFailure(name="pins-edited", names=edited))
    pairs = [
        (_seconds(run, trees.tests, pair, "command-fails"), _seconds(run, trees.work, pair, "command-fails"))
        for pair in range(1, PAIRS + 1)
    ]
    before, after = map(list, zip(*pairs, strict=True))
    return Timing(trees=trees, command=command(run), before=before, after=after)


def _seconds(run: Run, on: Snapshot, pair: int, failure: CheckFailureName) -> float:
    # The first of the two pays for compiling and for cold caches.
    reports = run.evidence.commands("benchmark", on, [command(run)] * 2, pair)
    if failed := [report for report in reports if report.exit_code]:
        raise Failed(of_commands(failure, failed[:1]))
    return round(reports[-1].seconds, 4)
