"""Finds the parts of a change that its witnesses pass without."""

from flowkeeper.engine.check_failures import Failed
from flowkeeper.engine.jobs import Reverted, RevertWork, Split
from flowkeeper.engine.proof.suite import SHORTEST_LIMIT_SECONDS, SuiteRuns, passing


def reverted_parts(suite: SuiteRuns, split: Split) -> Reverted:
    return suite.evidence.answer(RevertWork(before=split.before, change=split.change), Reverted)


def unneeded_parts(
    suite: SuiteRuns, split: Split, witnesses: set[str], files: list[str]
) -> tuple[list[str], int]:
    """Each as `path:line`, and how many others there was no time to try."""
    reverted = reverted_parts(suite, split)
    whole = suite.run(split.change) if suite.on_base.is_listing else suite.on_base
    unneeded, untried, seconds_left = [], reverted.beyond_limit, float(suite.extra_seconds_for(whole))
    # These took no time of their own.
    beside = {stored.tree for stored in suite.evidence.reports if stored.is_beside}
    for place, trees in reverted.parts.items():
        if seconds_left <= 0:
            untried += 1
            continue
        for without in trees:
            try:
                report = suite.run(without, files)
            except Failed:
                # Setup fails without it.
                seconds_left -= SHORTEST_LIMIT_SECONDS
                break
            seconds_left -= 0 if without.tree in beside else report.seconds
            if witnesses <= passing(report):
                unneeded.append(place)
            if witnesses <= (report.cases or {}).keys():
                break
    return unneeded, untried
