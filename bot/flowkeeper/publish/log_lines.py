"""A line for each attempt and subtask that has begun or ended, and for what is left out, for a log."""

from collections.abc import Iterator

from flowkeeper.engine.run import Run
from flowkeeper.publish.status import subtask_status
from flowkeeper.publish.wording import render


class LogLines:
    def __init__(self) -> None:
        self._told: set[tuple[object, ...]] = set()

    def since_last(self, run: Run) -> Iterator[str]:
        if left_out := dict(each for each in run.left_out.items() if self._is_new(each)):
            yield render("status", "left_out", left_out, run=run)
        yield from self.missing(run)
        if run.ending:
            return
        if run.setup and run.seeks_setup and run.setup.trusted_problem and self._is_new(run.setup.attempt):
            yield render("setup", "searching", run.setup, run=run)
        # A subtask begins after its stage does, and ends before the next stage begins.
        yield from self._subtasks(run, "done")
        for stage in run.running:
            seen = run.model_copy(update={"current": stage.id})
            if self._is_new(seen.attempt):
                yield render("terminal", "attempt", run=seen)
        yield from self._subtasks(run, "running")

    def missing(self, run: Run) -> Iterator[str]:
        new = (each for each in run.not_provided if self._is_new(each))
        return (render("terminal", "missing", each, run=run) for each in new)

    def _subtasks(self, run: Run, status: str) -> Iterator[str]:
        if run.breakdown and run.current:
            for part in run.breakdown.plan.subtasks:
                state = run.breakdown.states[part.id]
                if subtask_status(run, part.id) == status and self._is_new(part.id, status, state.attempts):
                    yield render("terminal", "subtask", part, state, status == "done", run=run)

    def _is_new(self, *event: object) -> bool:
        is_new = event not in self._told
        self._told.add(event)
        return is_new
