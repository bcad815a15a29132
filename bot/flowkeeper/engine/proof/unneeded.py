"""Finds the parts of a change that its witnesses pass without."""

from flowkeeper.engine.check_failures import Failed
from flowkeeper.engine.jobs import Reverted, RevertWork, Split
from flowkeeper.engine.proof.suite import SHORTEST_LIMIT_SECONDS, SuiteRuns, passing


def unneeded_parts(
    suite: SuiteRuns, split: Split, witnesses: set[str], files: list[str]
) -> tuple[list[str], int]:
    """Each as `path:line`, and how many others there was no time to try."""
    reverted = suite.evidence.answer(RevertWork(before=split.before, change=split.change), Reverted)
    unneeded, untried, seconds_left = [], reverted.beyond_limit, float(suite.extra_seconds)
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
            seconds_left -= report.seconds
            if witnesses <= passing(report):
                unneeded.append(place)
            if witnesses <= (report.cases or {}).keys():
                break
    return unneeded, untried
