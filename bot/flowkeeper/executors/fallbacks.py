"""Which of a step's routes is in use, and what to say when none is left."""

import time
from dataclasses import dataclass

from flowkeeper.engine.protocol import JobError, Route
from flowkeeper.executors.step import AgentStep, Stopped
from flowkeeper.message import Message, joined

SHORTEST_REST = 60


@dataclass(frozen=True)
class _Failure:
    problem: JobError
    at: float
    calls_before: int


class Fallbacks:
    def __init__(self, step: AgentStep) -> None:
        self._step = step
        self._routes = step.spec.agent_config.routes
        if not self._routes:
            raise Stopped(JobError(cause="model", message=Message("The job was given no model.")))
        self._failures: dict[int, _Failure] = {}
        self._answered: list[str] = []
        self._take(0)

    @property
    def route(self) -> Route:
        return self._routes[self._index]

    @property
    def has_another(self) -> bool:
        return self._next() is not None

    @property
    def used(self) -> str:
        """The models that answered. If none did, the last that was tried."""
        current = [self.route.model] if self._has_answered or not self._answered else []
        return ", ".join(dict.fromkeys(self._answered + current))

    def move_on(self, problem: JobError) -> None:
        """Leaves the route that met this problem. Raises Stopped when it was the last."""
        self._failures[self._index] = _Failure(problem, time.monotonic(), self._step.usage.calls)
        following = self._next()
        if following is None:
            raise Stopped(_all_failed([self._failures[index].problem for index in sorted(self._failures)]))
        if self._has_answered:
            self._answered.append(self.route.model)
        self._take(following)
        self._step.record("fallback", reason=problem.message, model=self.route.model)
        self._step.report(f"moving on to {self.route.model}")

    @property
    def _has_answered(self) -> bool:
        return self._step.usage.calls > self._calls_before

    def _take(self, index: int) -> None:
        self._index, self._calls_before = index, self._step.usage.calls

    def _next(self) -> int | None:
        others = (index for index in range(len(self._routes)) if index != self._index)
        return next(filter(self._is_worth_trying, others), None)

    def _is_worth_trying(self, index: int) -> bool:
        """In a long stage, a busy route may recover while a later one does the work."""
        failure = self._failures.get(index)
        return failure is None or (
            failure.problem.cause == "model-busy"
            and self._step.usage.calls > failure.calls_before
            and time.monotonic() - failure.at >= max(SHORTEST_REST, failure.problem.retry_after or 0)
        )


def _all_failed(problems: list[JobError]) -> JobError:
    """Waiting helps if any route was only busy. What a person must mend is said first either way."""
    busy = [problem for problem in problems if problem.cause == "model-busy"]
    ordered = [problem for problem in problems if problem not in busy] + busy
    waits = [problem.retry_after for problem in busy if problem.retry_after is not None]
    return JobError(
        cause="model-busy" if busy else "model",
        message=joined(*dict.fromkeys(problem.message for problem in ordered)),
        log="\n".join(dict.fromkeys(problem.log for problem in ordered if problem.log)),
        retry_after=min(waits, default=None),
    )
