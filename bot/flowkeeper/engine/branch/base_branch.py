"""Merges the base branch in where it conflicts, the rules ask for that, or a first push needs it."""

from flowkeeper.definitions.flow import Stage
from flowkeeper.engine.branch.upstream import CaughtUp, LeftBehind, Markers, Upstream
from flowkeeper.engine.check_failures import CheckFailure, Failed
from flowkeeper.engine.gates.rounds import close_round
from flowkeeper.engine.jobs import BaseWork, MarkersWork
from flowkeeper.engine.progress import ANY_TREE
from flowkeeper.engine.protocol import JobError
from flowkeeper.engine.run import Run
from flowkeeper.engine.stages.failures import stop
from flowkeeper.engine.stages.routing import enter, fresh_loops, go_back
from flowkeeper.message import Message


def ask_what_is_due(run: Run) -> bool:
    upstream = run.upstream
    if upstream.markers and upstream.markers.trees != run.trees:
        run.add_job(MarkersWork(trees=run.trees))
    elif upstream.stale_workflows and not (run.waits or run.busy):
        run.add_job(BaseWork(trees=run.trees, always=True))
    elif _may_merge(run) and (upstream.moved or not (upstream.seen or run.waits)):
        # Once only, or a busy base would keep a run that is merely behind from ever reaching its gate.
        always = upstream.owed or (run.spec.rules.up_to_date and not upstream.seen and not run.waits)
        upstream.moved = False
        run.add_job(BaseWork(trees=run.trees, always=always))
    else:
        return False
    return True


def _may_merge(run: Run) -> bool:
    """A person's pull request is theirs to update."""
    subject, asked = run.spec.subject, run.round
    if subject.kind != "issue" or not run.spec.has_server or not run.current or run.ending or run.stop:
        return False
    is_last_gate = run.step.action == "gate" and run.plan.hands_over(run.stage)
    is_answered = asked is not None and bool(asked.kind != "gate" or asked.approved or asked.undecided)
    is_settled = not (run.branch.suspect or run.branch.retargeted or run.upstream.markers)
    return is_last_gate and is_settled and not is_answered and run.trees.work.tree != run.trees.base.tree


def looked(run: Run, work: BaseWork, found: object) -> None:
    # A person may have approved, pushed or asked for changes meanwhile.
    if work.trees != run.trees or run.ending:
        return
    if run.upstream.stale_workflows:
        _after_refused_push(run, found)
        return
    if not _may_merge(run):
        return
    run.upstream.seen, run.upstream.owed = True, False
    if isinstance(found, CaughtUp):
        _take_in(run, found)
    elif isinstance(found, LeftBehind) and found != run.upstream.left_behind:
        run.upstream.left_behind = found
        run.say("left-behind", to=run.spec.audience, text="\n".join([found.reason, *found.paths]))


def _after_refused_push(run: Run, found: object) -> None:
    paths, run.upstream.stale_workflows = run.upstream.stale_workflows, []
    if not isinstance(found, CaughtUp):
        stop(run, JobError(cause="git", message=_why_unpushed(run), log="\n".join(paths)))
        return
    _take_in(run, found)
    # The base has yet to be looked at for the hand-over.
    run.upstream.seen = False
    if run.step.action == "gate" and run.stage in run.plan.writers() and run.stage.agent:
        # Its agent's work stands, but what its gate shows must be found again on the new trees.
        run.state.stands_on = ANY_TREE
        enter(run, run.stage)


def _why_unpushed(run: Run) -> str:
    subject = run.spec.subject
    if subject.kind == "issue" and subject.target != subject.default_branch:
        return Message(
            "GitHub refuses the App a new branch whose workflow files differ from the default branch's."
            " Bring the workflow files of `{base}` into line with those of `{default}`, then resume.",
            subject.target,
            subject.default_branch,
        )
    return Message(
        "GitHub refuses the App a new branch whose workflow files differ from the default branch's,"
        " and merging `{base}` in can't mend that. Cancel, make those files the same, and start again.",
        subject.target,
    )


def _take_in(run: Run, caught: CaughtUp) -> None:
    branch, tip, is_issue = run.branch, caught.tip, run.spec.subject.kind == "issue"
    # A pull request's own commits are kept, so there the tip becomes a second parent.
    begins_at_tip = is_issue and branch.head is None
    close_round(run)
    run.trees, run.ci = caught.merged.trees, None
    run.evidence.keep_only()
    # The base branch is trusted, so its new dependencies may be installed.
    run.spec = run.spec.model_copy(update={"origin": tip.commit, "base": tip if is_issue else run.spec.base})
    if begins_at_tip:
        branch.parent, branch.tree = tip.commit, tip.tree
    if caught.conflicts:
        run.say("base-conflict", text="\n".join(caught.conflicts))
        fresh_loops(run)
        go_back(run, _resolver(run, caught.merged), _fault(caught.merged, caught.conflicts))
    elif run.plan.verifier and run.stages[run.plan.verifier.id].status != "pending":
        go_back(run, run.plan.verifier)
    unpushed = None if begins_at_tip else tip.commit
    run.upstream = Upstream(
        seen=True, moved=run.upstream.moved, unpushed=unpushed, conflicts=caught.conflicts
    )
    examined(run, caught.merged)


def examined(run: Run, markers: Markers) -> None:
    run.upstream.markers = markers if markers.in_tests or markers.in_work else None


def require_resolved(run: Run) -> None:
    """At a gate: markers get past neither the stage that should resolve them, nor the hand-over."""
    markers = run.upstream.markers
    if markers and (run.stage == _resolver(run, markers) or run.plan.hands_over(run.stage)):
        raise Failed(_fault(markers, markers.in_tests or markers.in_work))


def _fault(markers: Markers, paths: list[str]) -> CheckFailure:
    if markers.in_tests:
        return CheckFailure(name="new-tests-conflict", names=markers.in_tests)
    return CheckFailure(name="base-conflict", names=paths)


def _resolver(run: Run, markers: Markers) -> Stage:
    """Only the stage that wrote the proof's tests may edit those."""
    plan = run.plan
    begun = [stage for stage in plan.writers() if run.stages[stage.id].attempts]
    able = (
        each for each in begun if (plan.reproduces(each) if markers.in_tests else plan.writes(each) == "all")
    )
    return next(able, (begun or plan.writers())[0])
