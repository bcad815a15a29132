"""What a run may still spend."""

from flowkeeper.engine.protocol import Problem
from flowkeeper.engine.run import Run


def dollars_granted(run: Run) -> float:
    limits = run.charter.limits
    return min(limits.run_dollars * run.budgets, max(limits.max_run_dollars, limits.run_dollars))


def can_grant_more(run: Run) -> bool:
    return dollars_granted(run) < run.charter.limits.max_run_dollars


def dollars_left(run: Run) -> float:
    return dollars_granted(run) - run.usage.cost


def tokens_left(run: Run) -> int:
    """For the next job. The run's own token cap stands in for dollars when a price is unknown."""
    limits = run.charter.limits
    if run.spend and not run.usage.unpriced:
        return limits.stage_tokens
    return min(limits.stage_tokens, limits.run_tokens * run.budgets - run.usage.tokens)


def exhausted(run: Run) -> Problem | None:
    if dollars_left(run) <= 0:
        return Problem(cause="cost", message=f"The run has spent its budget of ${dollars_granted(run):.2f}.")
    if tokens_left(run) <= 0:
        tokens = run.charter.limits.run_tokens * run.budgets
        return Problem(cause="tokens", message=f"The run has used its {tokens:,} tokens.")
    return None
