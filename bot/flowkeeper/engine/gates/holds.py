"""Lets the approval of a held diff answer the last gate, which would ask the same people the same thing."""

from flowkeeper.engine.run import Approval, Run
from flowkeeper.engine.waits import AskedAgain, Round


def description_to_show(run: Run) -> str | None:
    """For a hold that is being opened. None unless the last gate follows, to ask a person about that."""
    is_last_gate = (
        run.step.action == "gate" and run.plan.hands_over(run.stage) and run.stage == run.plan.shipper
    )
    asks = run.plan.gate(run.stage) != "auto" and not run.state.critic_approved
    return run.state.artifact if is_last_gate and asks and run.spec.has_server else None


def _last_asked(run: Run) -> Round | None:
    rounds = (each.round for each in reversed(run.notices) if each.round and each.kind in ("hold", "gate"))
    return next((each for each in rounds if each.stage == run.stage.id), None)


def _offered(run: Run) -> list[Approval]:
    """Those that passed a hold which said that it would answer this gate, if nothing has been asked since.

    Such a hold is a round of the gate's own stage, so passing it has taken the gate's `approvers`.
    """
    hold = _last_asked(run)
    if hold is None or hold.description is None:
        return []
    return [each for each in run.approvals if each.round == hold.number]


def why_ask_again(run: Run) -> AskedAgain | None:
    """Once CI has settled: what keeps such approvals from answering the gate, if there are any."""
    hold, given = _last_asked(run), next(iter(_offered(run)), None)
    if hold is None or given is None:
        return None
    if given.tree != run.trees.work.tree:
        return "code"
    if given.attempt != run.state.attempts or hold.description != run.state.artifact:
        return "revised"
    return None if _ci_allows(run) else "ci"


def _ci_allows(run: Run) -> bool:
    """CI that was expected and never came, or that fails on the base too, exists and has not passed."""
    ci = run.ci
    if ci is None or ci.seen is None or ci.commit != run.branch.head:
        return False
    if ci.outcome == "none":
        return not ci.seen.expected
    return ci.outcome == "finished" and not ci.seen.failing_on_base


def answer_gate(run: Run) -> bool:
    """Whether they did. No review is made of them, so GitHub counts nothing toward merging."""
    given = _offered(run)
    if not given or why_ask_again(run):
        return False
    as_gate = {"kind": "gate", "commit": run.branch.head, "round": None, "at_hold": True}
    run.approvals += [each.model_copy(update=as_gate) for each in given]
    return True
