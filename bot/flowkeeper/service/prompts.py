"""Turns a run's jobs into what a runner is given."""

import re
from typing import Any

from flowkeeper.engine import budget
from flowkeeper.engine.jobs import AgentWork, CommandWork, RunnerWork
from flowkeeper.engine.protocol import AgentSpec, CommandSpec, JobSpec, SuiteSpec
from flowkeeper.engine.run import Note, Run
from flowkeeper.executors.equipment import with_tools
from flowkeeper.publish.wording import render
from flowkeeper.service.charters import equipment_for, model_for
from flowkeeper.settings import Settings

RESTORE_PATCH = "restore-tests.patch"


def note_text(note: Note) -> str:
    return render("prompt", "guidance", note)


def spec_for(
    settings: Settings, run: Run, work: RunnerWork, dollars: float = 0, restore_patch: str = ""
) -> JobSpec:
    """`dollars` and `restore_patch` are for an agent. Raises UnusableModel."""
    charter = run.charter
    common: dict[str, Any] = {
        "origin": charter.origin,
        "commit": work.on.commit,
        "base": run.trees.base.commit,
        "toolchain": charter.toolchain,
        "seconds": charter.limits.stage_seconds,
    }
    if not isinstance(work, AgentWork | CommandWork):
        return SuiteSpec(**common, files=work.files)
    if work.purpose != "checks":
        texts = {run.plan.artifact(stage): run.stages[stage.id].artifact for stage in run.plan.stages}
        texts[RESTORE_PATCH] = restore_patch
        common |= {
            "network": run.stage.network,
            "artifacts": {name: text for name, text in texts.items() if text},
        }
    if isinstance(work, CommandWork):
        return CommandSpec(**common, commands=work.commands)
    task = _own_work(run, bool(restore_patch)) if work.purpose == "stage" else _criticism(run, work)
    equipment = equipment_for(settings, charter, run.stage, model_for(run.plan, run.stage, work.purpose))
    return AgentSpec(
        **common,
        **task,
        equipment=with_tools(equipment, settings, charter.roles[task["role"]]),
        stage=run.stage.id,
        attempt=run.state.attempts,
        max_tokens=budget.tokens_left(run),
        max_calls=charter.limits.stage_calls,
        max_cost=dollars,
    )


def _role(run: Run, name: str) -> dict[str, Any]:
    role = run.charter.roles[name]
    return {
        "role": name,
        "instructions": render("prompt", "instructions", role, run=run),
        "tools": role.tools,
    }


def _own_work(run: Run, has_restore_patch: bool) -> dict[str, Any]:
    stage, plan = run.stage, run.plan
    assert stage.agent
    with_task, patch = "{TASK}" not in stage.prompt, RESTORE_PATCH if has_restore_patch else ""
    return _role(run, stage.agent) | {
        "prompt": render("prompt", "stage", stage, _request(run), with_task, patch, run=run),
        "artifact": plan.artifact(stage),
        "effort": stage.effort,
        "writes": plan.writes(stage),
    }


def _criticism(run: Run, work: AgentWork) -> dict[str, Any]:
    criteria = run.plan.criteria(run.stage) if work.purpose == "criteria" else []
    return _role(run, "critic") | {
        "prompt": render("prompt", "critic", run.stage, run.stage.prompt, criteria, run=run),
        "artifact": f"{run.stage.id}-critique.md",
        "writes": "none",
    }


def _request(run: Run) -> str:
    subject = run.charter.subject
    values = {
        "TASK": f"\n\n{render('prompt', 'task', run=run)}\n\n",
        "PROJECT": subject.repository.rpartition("/")[2]
        if subject.kind == "checkout"
        else subject.repository,
        "SHIP_MODE": "branch" if subject.kind == "checkout" else "pr",
    }
    # One pass, so that braces in the task stay text.
    return re.sub(r"\{(TASK|PROJECT|SHIP_MODE)\}", lambda found: values[found[1]], run.stage.prompt)
