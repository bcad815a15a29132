"""What a flow may cost, going by the repository's earlier runs of it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import median

from flowkeeper.engine.protocol import Usage
from flowkeeper.store.history import RunCosts

RUNS_COMPARED = 20


@dataclass(frozen=True)
class Range:
    low: float
    typical: float
    high: float


@dataclass(frozen=True)
class Estimate:
    runs: int
    # None when none of those runs had a known price.
    dollars: Range | None
    tokens: int
    # The models of those runs, when no run used the one that is planned.
    other_models: list[str]


@dataclass(frozen=True)
class _Sample:
    usage: Usage
    models: frozenset[str]


def estimate(earlier: Sequence[RunCosts], stage: str, models: Collection[str]) -> Estimate | None:
    """From the runs in which the stage passed, with all their attempts, subtasks and criticism."""
    samples = [sample for run in earlier if (sample := _sample(run, stage))]
    alike = [each for each in samples if not models or each.models & set(models)]
    priced = [each for each in alike or samples if not each.usage.unpriced]
    used = (priced or alike or samples)[:RUNS_COMPARED]
    if not used:
        return None
    costs = [each.usage.cost for each in used]
    return Estimate(
        runs=len(used),
        dollars=Range(min(costs), median(costs), max(costs)) if priced else None,
        tokens=round(median(each.usage.tokens for each in used)),
        other_models=[] if alike else sorted({model for each in used for model in each.models if model}),
    )


def total(usual: Sequence[Range], on_failure: Sequence[Range]) -> Range:
    return Range(
        sum(each.low for each in usual),
        sum(each.typical for each in usual),
        sum(each.high for each in (*usual, *on_failure)),
    )


def _sample(run: RunCosts, stage: str) -> _Sample | None:
    # A job's key begins with its stage.
    jobs = [spend for key, spend in run.spend.items() if key.partition(".")[0] == stage]
    if not jobs or stage not in run.stages or run.stages[stage].status != "passed":
        return None
    return _Sample(sum((job.usage for job in jobs), Usage()), frozenset(job.model for job in jobs))
