"""What a trial may cost, and the one budget that all its runs share."""

from statistics import mean

from flowkeeper.cli.exits import refuse
from flowkeeper.cli.trial.record import Trial
from flowkeeper.engine.plan import Plan
from flowkeeper.engine.protocol import AgentConfig, JobError, Route, Usage
from flowkeeper.engine.run import Run
from flowkeeper.engine.spec import RunSpec
from flowkeeper.executors.prices import priced
from flowkeeper.jobs.claims import JobClaims
from flowkeeper.message import Message
from flowkeeper.runs.apply import Runs
from flowkeeper.runs.model_choice import planned_agent_config, purposes
from flowkeeper.settings import Settings
from flowkeeper.store import claims

# The estimate's guess at one task: so many calls of this size.
CALLS = 40
CALL = {"input_tokens": 25_000, "cache_read_tokens": 20_000, "output_tokens": 800}


class Budget(JobClaims):
    """It is asked before every call to a model, as the day's budget is. The database is the trial's own."""

    def __init__(self, runs: Runs, settings: Settings, trial: Trial) -> None:
        super().__init__(runs, None, settings.daily_dollars, settings.daily_tokens)
        self._trial, self._tokens_per_dollar = trial, settings.run_tokens / settings.run_dollars

    @property
    def is_spent(self) -> bool:
        with self.database.reading() as connection:
            dollars = claims.cost_since(connection, 0, 0) + (self._trial.checks or Usage()).cost
            unpriced = claims.unpriced_tokens_since(connection, 0, 0)
        return dollars + unpriced / self._tokens_per_dollar >= self._trial.budget

    def daily_refusal(self, run: Run) -> JobError | None:
        if self.is_spent:
            # With the cause `cost`, going on would double the run's own budget.
            return JobError(cause="daily-cost", message=Message("The trial's budget is spent."))
        return super().daily_refusal(run)

    def usage_of(self, run: Run) -> Usage:
        """With what its unfinished jobs have spent."""
        with self.database.reading() as connection:
            under_way = claims.under_way(connection, [run])[run.id]
        return sum((each.usage for each in under_way), run.usage)


def paid_agents(settings: Settings, spec: RunSpec) -> list[AgentConfig]:
    """One for each of the run's agent jobs that calls a model."""
    plan = Plan(spec)
    jobs = ((stage, purpose) for stage in plan.stages for purpose in purposes(plan, stage))
    return [config for job in jobs if (config := planned_agent_config(settings, plan, *job)).routes]


def estimate(agents: list[AgentConfig]) -> float | None:
    """For one task. None where a price is unknown."""
    calls = [_one_call(agent.routes[0]) for agent in agents]
    return None if any(each.unpriced for each in calls) else CALLS * mean(each.cost for each in calls)


def check_models(agents: list[AgentConfig]) -> Usage:
    """Only a provider knows its models' names. One with no price is likeliest wrong, so it is asked first."""
    from flowkeeper.cli.checks.live.models import call_once

    routes = dict.fromkeys(agent.routes[0] for agent in agents if agent.executor == "builtin")
    spent = Usage()
    for route in sorted(routes, key=lambda route: not _one_call(route).unpriced):
        finding, usage = call_once(route)
        if finding.verdict == "FAIL":
            refuse(f"{finding.text}\nNo task was started. To name another model, use --model PROVIDER:NAME.")
        spent += usage
    return spent


def _one_call(route: Route) -> Usage:
    from genai_prices import Usage as Counts

    return priced(Counts(**CALL), route, answered_by=None, terms={}, charged=None)
