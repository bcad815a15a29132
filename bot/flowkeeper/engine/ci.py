"""Waits for the repository's own CI on a commit, and judges what it says."""

from datetime import timedelta

from flowkeeper.engine.evidence import Ci, CiOutcome
from flowkeeper.engine.faults import Failed, Fault
from flowkeeper.engine.jobs import CiSeen, CiWork, Need
from flowkeeper.engine.rounds import close_round
from flowkeeper.engine.run import Run
from flowkeeper.engine.waits import CiWait

# Webhooks get lost, so CI is also polled.
POLL = timedelta(seconds=60)
# With no sign of any CI, the gate opens early. It shuts again if some turns up.
GLANCE_SECONDS = 20


def settled(run: Run, commit: str, *, excuse_base: bool) -> bool:
    """False while the run waits. Raises Failed when CI has failed."""
    if run.ci is None or run.ci.commit != commit:
        run.ci = Ci(commit=commit, since=run.now)
    ci = run.ci
    if ci.outcome is None and (ci.stale or ci.seen is None):
        ci.stale = False
        raise Need(CiWork(commit=commit, excuse_base=excuse_base, rerun=ci.rerun))
    assert ci.seen
    ci.outcome = ci.outcome or _outcome(run, ci, ci.seen)
    if ci.outcome == "failed":
        raise Failed(Fault(name="ci-fails", names=ci.seen.failed, log=ci.seen.log))
    return ci.outcome is not None


def _outcome(run: Run, ci: Ci, seen: CiSeen) -> CiOutcome | None:
    limits = run.charter.limits
    if not seen.pending and seen.failed:
        return "failed"
    if not seen.pending and (seen.passed or seen.failing_on_base):
        return "finished"
    to_start = limits.ci_start_seconds if seen.expected else min(limits.ci_start_seconds, GLANCE_SECONDS)
    deadline = ci.since + timedelta(seconds=limits.ci_seconds if seen.pending else to_start)
    if run.now >= deadline:
        return "unfinished" if seen.pending else "none"
    run.waits.append(CiWait(until=min(run.now + POLL, deadline), pending=seen.pending))
    return None


def saw(run: Run, work: CiWork, seen: CiSeen) -> None:
    if run.ci and run.ci.commit == work.commit:
        run.ci.seen = seen
        run.ci.rerun += seen.rerun


def look_again(run: Run) -> None:
    run.waits = [wait for wait in run.waits if not isinstance(wait, CiWait)]
    if run.ci:
        run.ci.stale = True


def changed(run: Run, commit: str) -> None:
    if run.ci is None or run.ci.commit != commit:
        return
    if run.ci.outcome == "none" and run.round and run.plan.hands_over(run.stage):
        close_round(run)
        run.ci.outcome, run.ci.since = None, run.now
    look_again(run)
