"""Brings an agent's change into the run's work, which may have moved on while the agent worked."""

from itertools import islice
from pathlib import PurePosixPath

from flowkeeper.engine.check_failures import CheckFailure
from flowkeeper.engine.data import Snapshot
from flowkeeper.engine.jobs import AddTestWork, AgentWork, Answered, Job, Merged, MergeWork, TestAdded
from flowkeeper.engine.progress import UnmergedChange, Withheld
from flowkeeper.engine.protocol import MAX_LEFT_OUT
from flowkeeper.engine.run import Run
from flowkeeper.engine.trees import Accepted, Trees

MAX_FILES_NOTED = 200


def take_change(run: Run, job: Job, work: AgentWork, answer: Answered) -> None:
    change, state = answer.change, run.state_of(job)
    state.dropped, state.ignored = answer.left_out | (change.dropped if change else {}), answer.ignored
    _note_left_out(run, state.dropped, change.changed if change else [])
    if change is None:
        return
    _take_withheld(run, job, change)
    if not change.changed:
        return
    state.change_due = run.state.change_due = False
    parent = work.parent or work.on
    if is_doubt := run.plan.adds_doubts(run.stage):
        run.doubts = sorted({*run.doubts, *change.changed} - {*change.deleted})
    _note_files(run, change, answer.merged or change.snapshot)
    if run.plan.reproduces(run.stage):
        _move(run, answer.merged or change.snapshot, tests=change.snapshot)
        _ask_again(run, answer.conflicts)
    elif parent.tree == run.trees.work.tree and not run.unmerged and is_doubt:
        # The proof leaves these files out of most of its trees, so what it found there still holds.
        run.trees = run.trees.model_copy(update={"work": change.snapshot})
    elif parent.tree == run.trees.work.tree and not run.unmerged:
        _move(run, change.snapshot)
    else:
        run.unmerged.append(
            UnmergedChange(stage=run.stage.id, subtask=job.subtask, base=parent, change=change.snapshot)
        )


def take_finding_test(run: Run) -> bool:
    """Whether it was added now, for the stage that has to show the bug to start from."""
    test, trees, state = run.spec.finding_test, run.trees, run.state
    if not test or "fails-before" not in run.stage.post or state.artifact or trees.tests != trees.base:
        return False
    added = run.evidence.answer(AddTestWork(on=[trees.work, trees.tests], test=test), TestAdded)
    if added.objection:
        # The file has come since the review. The agent still has the test, in its task.
        return False
    state.changed, state.added, state.change_due = [test.path], [test.path], False
    _move(run, *added.trees)
    return True


def _ask_again(run: Run, lost: list[str]) -> None:
    """A stage whose edits gave way to the mended tests gets to make them again."""
    for stage in run.plan.later(run.stage):
        state = run.stages[stage.id]
        if names := [path for path in lost if path in state.changed]:
            state.stands_on, state.next_feedback = None, CheckFailure(name="tests-replaced", names=names)


def _note_left_out(run: Run, dropped: dict[str, str], taken: list[str]) -> None:
    """A folder, which ends in a slash, counts as taken once a file in it is."""
    settled = {*taken, *(f"{folder}/" for path in taken for folder in PurePosixPath(path).parents)}
    earlier = {path: cause for path, cause in run.left_out.items() if path not in settled}
    latest = {path: (run.stage.id, why) for path, why in dropped.items()}
    run.left_out = dict(islice((earlier | latest).items(), MAX_LEFT_OUT))


def _note_files(run: Run, change: Accepted, now: Snapshot) -> None:
    state, states = run.state, run.stages.values()
    own = {path for each in states for path in each.added}
    if own.intersection(change.deleted).issuperset(change.changed):
        # Taking back files that the run added leaves nothing new for an agent to review.
        for each in states:
            each.stands_on = now.tree if each.stands_on == run.trees.work.tree else each.stands_on
    state.changed = sorted({*state.changed, *change.changed})[:MAX_FILES_NOTED]
    state.added = sorted({*state.added, *change.added})[:MAX_FILES_NOTED]


def _take_withheld(run: Run, job: Job, change: Accepted) -> None:
    state, patch, source = run.state_of(job), change.withheld_patch, f"{job.key}.patch"
    if not run.lints_proposal(job):
        offer(run, patch, source)
        # A subtask may lie wholly in protected paths.
        state.change_due &= not (job.subtask and patch)
    elif change.proposed:
        state.withheld = Withheld(patch=patch, source=source, on=change.snapshot, proposed=change.proposed)
        state.change_due = False
    else:
        state.withheld = None


def offer(run: Run, patch: str, source: str) -> None:
    if patch and not any(notice.text == patch for notice in run.notices):
        run.say("withheld", to=run.spec.audience, stage=run.current, text=patch, source=source)


def _move(run: Run, work: Snapshot, tests: Snapshot | None = None) -> None:
    run.trees = Trees(base=run.trees.base, tests=tests or run.trees.tests, work=work)
    run.evidence.keep_only(run.trees.base, run.trees.tests, work)


def merge_next(run: Run) -> None:
    first = run.unmerged[0]
    run.add_job(MergeWork(base=first.base, on=run.trees.work, theirs=first.change))


def merged(run: Run, result: Merged) -> None:
    first = run.unmerged.pop(0)
    if not result.conflicts:
        _move(run, result.snapshot)
        return
    # The change is made again, on the work as it is now.
    state = run.state_for(first.stage, first.subtask)
    state.feedback, state.change_due = CheckFailure(name="collided", names=result.conflicts), False
    if first.subtask:
        state.status = "pending"
    else:
        state.step = len(run.plan.stage(first.stage).pre)
        state.attempts += 1
