"""What a run may still spend."""

from flowkeeper.engine.jobs import AgentWork, Job
from flowkeeper.engine.protocol import JobError
from flowkeeper.engine.run import Run
from flowkeeper.message import Message


def dollars_granted(run: Run) -> float:
    limits = run.spec.limits
    return min(limits.run_dollars * run.budgets, max(limits.max_run_dollars, limits.run_dollars))


def can_grant_more(run: Run) -> bool:
    return dollars_granted(run) < run.spec.limits.max_run_dollars


def is_at_cap(run: Run) -> bool:
    """It has stopped for want of a budget that nobody can grant."""
    if not run.stop or can_grant_more(run):
        return False
    return bool(exhausted(run) or (run.stop.problem and run.stop.problem.cause == "cost"))


def dollars_left(run: Run) -> float:
    return dollars_granted(run) - run.usage.cost


def tokens_left(run: Run) -> int:
    """For the next job. The run's own token cap stands in for dollars when a price is unknown."""
    limits = run.spec.limits
    if run.spend and not run.usage.unpriced:
        return limits.stage_tokens
    agents = len(_paid_agents(run))
    return min(limits.stage_tokens, (limits.run_tokens * run.budgets - run.usage.tokens) // max(agents, 1))


def _paid_agents(run: Run) -> list[Job]:
    """A writer's own agent costs the operator nothing."""
    return [job for job in run.jobs.values() if isinstance(job.work, AgentWork) and job.runs_on != "external"]


def _unreserved(run: Run) -> float:
    return dollars_left(run) - sum(job.dollars or 0 for job in run.jobs.values())


def is_all_reserved(run: Run) -> bool:
    """Another agent would have next to nothing, until one of those at work gives back what it has left."""
    return any(job.dollars for job in run.jobs.values()) and _unreserved(run) < dollars_left(run) / 100


def share(run: Run) -> None:
    """Gives each new agent job a part of what is left, so that together they can't spend more."""
    agents = _paid_agents(run)
    unshared = [job for job in agents if job.dollars is None]
    # A stage beside these that is between two steps will want a part too.
    to_come = [each for each in run.running if each.agent and all(job.stage != each.id for job in agents)]
    to_come = [each for each in to_come if run.stages[each.id].step <= len(each.pre)]
    to_come = [each for each in to_come if not run.plan.is_external(each)]
    free = _unreserved(run)
    for job in unshared:
        run.jobs[job.key] = job.model_copy(update={"dollars": max(free, 0) / (len(unshared) + len(to_come))})


def exhausted(run: Run) -> JobError | None:
    if dollars_left(run) <= 0:
        return JobError(
            cause="cost",
            message=Message("The run has spent its budget of ${amount:.2f}.", dollars_granted(run)),
        )
    if tokens_left(run) <= 0:
        tokens = run.spec.limits.run_tokens * run.budgets
        return JobError(cause="tokens", message=Message("The run has used its {number:,} tokens.", tokens))
    return None
