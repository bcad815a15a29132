"""Freezes what a run needs at its trigger: its flow, roles, commands and limits."""

import re
import secrets
from dataclasses import dataclass
from datetime import datetime

from flowkeeper.definitions.catalog import MAX_FILE_BYTES, Catalog, is_definition, load_catalog
from flowkeeper.definitions.config import Budget
from flowkeeper.definitions.flow import Stage
from flowkeeper.engine.charter import Charter, Limits, Options, Passage, Subject
from flowkeeper.engine.plan import Plan
from flowkeeper.engine.protocol import Equipment, Snapshot
from flowkeeper.executors.equipment import equip, missing_tools, unknown_providers
from flowkeeper.executors.models import describe
from flowkeeper.executors.routes import UnusableModel
from flowkeeper.git.repository import Repository
from flowkeeper.publish.wording import render
from flowkeeper.settings import Settings
from flowkeeper.toolchains.detect import detect

MAX_MANIFEST_BYTES = 2_000_000
MAX_CONVENTIONS_BYTES = 40_000
_PULL_TEMPLATE = re.compile(r"(\.github/|docs/)?pull_request_template\.(md|txt)", re.I)


class CannotStart(Exception):
    """Its text is the reply, in Markdown."""

    def __init__(self, reply: str, *values: object) -> None:
        super().__init__(render("replies", reply, *values))


def new_run_id() -> str:
    return secrets.token_hex(5)


def catalog_at(repository: Repository, commit: str) -> Catalog:
    paths = filter(is_definition, repository.paths(commit))
    return load_catalog({path: repository.read(commit, path, MAX_FILE_BYTES) or b"" for path in paths})


@dataclass(frozen=True)
class Request:
    flow: str
    options: Options
    subject: Subject
    starter: str
    at: datetime
    task: list[Passage]
    origin: str
    base: str
    label: str | None = None
    # For a review: the tip of the branch that `base` is compared with.
    against: str | None = None


def make_charter(settings: Settings, repository: Repository, catalog: Catalog, request: Request) -> Charter:
    """Raises CannotStart or DefinitionError."""
    flow, size = catalog.flow(request.flow), request.options.size
    if size and size not in flow.sizes:
        raise CannotStart("unknown_size", size, list(flow.sizes))

    def read(path: str, limit: int = MAX_MANIFEST_BYTES) -> bytes:
        return repository.read(request.origin, path, limit) or b""

    def text_of(*paths: str) -> str:
        found = next(filter(None, (read(path, MAX_CONVENTIONS_BYTES) for path in paths)), b"")
        return found.decode("utf-8-sig", errors="replace").strip()

    paths = repository.paths(request.origin)
    charter = Charter(
        subject=request.subject,
        starter=request.starter,
        started_at=request.at,
        label=request.label,
        task=request.task,
        options=request.options,
        flow=flow,
        roles=catalog.roles_for(flow),
        config=catalog.config,
        toolchain=detect(paths, read, catalog.config),
        limits=_limits(settings, catalog.config.budget),
        model_names=list(settings.models),
        origin=request.origin,
        base=repository.snapshot(request.base),
        conventions=text_of("AGENTS.md", "CLAUDE.md"),
        pull_template=text_of(*filter(_PULL_TEMPLATE.fullmatch, paths)),
    )
    if Plan(charter).reviews:
        charter = charter.model_copy(update={"since": _start_of_change(repository, request)})
    warnings = catalog.warnings(flow.name) + _model_warnings(Plan(charter))
    warnings += unknown_providers(settings, flow.providers)
    warnings += [warning for role in charter.roles.values() for warning in missing_tools(settings, role)]
    return charter.model_copy(update={"warnings": warnings})


def _start_of_change(repository: Repository, request: Request) -> Snapshot | None:
    """With no commits of its own, a branch's last commit is the change."""
    fork = repository.merge_base(request.against, request.base) if request.against else None
    if fork in (None, request.base):
        fork = repository.describe(request.base, "%P").partition(" ")[0]
    return repository.snapshot(fork) if fork else None


def model_for(plan: Plan, stage: Stage, purpose: str) -> str:
    """The tier, or the operator's name, for the stage's own work or for the critic's look at it."""
    if purpose == "stage":
        return plan.model(stage)
    return (
        "fast" if purpose == "criteria" else plan.charter.options.speed or plan.charter.roles["critic"].model
    )


def equipment_for(settings: Settings, charter: Charter, stage: Stage, model: str) -> Equipment:
    """Raises UnusableModel."""
    return equip(settings, model, stage.executor or charter.config.executor, charter.flow.providers)


def check_model(settings: Settings, charter: Charter) -> None:
    """Raises CannotStart unless every agent job that the run may need can be equipped."""
    plan = Plan(charter)
    for stage in plan.stages:
        due = {"stage": stage.agent, "criteria": plan.criteria(stage), "gate": plan.gate(stage) == "ai"}
        try:
            for purpose in filter(due.get, due):
                equipment_for(settings, charter, stage, model_for(plan, stage, purpose))
        except UnusableModel as error:
            raise CannotStart("no_model", str(error)) from None


def dry_run(settings: Settings, charter: Charter) -> str:
    plan = Plan(charter)
    agents, reasons = {}, []
    for stage in plan.stages:
        if stage.agent:
            try:
                equipment = equipment_for(settings, charter, stage, plan.model(stage))
                agents[stage.id] = equipment.executor, describe(equipment.routes) or "the agent command"
            except UnusableModel as error:
                wanted = stage.executor or charter.config.executor or settings.executor
                agents[stage.id] = wanted, plan.model(stage)
                reasons.append(str(error))
    return render("replies", "dry_run", plan, agents, reasons[:1])


def _limits(settings: Settings, wanted: Budget) -> Limits:
    capped = {name: min(value, getattr(settings, name)) for name, value in wanted if value is not None}
    return Limits(**{name: getattr(settings, name) for name in Limits.model_fields} | capped)


def _model_warnings(plan: Plan) -> list[str]:
    return [
        f"The stage {stage.id} names the model {stage.model}, which the operator has not listed. "
        f"It uses the {plan.model(stage)} tier."
        for stage in plan.stages
        if stage.agent and stage.model and not plan.knows_model(stage.model)
    ]
