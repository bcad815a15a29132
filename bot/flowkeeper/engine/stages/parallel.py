"""Chooses which stage moves next, where several run side by side."""

from flowkeeper.definitions.flow import Stage
from flowkeeper.engine.jobs import StageWork, SweepWork
from flowkeeper.engine.run import Run
from flowkeeper.engine.stages import budget, subtasks


def free_stage(run: Run) -> Stage | None:
    """One that can go on whatever the others do. Gates and questions wait until all are at rest."""
    return next((stage for stage in run.running if _is_free(run, stage)), None)


def can_move_beside(run: Run) -> bool:
    """Not while the branch or the work is about to change."""
    is_ordinary = all(isinstance(job.work, StageWork | SweepWork) for job in run.jobs.values())
    return is_ordinary and not (run.waits or run.branch.suspect or budget.is_all_reserved(run))


def next_to_wait(run: Run) -> Stage | None:
    running = run.running
    return next((stage for stage in running if not _at_gate(run, stage)), running[0] if running else None)


def _is_free(run: Run, stage: Stage) -> bool:
    if breakdown := subtasks.under_way(run, stage.id):
        return bool(subtasks.ready(run, breakdown))
    has_job = any(job.stage == stage.id and isinstance(job.work, StageWork) for job in run.jobs.values())
    return not (has_job or run.stages[stage.id].questions or _at_gate(run, stage))


def _at_gate(run: Run, stage: Stage) -> bool:
    return run.stages[stage.id].step == len(run.plan.steps(stage)) - 1


def choose_current(run: Run) -> None:
    """Between events, the current stage is the one that a person is asked about, or the first at work."""
    wait = run.round or run.stop or next(iter(run.unclaimed or run.external_jobs), None)
    if run.ending or not run.running:
        return
    run.current = wait.stage if wait and wait.stage else (next_to_wait(run) or run.stage).id
