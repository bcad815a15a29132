"""The answer to `--dry-run`."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from flowkeeper.definitions.flow import Stage
from flowkeeper.definitions.format import Language
from flowkeeper.engine.plan import Plan
from flowkeeper.engine.spec import RunSpec
from flowkeeper.executors.models import describe
from flowkeeper.executors.routes import UnusableModel
from flowkeeper.publish.wording import render
from flowkeeper.runs.estimates import Estimate, estimate, total
from flowkeeper.runs.model_choice import planned_agent_config, purposes
from flowkeeper.runs.setup_search import with_kept_setup
from flowkeeper.settings import Settings
from flowkeeper.store import history
from flowkeeper.store.database import Database


@dataclass
class Row:
    stage: Stage
    uses_model: bool
    executor: str = ""
    # As it is shown: empty for an agent command, and a tier's name where there is no model for it.
    model: str = ""
    models: list[str] = field(default_factory=list)
    obstacle: str = ""
    estimate: Estimate | None = None


def dry_run(settings: Settings, spec: RunSpec, database: Database, language: Language | None = None) -> str:
    with database.reading() as connection:
        earlier = list(history.costs_of_runs(connection, spec.subject, spec.flow.name))
    return preview(settings, with_kept_setup(database, spec), earlier, language)


def preview(
    settings: Settings,
    spec: RunSpec,
    earlier: Sequence[history.RunCosts] = (),
    language: Language | None = None,
) -> str:
    plan = Plan(spec)
    rows = {stage.id: _row(settings, plan, stage) for stage in plan.stages}
    for row in rows.values():
        row.estimate = estimate(earlier, row.stage.id, row.models) if row.uses_model else None
    priced = [
        (row.stage, row.estimate.dollars) for row in rows.values() if row.estimate and row.estimate.dollars
    ]
    whole = total(
        [dollars for stage, dollars in priced if not stage.run_only_when_jumped_to],
        [dollars for stage, dollars in priced if stage.run_only_when_jumped_to],
    )
    return render(
        "preview",
        "dry_run",
        plan,
        rows,
        whole if priced else None,
        language=language or spec.config.language,
    )


def _row(settings: Settings, plan: Plan, stage: Stage) -> Row:
    due = purposes(plan, stage)
    row = Row(stage, uses_model=bool(due))
    try:
        configs = [planned_agent_config(settings, plan, stage, purpose) for purpose in due]
    except UnusableModel as error:
        row.executor = stage.executor or plan.spec.config.executor or settings.executor
        row.model, row.obstacle = plan.model(stage), str(error)
        return row
    if configs:
        own = configs[0]
        row.executor, row.model = own.executor, describe(own.routes)
        row.models = [route.model for route in own.routes[:1]]
    return row
