"""Which executor and models do each of a run's agent jobs."""

from contextlib import suppress

from flowkeeper.definitions.flow import Stage
from flowkeeper.engine.plan import Plan
from flowkeeper.engine.protocol import AgentConfig
from flowkeeper.engine.run import Run
from flowkeeper.engine.spec import RunSpec
from flowkeeper.executors.agent_config import agent_config_for
from flowkeeper.executors.routes import UnusableModel
from flowkeeper.publish.status import model_of, models_in
from flowkeeper.runs.refusals import CannotStart
from flowkeeper.settings import Settings

# The operator's name for a model to give second opinions.
SECOND = "second"


def model_for(plan: Plan, stage: Stage, purpose: str) -> str:
    """The tier, or the operator's name, for the stage's own work or for the critic's look at it."""
    if purpose == "stage":
        return plan.model(stage)
    return "fast" if purpose == "criteria" else plan.spec.options.speed or plan.spec.roles["critic"].model


def _config_for(settings: Settings, spec: RunSpec, stage: Stage, model: str) -> AgentConfig:
    """Raises UnusableModel."""
    return agent_config_for(settings, model, stage.executor or spec.config.executor, spec.flow.providers)


def agent_config_of_job(settings: Settings, run: Run, purpose: str) -> AgentConfig:
    """Raises UnusableModel."""
    stage, model = run.stage, model_for(run.plan, run.stage, purpose)
    if purpose == "stage" and run.plan.is_external(stage):
        return AgentConfig(executor="external")
    if purpose == "stage" and stage.second_opinion:
        return _other_than(settings, run.spec, stage, model_of(run, stage.second_opinion))
    return _config_for(settings, run.spec, stage, model)


def _other_than(settings: Settings, spec: RunSpec, stage: Stage, first: str) -> AgentConfig:
    """The stage's own model where no other is to be had."""
    own = Plan(spec).model(stage)
    for name in (*([SECOND] if SECOND in settings.models else []), own, "balanced", "quality", "fast"):
        with suppress(UnusableModel):
            agent_config = _config_for(settings, spec, stage, name)
            if others := [route for route in agent_config.routes if route.model not in models_in(first)]:
                return agent_config.model_copy(update={"routes": others})
    return _config_for(settings, spec, stage, own)


def purposes(plan: Plan, stage: Stage) -> list[str]:
    """The agent jobs that the stage may need of the operator's models, its own first."""
    own = stage.agent and not plan.is_external(stage)
    due = {"stage": own, "criteria": plan.criteria(stage), "gate": plan.gate(stage) == "ai"}
    return list(filter(due.get, due))


def planned_agent_config(settings: Settings, plan: Plan, stage: Stage, purpose: str) -> AgentConfig:
    """As it will be if no model has to be fallen back from. Raises UnusableModel."""
    if purpose == "stage" and (first := plan.find(stage.second_opinion)) and purpose in purposes(plan, first):
        routes = _config_for(settings, plan.spec, first, plan.model(first)).routes
        return _other_than(settings, plan.spec, stage, routes[0].model if routes else "")
    return _config_for(settings, plan.spec, stage, model_for(plan, stage, purpose))


def check_model(settings: Settings, spec: RunSpec) -> None:
    """Raises CannotStart unless every agent job that the run may need has a model."""
    plan = Plan(spec)
    try:
        for stage in plan.stages:
            for purpose in purposes(plan, stage):
                planned_agent_config(settings, plan, stage, purpose)
    except UnusableModel as error:
        raise CannotStart("no_model", str(error)) from None
