"""Waits for the repository's own CI on a commit, and judges what it says."""

from datetime import timedelta

from flowkeeper.engine.check_failures import CheckFailure, Failed
from flowkeeper.engine.gates.rounds import close_round
from flowkeeper.engine.jobs import CiSeen, CiWork, Need
from flowkeeper.engine.proof.evidence import Ci, CiOutcome
from flowkeeper.engine.run import Run
from flowkeeper.engine.waits import CiWait

# Webhooks get lost, so CI is also polled.
POLL = timedelta(seconds=60)
# A quick bot may report before the real CI has begun, so even a pass waits this long. So does a repository
# that shows no sign of CI. Whatever turns up later shuts the gate again.
GLANCE_SECONDS = 20


def settled(run: Run, commit: str) -> bool:
    """False while the run waits. Raises Failed when CI has failed."""
    if run.ci is None or run.ci.commit != commit:
        run.ci = Ci(commit=commit, since=run.now)
    ci = run.ci
    if ci.stale or ci.seen is None:
        ci.outcome = None
        raise Need(next_look(run, ci))
    ci.outcome = ci.outcome or _outcome(run, ci, ci.seen)
    if ci.outcome == "failed" and (fault := _fault(run, ci.seen)):
        raise Failed(fault)
    return ci.outcome is not None


def _fault(run: Run, seen: CiSeen) -> CheckFailure | None:
    """The code comes first, since mending it adds a commit. Unproven work is expected to fail."""
    in_code = [name for name in seen.failed if name not in (*seen.about_wording, *seen.about_sign_off)]
    if in_code and not run.is_waived:
        return CheckFailure(name="ci-fails", names=in_code, log=seen.log)
    if seen.about_wording:
        return CheckFailure(name="ci-wording", names=seen.about_wording, log=seen.log)
    # This is last, since a person signs the commits off as they stand.
    if seen.about_sign_off:
        return CheckFailure(name="ci-sign-off", names=seen.about_sign_off, log=seen.log)
    return None


def next_look(run: Run, ci: Ci) -> CiWork:
    ci.stale = False
    # A flow that is there to mend CI can't be let off by the base.
    return CiWork(commit=ci.commit, excuse_base=not run.plan.naming("ci"), rerun=ci.rerun)


def at_open_gate(run: Run) -> bool:
    """Whether a person is being asked about the commit that CI has judged."""
    return (
        run.ci is not None
        and run.round is not None
        and run.round.commit == run.ci.commit
        and run.plan.hands_over(run.stage)
    )


def _verdict(seen: CiSeen) -> CiOutcome:
    if seen.pending:
        return "unfinished"
    return "failed" if seen.failed else "finished" if seen.passed or seen.failing_on_base else "none"


def _outcome(run: Run, ci: Ci, seen: CiSeen) -> CiOutcome | None:
    limits, verdict = run.spec.limits, _verdict(seen)
    glance = min(limits.ci_start_seconds, GLANCE_SECONDS)
    to_start = limits.ci_start_seconds if seen.expected else glance
    seconds = {"failed": 0, "finished": glance, "none": to_start, "unfinished": limits.ci_seconds}
    deadline = ci.since + timedelta(seconds=seconds[verdict])
    if run.now >= deadline:
        return "failed" if seen.failed else verdict
    run.waits.append(CiWait(until=min(run.now + POLL, deadline), pending=seen.pending))
    return None


def saw(run: Run, work: CiWork, seen: CiSeen) -> None:
    ci = run.ci
    if ci is None or ci.commit != work.commit:
        return
    ci.seen = seen
    ci.rerun += seen.rerun
    verdict = _verdict(seen)
    if at_open_gate(run) and verdict in ("failed", "unfinished") and verdict != ci.outcome:
        close_round(run)
        ci.outcome, ci.since = None, run.now
    elif at_open_gate(run):
        ci.outcome = verdict


def look_again(run: Run) -> None:
    run.waits = [wait for wait in run.waits if not isinstance(wait, CiWait)]
    if run.ci:
        run.ci.stale = True


def changed(run: Run, commit: str) -> None:
    if run.ci and run.ci.commit == commit:
        look_again(run)
