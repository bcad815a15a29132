"""Finds the finding that `--finding` names, in the checkout's latest review."""

from pathlib import Path

from flowkeeper.cli.exits import refuse
from flowkeeper.runs.apply import Runs
from flowkeeper.runs.fixing import ReviewFinding
from flowkeeper.text.visible import reveal


def find(place: str, root: Path, runs: Runs) -> ReviewFinding:
    """Of several at one place, the first that has a failing test."""
    here = (run for run in runs.all_about(0, 0) if run.spec.subject.repository == str(root))
    review = next((run for run in here if run.check_results.findings), None)
    if not (review and review.check_results.findings):
        refuse("This checkout has had no review yet. Run: flowkeeper run review")
    kept = [each for each in review.check_results.findings.kept if each.path]
    path, _, lines = place.strip().removeprefix("./").rpartition(":")
    named = [each for each in kept if (each.path, str(each.first)) == (path, lines.partition("-")[0])]
    if not named:
        places = ", ".join(dict.fromkeys(f"{each.path}:{each.first}" for each in kept)) or "none"
        refuse(reveal(f"The latest review, {review.id}, has no finding at {place}. It has: {places}."))
    return ReviewFinding(review, max(named, key=lambda each: bool(each.result and each.result.fails)))
