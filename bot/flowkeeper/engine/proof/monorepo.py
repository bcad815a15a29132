"""Keeps a monorepo's run to the projects that its change concerns."""

from flowkeeper.engine import projects
from flowkeeper.engine.jobs import AgentWork, RunnerWork, SuiteWork
from flowkeeper.engine.proof.evidence import Choice
from flowkeeper.engine.run import Run
from flowkeeper.engine.toolchain import Toolchain


def choose_projects(run: Run) -> None:
    """Raises Need until the changed paths are known."""
    toolchain, evidence, trees = run.spec.toolchain, run.evidence, run.trees
    if not toolchain.projects or (evidence.choice and evidence.choice.trees == trees):
        return
    if _is_unchanged(run):
        chosen = [project.path for project in toolchain.projects]
    else:
        comparison = evidence.comparison(trees)
        chosen = projects.touched(toolchain, [*comparison.new_tests, *comparison.changed])
    if evidence.choice and evidence.choice.projects != chosen:
        evidence.checks = {}
    tested = [each.path for each in toolchain.projects if each.path in chosen and each.toolchain.test]
    evidence.choice = Choice(trees=trees, projects=chosen, tested=tested)


def _is_unchanged(run: Run) -> bool:
    return run.trees.base.tree == run.trees.tests.tree == run.trees.work.tree


def toolchain_of(run: Run, work: RunnerWork) -> Toolchain:
    toolchain = run.spec.toolchain
    if not toolchain.projects:
        return toolchain
    if isinstance(work, AgentWork):
        return projects.commands_for(toolchain, for_agent(run))
    if isinstance(work, SuiteWork):
        return projects.commands_for(toolchain, [work.project])
    return run.toolchain


def for_agent(run: Run) -> list[str]:
    """An agent can install nothing, so it gets what it may be about to change. With no clue, that is all."""
    toolchain, choice = run.spec.toolchain, run.evidence.choice
    if not toolchain.projects:
        return []
    texts = [each.text for each in run.spec.task] + [each.text for each in run.notes]
    texts += [state.artifact for state in run.stages.values()]
    known = projects.named_in(toolchain, "\n".join(texts))
    known += choice.projects if choice and not _is_unchanged(run) else []
    may_write = run.plan.writes(run.stage) != "none"
    return [each.path for each in toolchain.projects if each.path in known or (may_write and not known)]
