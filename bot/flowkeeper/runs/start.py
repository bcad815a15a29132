"""Prepares every run, whatever asks for it: freezes its flow, roles, commands and limits in its spec."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from flowkeeper.definitions.catalog import MAX_FILE_BYTES, Catalog, is_definition, kind_of, load_catalog
from flowkeeper.definitions.flow import COMMON_SIZES
from flowkeeper.definitions.rubric import with_rubric
from flowkeeper.engine.check_results import FindingTest
from flowkeeper.engine.data import Snapshot
from flowkeeper.engine.plan import Plan
from flowkeeper.engine.questions import Question
from flowkeeper.engine.run import Run
from flowkeeper.engine.spec import Limits, Mode, Options, Passage, RunSpec, Subject
from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.executors.agent_config import missing_tools, unknown_providers
from flowkeeper.git.repository import Repository
from flowkeeper.message import Message
from flowkeeper.remotes.github import GitHubRemote
from flowkeeper.remotes.remote import Remote, branch_name
from flowkeeper.runs import earlier_runs, preflight
from flowkeeper.runs.guides import Guides, convention_at, rule_files, shown_rules
from flowkeeper.runs.images import with_images
from flowkeeper.runs.model_choice import check_model
from flowkeeper.runs.questions import offers
from flowkeeper.runs.refusals import CannotStart
from flowkeeper.runs.setup_search import search_for
from flowkeeper.settings import Settings
from flowkeeper.text.fix_claims import claims_fix
from flowkeeper.toolchains.detect import detect
from flowkeeper.toolchains.test_runners.known import result_warnings

MAX_MANIFEST_BYTES = 2_000_000


def definitions_at(repository: Repository, commit: str) -> dict[str, bytes]:
    paths = list(filter(is_definition, repository.paths(commit)))
    rules = rule_files(repository, commit, [path for path in paths if kind_of(path) == "rule"])
    others = (path for path in paths if path not in rules)
    return {path: repository.read(commit, path, MAX_FILE_BYTES) or b"" for path in others} | rules


def catalog_at(repository: Repository, commit: str) -> Catalog:
    return load_catalog(definitions_at(repository, commit))


@dataclass(frozen=True)
class RunRequest:
    mode: Mode
    catalog: Catalog
    flow: str
    subject: Subject
    starter: str
    origin: str
    base: str
    task: list[Passage] = field(default_factory=list)
    options: Options = field(default_factory=Options)
    at: datetime = field(default_factory=lambda: datetime.now(UTC))
    # It is only to be shown, and so needs no model.
    dry_run: bool = False
    label: str | None = None
    pull_branch: str | None = None
    # The head of the default branch on GitHub.
    default_head: str = ""
    # For a review: the tip of the branch that `base` is compared with.
    against: str | None = None
    # The runs that the subject has had, newest first.
    earlier: Sequence[Run] = ()
    # The hand-over note that one of them left.
    note: Passage | None = None
    # The text of a plan that the starter named, which is in no commit.
    loose_plan: str = ""
    # Where the change to prove begins, if the starter has said.
    since: str | None = None
    finding_test: FindingTest | None = None
    # For a flow that answers: where it was asked, and the subject's own run.
    question: Question = field(default_factory=Question)
    beside: Run | None = None


def asked_by(author: str, text: str) -> list[Passage]:
    return [Passage(source="command", author=author, text=text, trusted=True)] if text else []


def check_enabled(settings: Settings, catalog: Catalog, flow: str) -> None:
    if not settings.runs_flow(flow):
        raise CannotStart("disabled_flow", flow, list(filter(settings.runs_flow, catalog.flow_names)))


def prepare_run(settings: Settings, remote: Remote, request: RunRequest) -> RunSpec:
    """The spec of a run that can start. It stores nothing. Raises CannotStart or DefinitionError."""
    check_enabled(settings, request.catalog, request.flow)
    spec = make_spec(settings, remote.repository, request)
    plan, name = Plan(spec), spec.flow.name
    if spec.mode == "action" and spec.is_confidential:
        raise CannotStart("public_job", name)
    if spec.mode == "action" and plan.naming("ci"):
        raise CannotStart("ci_without_server", name)
    if plan.needs_task and not spec.task:
        raise CannotStart("no_task", name, spec.mode)
    if isinstance(remote, GitHubRemote):
        preflight.check_workflow(remote, plan, request.default_head)
        spec = preflight.cleared(remote, spec, request.default_head)
    if not request.dry_run:
        check_model(settings, spec)
    return with_images(settings, remote.repository, spec, request.default_head)


def make_spec(settings: Settings, repository: Repository, request: RunRequest) -> RunSpec:
    catalog = request.catalog
    flow, size = catalog.flow(request.flow), request.options.size
    if size and size not in (*flow.sizes, *COMMON_SIZES):
        raise CannotStart("unknown_size", size, list(flow.sizes))
    if request.options.depth and not flow.takes_depth:
        raise CannotStart("no_depth", flow.name)

    spec = RunSpec(
        subject=request.subject,
        mode=request.mode,
        pull_branch=request.pull_branch,
        starter=request.starter,
        started_at=request.at,
        label=request.label,
        task=request.task or asked_by(request.starter, flow.default_task),
        options=request.options,
        flow=flow,
        roles=catalog.roles_for(flow),
        config=catalog.config,
        remembered=shown_rules(catalog.rules),
        toolchain=Toolchain(),
        limits=_limits(settings, request),
        tests_side_by_side=settings.sandbox != "none" and not settings.sandbox_ports and settings.workers > 1,
        model_names=list(settings.models),
        origin=request.origin,
        base=repository.snapshot(request.base),
        finding_test=request.finding_test,
    )
    spec = _with_rubric(_with_earlier_runs(spec, repository, request), catalog)
    if Plan(spec).reviews and not spec.given_plan:
        spec = spec.model_copy(update={"since": _start_of_change(repository, request)})
    if flow.answers:
        spec = _with_question(settings, spec, repository, request)
    if Plan(spec).judges_change:
        spec = _from_start_of_change(spec, repository, request)
    paths = repository.paths(spec.origin)
    spec = _with_project(spec, repository, paths)
    warnings = catalog.warnings(flow.name) + _model_warnings(Plan(spec))
    warnings += result_warnings(spec.toolchain) if Plan(spec).proves else []
    if not spec.has_server and any(each.runs_on == "external" for each in Plan(spec).stages):
        warnings.append(
            Message(
                "With no server, nobody can claim a stage with `runsOn: external`. The usual agent does it."
            )
        )
    warnings += catalog.rules.left_out.values() if any(each.agent for each in flow.stages) else ()
    warnings += unknown_providers(settings, flow.providers)
    # The built-in roles that list web search work without it.
    own_roles = [role for role in spec.roles.values() if not catalog.is_builtin_role(role.name)]
    warnings += [warning for role in own_roles for warning in missing_tools(settings, role)]
    search = search_for(settings, repository, catalog, spec, paths, manifest_reader(repository, spec.origin))
    return spec.model_copy(update={"warnings": warnings, "setup_search": search})


def manifest_reader(repository: Repository, commit: str) -> Callable[[str], bytes]:
    return lambda path: repository.read(commit, path, MAX_MANIFEST_BYTES) or b""


def _with_project(spec: RunSpec, repository: Repository, paths: list[str]) -> RunSpec:
    read, guides = manifest_reader(repository, spec.origin), Guides(repository, spec.origin, paths)
    return spec.model_copy(
        update={
            "toolchain": detect(paths, read, spec.config, with_linters=Plan(spec).writes_code),
            "commit_convention": convention_at(repository, spec.origin, paths),
            "conventions": guides.instructions()[1],
            "pull_template": guides.pull_template(),
            "contributing": guides.contributing(),
        }
    )


def _with_question(settings: Settings, spec: RunSpec, repository: Repository, request: RunRequest) -> RunSpec:
    given = {
        "site": "" if spec.mode == "local" else settings.github_url,
        "offers": offers(settings, request.catalog, spec, request.question, request.beside),
    }
    since = _start_of_change(repository, request) if spec.subject.kind in ("pull", "fork") else None
    return spec.model_copy(update={"question": request.question.model_copy(update=given), "since": since})


def _from_start_of_change(spec: RunSpec, repository: Repository, request: RunRequest) -> RunSpec:
    """The change has no say in how it is set up and tested, even where its author is trusted."""
    since = repository.snapshot(request.since) if request.since else _start_of_change(repository, request)
    if since is None:
        raise CannotStart("no_parent")
    origin = repository.merge_base(since.commit, request.origin) or request.origin
    messages = repository.git("log", "--format=%B", f"{since.commit}..{request.base}", "--")
    is_pull = request.subject.kind in ("pull", "fork")
    is_fix = claims_fix(
        request.subject.title if is_pull else repository.describe(request.base, "%s"),
        messages.decode(errors="replace"),
        *(passage.text for passage in request.task),
    )
    return spec.model_copy(update={"since": since, "origin": origin, "claims_fix": is_fix})


def _with_earlier_runs(spec: RunSpec, repository: Repository, request: RunRequest) -> RunSpec:
    subject, reads, folder = spec.subject, spec.flow.reads, spec.config.plans
    asked = next((passage.text for passage in request.task if passage.source == "command"), "")
    try:
        is_named = reads and not request.loose_plan
        file = earlier_runs.named_plan(repository, request.base, asked, spec.config) if is_named else None
    except earlier_runs.NoSuchPlan as missing:
        raise CannotStart("no_plan_file", str(missing)) from None
    except earlier_runs.PlanTooLong as long:
        raise CannotStart("long_plan_file", str(long), earlier_runs.MAX_PLAN_BYTES // 1000) from None
    plan: Passage | None
    if file or request.loose_plan:
        text = file.text if file else request.loose_plan
        plan = Passage(source="plan", author=request.starter, text=text, trusted=subject.kind != "fork")
    else:
        plan = earlier_runs.kept(request.earlier, "plan", approved=reads != "plan") if reads else None
    # On a pull request, the plan under review may be its own diff.
    if reads and not (plan and plan.text) and not (reads == "plan" and subject.kind in ("pull", "fork")):
        if not spec.has_server:
            raise CannotStart("no_plan_without_server", spec.flow.name, spec.mode == "local")
        raise CannotStart("no_plan", spec.flow.name, reads == "approved-plan")
    name = branch_name(subject.number, subject.title).removeprefix("flow/")
    return spec.model_copy(
        update={
            "task": [*spec.task, *filter(None, (request.note, plan))],
            "plan_file": file and file.path,
            "plan_path": folder and f"{folder}/{name}.md",
        }
    )


def _with_rubric(spec: RunSpec, catalog: Catalog) -> RunSpec:
    plan = Plan(spec)
    if not spec.options.rubric:
        return spec
    if plan.only_plans or not (plan.changes_code or plan.reviews):
        raise CannotStart("no_rubric", spec.flow.name)
    flow = with_rubric(spec.flow, plan.writers())
    return spec.model_copy(update={"flow": flow, "roles": catalog.roles_for(flow)})


def _start_of_change(repository: Repository, request: RunRequest) -> Snapshot | None:
    """With no commits of its own, a branch's last commit is the change."""
    fork = repository.merge_base(request.against, request.base) if request.against else None
    if fork in (None, request.base):
        fork = repository.describe(request.base, "%P").partition(" ")[0]
    return repository.snapshot(fork) if fork else None


def _limits(settings: Settings, request: RunRequest) -> Limits:
    wanted = request.catalog.config.budget
    capped = {name: min(value, getattr(settings, name)) for name, value in wanted if value is not None}
    if request.mode != "server":
        # Only a server is told of CI's results.
        capped["ci_start_seconds"] = 0
    return Limits(**{name: getattr(settings, name) for name in Limits.model_fields} | capped)


def _model_warnings(plan: Plan) -> list[str]:
    return [
        Message(
            "The stage {stage} names the model {model}, which the operator has not listed."
            " It uses the {tier} tier.",
            stage.id,
            stage.model,
            plan.model(stage),
        )
        for stage in plan.stages
        if stage.agent and stage.model and not plan.knows_model(stage.model)
    ]
