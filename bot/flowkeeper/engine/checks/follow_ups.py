"""Holds a review to the ones before it: no finding is repeated, and none is forgotten until it is mended."""

import re
from difflib import SequenceMatcher

from flowkeeper.engine.answers.parts import labelled, parts
from flowkeeper.engine.check_results import Finding, FollowUp, PostedFinding
from flowkeeper.engine.checks.finding_tests import MAX_TESTS, still_fails
from flowkeeper.engine.earlier_reviews import EarlierReview, ReviewRecord
from flowkeeper.engine.run import Run
from flowkeeper.engine.stages.routing import shortfalls

MAX_REMEMBERED = 60
MAX_GIST = 400
# The share of their words at which two findings say the same: on the same lines, and elsewhere in the file.
ALIKE_NEARBY, ALIKE = 0.5, 0.9
_WORST_FIRST = "blocking", "important", "optional"
_NUMBERS = re.compile(r"#?\d{1,4}\b(?:\s*(?:,|and)\s*#?\d{1,4}\b)*")


def finding_id(run: Run, index: int) -> str:
    """`index` is its place among the run's own findings."""
    return f"{run.id}-{index}"


def has_nothing_new(run: Run) -> bool:
    """As after a rebase. No agent is asked then, unless the flow needs more of one than findings."""
    earlier = run.spec.earlier_review
    is_unchanged = earlier is not None and earlier.delta is not None and not earlier.delta.ranges
    return is_unchanged and all(
        stage.post in ([], ["findings"]) and not stage.done and run.plan.gate(stage) == "auto"
        for stage in run.plan.stages
        if stage.agent
    )


def without_claims(summary: str) -> str:
    return "\n".join(part.raw for part in parts(summary) if not labelled(part.raw, "MENDED")).strip()


def sort_out(
    run: Run, earlier: EarlierReview, summary: str, found: list[Finding]
) -> tuple[list[Finding], FollowUp]:
    """The findings that are new, and what has become of the earlier ones."""
    head, known = head_of(run), {each.id: each for each in earlier.record.findings}
    lists = filter(None, map(_NUMBERS.match, labelled(summary, "MENDED")))
    claimed = {int(number) for each in lists for number in re.findall(r"\d+", each[0])}
    # Nothing is mended on the very commit where it was found.
    said = [each for n, each in enumerate(earlier.open, 1) if n in claimed and each.found_at != head]
    failing = [each.id for each in said if each.test and still_fails(run, each.test)]
    mended = {each.id for each in said if each.id not in failing}
    new = []
    for finding in found:
        if same := next((each for each in known.values() if _says_the_same(finding, each)), None):
            mended.discard(same.id)
            if _is_worse(finding, same):
                known[same.id] = same.model_copy(update={"severity": finding.severity})
        elif _is_in_scope(earlier, finding) and not any(
            _is_reworded(finding, each, head) for each in known.values() if each.id not in mended
        ):
            new.append(finding)
    standing = [each for each in known.values() if not each.is_dismissed]
    return new, FollowUp(
        mended=[each for each in standing if each.id in mended],
        still_open=[each for each in standing if each.id not in mended],
        still_failing=failing,
    )


def _says_the_same(new: Finding, old: PostedFinding) -> bool:
    if old.is_dismissed and old.path and not _overlaps(new, old):
        # What a writer allows in one place may be a fault in another.
        return False
    now, then = (re.findall(r"\w+", text.lower()) for text in (_gist(new), old.text))
    bar = ALIKE_NEARBY if _overlaps(new, old) and not _is_worse(new, old) else ALIKE
    return new.path == old.path and SequenceMatcher(None, now, then, autojunk=False).ratio() >= bar


def _is_reworded(new: Finding, old: PostedFinding, head: str) -> bool:
    """Lines that have a finding, and are as they were, get another only if it is worse."""
    if new.severity == "blocking" and old.is_dismissed:
        # The review would pass on a guess that the two are one.
        return False
    shared = min(new.last, old.last) - max(new.first, old.first) + 1
    is_mostly_there = _overlaps(new, old) and 2 * shared > new.last - new.first
    return is_mostly_there and old.is_untouched and old.commit == head and not _is_worse(new, old)


def _overlaps(new: Finding, old: PostedFinding) -> bool:
    return bool(new.path) and new.path == old.path and new.first <= old.last and old.first <= new.last


def _is_worse(new: Finding, old: PostedFinding) -> bool:
    return _WORST_FIRST.index(new.severity) < _WORST_FIRST.index(old.severity)


def _is_in_scope(earlier: EarlierReview, finding: Finding) -> bool:
    """A push can break lines that it doesn't touch, so a blocking finding counts anywhere."""
    if earlier.delta is None or finding.severity == "blocking" or not finding.located:
        return True
    ranges = earlier.delta.ranges.get(finding.path, [])
    return any(start <= finding.last and finding.first <= end for start, end in ranges)


def _gist(finding: Finding) -> str:
    words = " ".join(part.raw for part in parts(finding.text) if part.code is None).split()
    gist = " ".join(words)
    # Never inside a word, where half of a secret would get past the redactor.
    return gist if len(gist) <= MAX_GIST else f"{gist[:MAX_GIST].rpartition(' ')[0]} …"


def head_of(run: Run) -> str:
    return run.branch.head or run.spec.base.commit


def is_news(run: Run) -> bool:
    """After a push, a review that would only say the last one again is left to the checks."""
    earlier, found, since = run.spec.earlier_review, run.check_results.findings, run.check_results.follow_up
    if not (earlier and earlier.follows_push and found and since):
        return True
    has_turned = earlier.record.failed != bool(shortfalls(run))
    return bool(found.kept or since.mended or since.still_failing) or has_turned


def record_of(run: Run) -> ReviewRecord | None:
    """None unless the run has given its review of a pull request."""
    spec, found, since = run.spec, run.check_results.findings, run.check_results.follow_up
    is_given = any(each.kind == "review" for each in run.notices)
    if not (is_given and found and spec.since and run.plan.follows_pull):
        return None
    own = [
        PostedFinding(
            id=finding_id(run, index),
            text=_gist(each),
            is_reproduced=each.is_reproduced,
            test=each.test if each.result and each.result.fails else None,
            found_at=head_of(run),
            commit=head_of(run),
            **each.model_dump(include={"severity", "path", "first", "last"}),
        )
        for index, each in enumerate(found.kept)
    ]
    older = [*since.still_open, *spec.earlier_review.dismissed] if since and spec.earlier_review else []
    findings = sorted([*older, *own], key=lambda each: (each.is_dismissed, _WORST_FIRST.index(each.severity)))
    faults = shortfalls(run)
    is_blocking_lost = any(each.severity == "blocking" for each in findings[MAX_REMEMBERED:])
    is_opinion = any(each.is_opinion and each.name != "blocking-findings" for each in faults)
    return ReviewRecord(
        head=head_of(run),
        since=spec.since.commit,
        findings=_with_few_tests(findings[:MAX_REMEMBERED]),
        failed=bool(faults),
        is_unexplained=is_opinion or is_blocking_lost,
    )


def _with_few_tests(findings: list[PostedFinding]) -> list[PostedFinding]:
    """Each may cost a job, and the Action's record has to fit in a review."""
    kept = [each.id for each in findings if each.test][:MAX_TESTS]
    return [each if each.id in kept else each.model_copy(update={"test": None}) for each in findings]
