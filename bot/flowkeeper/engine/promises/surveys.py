"""`lint`, `audit` and `scan`: the project's installed tools, on the work beside the base."""

import re
from collections import Counter

from flowkeeper.definitions.flow import Stage, SurveyStep
from flowkeeper.engine.faults import Failed, Fault, of_commands
from flowkeeper.engine.protocol import MAX_PLACES, Case, CommandReport
from flowkeeper.engine.run import Run
from flowkeeper.engine.shown import NOT_AVAILABLE, Survey


def look(run: Run, stage: Stage, kind: SurveyStep) -> Survey:
    commands, base = run.charter.toolchain.tools.get(kind, []), run.trees.base
    on = run.proposed(stage) if kind == "lint" else run.trees.work
    after = run.evidence.commands(kind, on, commands)
    compares = on.tree != base.tree and (kind != "lint" or any(report.exit_code for report in after))
    before = run.evidence.commands(kind, base, commands) if compares else []
    run.shown.surveys[kind] = found = Survey(tree=on.tree, before=before, after=after)
    return found


def judge(run: Run, stage: Stage, kind: SurveyStep) -> None:
    found = look(run, stage, kind)
    if not found.before:
        failures = [report for report in found.after if report.exit_code not in (0, NOT_AVAILABLE)]
    else:
        _judge_advisories(run, found)
        pairs = zip(found.before, found.after, strict=True)
        failures = [worse for old, new in pairs if (worse := _worsened(old, new))]
    if failures:
        raise Failed(of_commands("checks-fail", failures))


def _worsened(old: CommandReport, new: CommandReport) -> CommandReport | None:
    """The new report if it is worse, with only the places that the change is to blame for."""
    if new.exit_code == NOT_AVAILABLE:
        # A tool that the change took away has stopped looking.
        return None if old.exit_code == NOT_AVAILABLE or old.is_idle else new
    if not new.exit_code or old.exit_code in (0, NOT_AVAILABLE):
        return new if new.exit_code else None
    if min(len(old.places), len(new.places)) >= MAX_PLACES:
        # Both lists are cut, so a fault may seem new only because another has gone.
        return None
    more = Counter(map(_likeness, new.places)) - Counter(map(_likeness, old.places))
    added = [place for place in new.places if _likeness(place) in more]
    return new.model_copy(update={"places": added}) if added else None


def _likeness(place: Case) -> tuple[str, str]:
    """An edit elsewhere in the file moves a fault, and the lines that its message cites."""
    return place.file, re.sub(r"\b\d+\b", "", place.message)


def _judge_advisories(run: Run, found: Survey) -> None:
    before, after = (
        {name for report in reports for name in report.advisories} for reports in (found.before, found.after)
    )
    log = "\n".join(report.log for report in found.after if report.advisories)
    if new := after - before:
        raise Failed(Fault(name="new-advisories", names=sorted(new), log=log))
    named = {word for passage in run.charter.task for word in re.findall(r"[\w-]+", passage.text.upper())}
    if left := sorted(name for name in after if name.upper() in named):
        raise Failed(Fault(name="advisories-remain", names=left, log=log))
