"""Decides what is pushed and when, and what follows from a push: ours or a person's."""

from flowkeeper.definitions.flow import Stage
from flowkeeper.engine.check_failures import CheckFailure
from flowkeeper.engine.gates import changes
from flowkeeper.engine.gates.rounds import close_round, finish_by_hand
from flowkeeper.engine.jobs import Blocked, DiffWork, Need, OwnCommits, Pushed, PushWork, SweepWork, Swept
from flowkeeper.engine.plan import Step
from flowkeeper.engine.protocol import JobError
from flowkeeper.engine.run import Branch, Run
from flowkeeper.engine.stages.routing import go_back
from flowkeeper.engine.trees import Adoption
from flowkeeper.message import Message

DOCUMENTS = ".flow/"


def _has_new_code(run: Run) -> bool:
    return run.trees.work.tree != run.branch.tree or run.upstream.unpushed is not None


def _is_unpushed_fork(run: Run) -> bool:
    return run.spec.subject.kind == "fork" and run.branch.head is None


def _hold_due(run: Run) -> bool:
    exposes_code = _has_new_code(run) or _is_unpushed_fork(run)
    return run.spec.holds_code and exposes_code and not run.approver("hold", run.trees.work.tree)


def _push(run: Run, documents: dict[str, str], *, hand_over: bool = False) -> PushWork:
    return PushWork(
        work=run.trees.work,
        documents=documents,
        expected=run.branch.head,
        hand_over=hand_over,
        merges=run.upstream.unpushed,
        replaces=run.branch.own_commits if hand_over and run.branch.reword else None,
    )


def _is_half_merged(run: Run) -> bool:
    return run.upstream.markers is not None or run.upstream.owed


def _push_after_hold(run: Run, push: PushWork) -> Need:
    if not _hold_due(run) and not run.is_embargoed:
        return Need(push)
    changes.require(run)
    since = run.spec.origin if run.spec.subject.kind == "fork" else run.trees.base.commit
    return Need(DiffWork(since=since, to=run.trees.work))


def show_for_gate(run: Run, document: str) -> None:
    """Returns once the branch shows what the current stage's gate is about."""
    branch, documents = run.branch, run.branch.documents
    if not run.plan.changes_code or run.is_embargoed or (_is_unpushed_fork(run) and not _has_new_code(run)):
        return
    if _is_half_merged(run):
        return
    is_document = run.stage not in run.plan.writers() or run.trees.work.tree == run.trees.base.tree
    asks_on_pull = branch.own and run.spec.mode != "action"
    if asks_on_pull and not branch.handed_over and is_document:
        documents = {**documents, DOCUMENTS + run.plan.artifact(run.stage): document}
    if _has_new_code(run) or documents != branch.documents or (asks_on_pull and not branch.pull):
        raise _push_after_hold(run, _push(run, documents))


def hand_over(run: Run) -> None:
    """Returns once the branch holds the work and nothing else. The caller has verified that work."""
    branch = run.branch
    is_behind = _has_new_code(run) or branch.documents or (branch.reword and branch.own_commits)
    if is_behind or branch.head is None or branch.handed_over != branch.head:
        raise _push_after_hold(run, _push(run, {}, hand_over=True))


def keep_work(run: Run) -> None:
    """Unverified work goes only where nobody takes it for finished: our draft, or a local branch."""
    is_draft = run.branch.own or run.spec.mode == "local"
    may_push = not (run.branch.handed_over or _hold_due(run) or run.is_embargoed or _is_half_merged(run))
    if is_draft and may_push and _has_new_code(run):
        run.add_job(_push(run, run.branch.documents))


def pushed(run: Run, work: PushWork, result: Pushed) -> None:
    branch = run.branch
    if result.head != (parent := work.expected or branch.parent):
        own = branch.own_commits or OwnCommits(parent=parent)
        branch.own_commits = OwnCommits(parent=own.parent, merges=work.merges or own.merges)
    _move_head(branch, result.head)
    if result.pull and not branch.pull:
        _point_to(run, result.pull)
    branch.name, branch.pull = result.branch, result.pull
    branch.tree, branch.documents = work.work.tree, work.documents
    if work.merges == run.upstream.unpushed:
        run.upstream.unpushed = None
    if work.hand_over:
        run.upstream.conflicts, branch.reword = [], False
    if result.problem:
        return
    if work.hand_over:
        branch.handed_over = result.head
    swept(run, result)


def superseded_pulls(run: Run) -> list[int]:
    """Our pull requests whose place the run's next one takes."""
    return [run.branch.replaces] if run.branch.replaces else run.spec.supersedes


