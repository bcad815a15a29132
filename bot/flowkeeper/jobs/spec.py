"""What a runner, here or elsewhere, is given for a job: its commits, limits and prompt."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from flowkeeper.definitions.format import Writes
from flowkeeper.engine.answers.shape import shape_of
from flowkeeper.engine.checks.answers import lacks_setup
from flowkeeper.engine.jobs import AgentWork, CommandWork, Job, RunnerWork
from flowkeeper.engine.proof import monorepo
from flowkeeper.engine.protocol import AgentSpec, CommandSpec, JobError, JobSpec, PackageAccess, SuiteSpec
from flowkeeper.engine.results import may_ask, may_dispute
from flowkeeper.engine.run import Run
from flowkeeper.engine.spec import Subject
from flowkeeper.engine.stages import budget
from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.executors.agent_config import with_tools
from flowkeeper.executors.routes import UnusableModel
from flowkeeper.git.repository import Repository
from flowkeeper.jobs import setup_search
from flowkeeper.jobs.attachments import Attachments, excerpts
from flowkeeper.jobs.claims import Claim, JobClaims
from flowkeeper.jobs.facts import Facts, facts_for
from flowkeeper.jobs.known_results import with_plain_tests
from flowkeeper.publish.wording import Macros, render
from flowkeeper.runs.earlier_runs import PlanTooLong, read_plan
from flowkeeper.runs.model_choice import agent_config_of_job
from flowkeeper.settings import Settings

RESTORE_PATCH = "restore-tests.patch"


def prepare_job(
    settings: Settings, job_claims: JobClaims, attachments: Attachments, claim: Claim, work: RunnerWork
) -> JobSpec | JobError:
    # For any job, since the first agent's may be many minutes away.
    run = claim.run = attachments.freeze(claim.run)
    job, dollars, repository = claim.job, 0.0, attachments.remote.repository
    if not isinstance(work, AgentWork):
        return spec_for(settings, run, job, work)
    if job.runs_on != "external":
        if refusal := job_claims.daily_refusal(run):
            return refusal
        dollars = claim.dollars_left
    patch, facts, files = "", Facts(), []
    if work.purpose != "setup":
        run = _with_plan_reread(repository, run, work)
        patch, facts = _restore_patch(repository, run), facts_for(repository, run, job, work)
        files = attachments.files(run, run.attachments)
    try:
        spec = spec_for(settings, run, job, work, dollars, patch, replace(facts, excerpts=excerpts(files)))
    except UnusableModel as error:
        return JobError(cause="model", message=str(error))
    assert isinstance(spec, AgentSpec)
    job_claims.record_agent(claim, spec)
    return spec.model_copy(update={"attachments": files})


def _with_plan_reread(repository: Repository, run: Run, work: AgentWork) -> Run:
    """A person may have pushed an edit to the plan since the last job."""
    text, path = "", run.spec.plan_file
    with suppress(PlanTooLong):
        text = read_plan(repository, work.on.commit, path) if path else ""
    if not text:
        return run
    task = [
        each.model_copy(update={"text": text}) if each.source == "plan" else each for each in run.spec.task
    ]
    return run.model_copy(update={"spec": run.spec.model_copy(update={"task": task})})


def _restore_patch(repository: Repository, run: Run) -> str:
    """An agent can't undo its edits to frozen files without knowing what they held."""
    feedback = run.state.feedback
    if not feedback or feedback.name not in ("tests-edited", "config-edited", "pins-edited"):
        return ""
    between = run.trees.work.commit, run.trees.tests.commit
    patch = repository.git("diff-tree", "--patch", "--binary", *between, "--", *feedback.names)
    return patch.decode(errors="replace")


