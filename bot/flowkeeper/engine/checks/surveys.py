"""`lint`, `audit` and `scan`: the project's installed tools, on the work beside the base."""

import re

from flowkeeper.definitions.flow import Stage, SurveyStep
from flowkeeper.engine.check_failures import CheckFailure, Failed, of_commands
from flowkeeper.engine.check_results import Survey
from flowkeeper.engine.proof.new_findings import worsened
from flowkeeper.engine.protocol import NOT_AVAILABLE
from flowkeeper.engine.run import Run


def look(run: Run, stage: Stage, kind: SurveyStep) -> Survey:
    commands, base = run.spec.toolchain.tools.get(kind, []), run.trees.base
    on = run.proposed(stage) if kind == "lint" else run.trees.work
    after = run.evidence.commands(kind, on, commands)
    compares = on.tree != base.tree and (kind != "lint" or any(report.exit_code for report in after))
    before = run.evidence.commands(kind, base, commands) if compares else []
    run.check_results.surveys[kind] = found = Survey(tree=on.tree, before=before, after=after)
    return found


def judge(run: Run, stage: Stage, kind: SurveyStep) -> None:
    found = look(run, stage, kind)
    if not found.before:
        failures = [report for report in found.after if report.exit_code not in (0, NOT_AVAILABLE)]
    else:
        _judge_advisories(run, found)
        pairs = zip(found.before, found.after, strict=True)
        failures = [worse for old, new in pairs if (worse := worsened(old, new))]
    if failures:
        raise Failed(of_commands("checks-fail", failures))


def _judge_advisories(run: Run, found: Survey) -> None:
    before, after = (
        {name for report in reports for name in report.advisories} for reports in (found.before, found.after)
    )
    log = "\n".join(report.log for report in found.after if report.advisories)
    if new := after - before:
        raise Failed(CheckFailure(name="new-advisories", names=sorted(new), log=log))
    named = {word for passage in run.spec.task for word in re.findall(r"[\w-]+", passage.text.upper())}
    if left := sorted(name for name in after if name.upper() in named):
        raise Failed(CheckFailure(name="advisories-remain", names=left, log=log))