def _point_to(run: Run, pull: int) -> None:
    for old in superseded_pulls(run):
        run.say("superseded", old, text=str(pull))
    if run.spec.subject.kind in ("pull", "fork") and not run.branch.replaces:
        run.say("continued", run.spec.subject.number, text=str(pull))


def _move_head(branch: Branch, head: str) -> None:
    if head != branch.head:
        branch.earlier.append(branch.head or branch.parent)
    branch.head = head


def blocked(run: Run, result: Blocked) -> JobError | None:
    if result.workflows:
        run.upstream.stale_workflows = result.workflows
        return None
    if result.refusal and run.branch.reword:
        # The branch's rules may forbid replacing commits, and still take new ones.
        run.branch.reword = False
        return None
    if result.standing or (result.refusal and run.branch.pull and not run.branch.own):
        _relocate(run, result.standing, result.refusal)
        return None
    return JobError(cause="git", message=_refusal(run), log=result.refusal)


def _refusal(run: Run) -> str:
    if run.spec.mode == "local":
        return Message(
            "Git refused to move the run's branch. If it is checked out, switch to another branch first."
        )
    return Message("GitHub refused the push to the run's branch.")


def can_relocate(run: Run) -> bool:
    return run.branch.replaces is None and not run.ending


def swept(run: Run, result: Swept) -> None:
    if not result.standing:
        run.branch.standing = []
    elif run.ending or not can_relocate(run):
        if result.standing != run.branch.standing:
            run.say("stays-draft", to=run.spec.audience, text=", ".join(result.standing))
        run.branch.standing = result.standing
    elif not run.busy and run.current and run.step.action == "gate":
        # Anywhere else, the next push finds the same approval.
        _relocate(run, result.standing)


def _relocate(run: Run, standing: list[str], refusal: str = "") -> None:
    old = run.branch
    run.say("relocated", to=standing, text=refusal)
    close_round(run)
    if old.own:
        old.replaces, old.pull, old.handed_over = old.pull, None, None
    else:
        run.branch = Branch(name="", parent=old.head or old.parent, tree=old.tree, own=True)


def sweep(run: Run) -> None:
    if run.branch.pull and run.branch.earlier and run.plan.changes_code:
        run.add_job(SweepWork())


def adopted(run: Run, adoption: Adoption) -> None:
    branch, plan = run.branch, run.plan
    changed = adoption.trees.work.tree != run.trees.work.tree
    run.trees = adoption.trees
    if adoption.conflicts and run.upstream.unpushed:
        # Their files may lack the base's changes, which a merge commit would then undo unseen.
        run.upstream.unpushed, run.upstream.owed, run.upstream.seen = None, True, False
    _move_head(branch, adoption.head)
    branch.own_commits = None
    branch.tree, branch.documents = adoption.pushed_tree, branch.documents | adoption.documents
    for stage in plan.stages:
        _take_document(run, stage, adoption)
        run.stages[stage.id].change_due &= not changed
        run.stages[stage.id].stands_on = None
    does_stage = run.round is not None and run.round.kind == "human" and not run.round.approvers.limits
    if run.round and does_stage:
        run.waits.remove(run.round)
        finish_by_hand(run, run.state.artifact or f"Done by the push of {adoption.head[:7]}.")
    close_round(run)
    if run.ending or not run.current:
        return
    sweep(run)
    begun = [stage for stage in plan.writers() if run.stages[stage.id].status != "pending"]
    # The next review takes this head for read, so a review starts again even if it runs no checks.
    judge = plan.stages[0] if plan.follows_pull else plan.verifier
    if adoption.conflicts and begun:
        go_back(run, begun[0], CheckFailure(name="conflict", names=adoption.conflicts))
    elif changed and judge and run.stages[judge.id].status != "pending":
        if does_stage:
            run.state.pushed_tree = run.trees.work.tree
        go_back(run, judge)


def _take_document(run: Run, stage: Stage, adoption: Adoption) -> None:
    """What a person approves is the document as they edited it, with its subtasks."""
    state, steps, listing = run.stages[stage.id], run.plan.steps(stage), Step("subtasks", "post")
    edited = adoption.documents.get(DOCUMENTS + run.plan.artifact(stage), state.artifact)
    if run.plan.saves(stage) and state.artifact:
        edited = adoption.plan or edited
    if edited != state.artifact and state.status == "running" and listing in steps:
        state.step = min(state.step, steps.index(listing))
    state.artifact = edited