def spec_for(
    settings: Settings,
    run: Run,
    job: Job,
    work: RunnerWork,
    dollars: float = 0,
    restore_patch: str = "",
    facts: Facts | None = None,
) -> JobSpec:
    """`dollars`, `restore_patch` and `facts` are for an agent. Raises UnusableModel."""
    spec = run.spec
    common: dict[str, Any] = {
        "origin": spec.origin,
        "commit": work.on.commit,
        "base": run.trees.base.commit,
        "toolchain": monorepo.toolchain_of(run, work),
        "seconds": spec.limits.stage_seconds,
        "package_access": _package_access(spec.subject),
    }
    if run.seeks_setup:
        common |= setup_search.workspace_of(run, work)
        if isinstance(work, AgentWork):
            return setup_search.agent_spec(settings, run, common, dollars)
    if not isinstance(work, AgentWork | CommandWork):
        return SuiteSpec(
            **common, **work.model_dump(include={"files", "tests", "lists", "test_seconds", "repeat"})
        )
    if work.purpose in ("audit", "scan"):
        # These tools look advisories up, usually where the packages came from.
        common["network"] = "setup"
    elif work.purpose == "script":
        common["network"] = run.stage.network
    elif work.purpose not in ("checks", "linters", "lint", "benchmark", "setup"):
        # Stages may share a document. It is then the last one's that has written it.
        written = ((run.plan.artifact(stage), run.stages[stage.id].artifact) for stage in run.plan.stages)
        texts = {name: text for name, text in written if text}
        texts |= spec.question.run.documents if spec.question and spec.question.run else {}
        texts[RESTORE_PATCH] = restore_patch
        texts["withheld.patch"] = "".join(
            each.withheld.patch for each in run.stages.values() if each.withheld
        )
        common |= {
            "network": run.stage.network,
            "artifacts": {name: text for name, text in texts.items() if text},
        }
    if isinstance(work, CommandWork):
        if work.purpose in ("checks", "linters") and run.plan.changes_code:
            common["judges"] = work.purpose
        return CommandSpec(**common, commands=work.commands)
    if lacks_setup(run):
        common["toolchain"] = Toolchain(
            image=spec.toolchain.image, env=spec.toolchain.env, hosts=spec.toolchain.hosts
        )
    plain = with_plain_tests(spec.toolchain, keeps_setup=job.runs_on == "external")
    macros = Macros(run=run, facts=facts or Facts(), toolchain=plain)
    if work.purpose == "stage":
        task = _own_work(macros, run, job, bool(restore_patch))
    else:
        task = _criticism(macros, run, work)
    agent_config = agent_config_of_job(settings, run, work.purpose)
    if job.runs_on != "external":
        agent_config = with_tools(agent_config, settings, spec.roles[task["role"]])
    return AgentSpec(
        **common,
        **task,
        agent_config=agent_config,
        shape=shape_of(run, job, work),
        stage=run.stage.id,
        subtask=job.subtask,
        attempt=run.state_of(job).attempts,
        max_tokens=budget.tokens_left(run),
        max_calls=spec.limits.stage_calls,
        max_cost=dollars,
    )


def _package_access(subject: Subject) -> PackageAccess:
    if subject.kind == "checkout":
        return PackageAccess()
    is_fork = subject.kind == "fork"
    return PackageAccess(repository=subject.repository, is_public=not subject.private, is_fork=is_fork)


def _role(macros: Macros, run: Run, name: str, writes: Writes) -> dict[str, Any]:
    role = run.spec.roles[name]
    return {
        "role": name,
        "instructions": macros.render("prompt", "instructions", role, writes),
        "tools": role.tools,
    }


def _own_work(macros: Macros, run: Run, job: Job, has_restore_patch: bool) -> dict[str, Any]:
    stage, plan = run.stage, run.plan
    assert stage.agent
    given = {
        "request": _request(run),
        "with_task": "{TASK}" not in stage.prompt,
        "restore_patch": RESTORE_PATCH if has_restore_patch else "",
        "progress": run.state_of(job),
        "subtask": run.breakdown.subtask(job.subtask) if run.breakdown and job.subtask else None,
        "scope": run.scope_of(job),
        "writes": run.writes_of(job),
        "may_ask": may_ask(run, job),
        "may_dispute": may_dispute(run) and not job.subtask,
    }
    role = _role(macros, run, stage.agent, "none" if plan.adds_doubts(stage) else run.writes_of(job))
    if plan.adds_doubts(stage) and run.writes_of(job) != "none" and "edit" not in role["tools"]:
        role["tools"] = [*role["tools"], "edit"]
    return role | {
        "prompt": macros.render("prompt", "stage", stage, given),
        "artifact": plan.artifact(stage),
        "effort": stage.effort or run.spec.flow.effort or run.spec.roles[stage.agent].effort,
        "writes": run.writes_of(job),
    }


def _criticism(macros: Macros, run: Run, work: AgentWork) -> dict[str, Any]:
    criteria = run.plan.criteria(run.stage) if work.purpose == "criteria" else []
    return _role(macros, run, "critic", "none") | {
        "prompt": macros.render("prompt", "critic", run.stage, run.stage.prompt, criteria),
        "artifact": f"{run.stage.id}-critique.md",
        "writes": "none",
    }


def _request(run: Run) -> str:
    subject, is_local = run.spec.subject, run.spec.mode == "local"
    values = {
        "TASK": f"\n\n{render('prompt', 'task', run=run)}\n\n",
        "PROJECT": subject.repository.rpartition("/")[2] if is_local else subject.repository,
        "SHIP_MODE": "branch" if is_local else "pr",
        "DEPTH": run.spec.options.depth or "standard",
    }
    # One pass, so that braces in the task stay text.
    return re.sub(r"\{(TASK|PROJECT|SHIP_MODE|DEPTH)\}", lambda found: values[found[1]], run.stage.prompt)
