"""What a new run, or a command, makes of the pull requests that earlier runs have opened."""

from dataclasses import replace

from flowkeeper.engine.run import Run
from flowkeeper.engine.spec import Passage
from flowkeeper.github.models import Issue, Pull
from flowkeeper.handlers.context import EventContext
from flowkeeper.intake.commands import Start
from flowkeeper.runs.refusals import CannotStart
from flowkeeper.runs.start import RunRequest


def request_for(context: EventContext, issue: Issue, command: Start) -> RunRequest:
    """On a pull request of ours that it would supersede, the run is for that one's issue. Raises REFUSALS."""
    earlier = context.runs.all_about(context.repo.id, issue.number) if issue.number else []
    opener = next((run for run in earlier if run.branch.own and run.branch.pull == issue.number), None)
    if opener and _starts_afresh(context, opener, command):
        return _afresh(context, opener, command)
    request = replace(context.trigger.on_issue(issue, command), earlier=earlier)
    if opener is None or opener.spec.has_outside_text:
        return request
    # The description is an agent's, and is trusted when all that it read was.
    return replace(
        request, task=[_trusted(each) if each.source == "issue" else each for each in request.task]
    )


def superseded_by(context: EventContext, request: RunRequest, command: Start) -> list[int]:
    """The open pull requests whose place the new run's would take."""
    done = {number for run in request.earlier if run.branch.pull for number in run.spec.supersedes}
    pulls = (
        (run, context.repo.pull(run.branch.pull))
        for run in request.earlier
        if run.branch.own and run.branch.pull and run.branch.pull not in (*done, request.subject.number)
    )
    return [pull.number for run, pull in pulls if pull.state == "open" and _gives_way(run, pull, command)]


def successor(context: EventContext) -> Run | None:
    """The run that has taken over from this pull request's. Once it ends, an open one can be resumed."""
    run, pull = context.run, context.payload.subject
    if not (run and run.ending and pull) or pull.number == run.spec.subject.number:
        return None
    later = context.runs.all_about(context.repo.id, run.spec.subject.number)
    found = next((each for each in later if pull.number in each.spec.supersedes), None)
    return found if found and (not found.ending or (found.branch.pull and pull.state != "open")) else None


def _starts_afresh(context: EventContext, opener: Run, command: Start) -> bool:
    catalog = context.trigger.catalog
    if not (opener.ending and opener.branch.pull and catalog.changes_files(command.flow)):
        return False
    pull = context.repo.pull(opener.branch.pull)
    if pull.merged_at or not _gives_way(opener, pull, command):
        return False
    is_for_ci = any("ci" in stage.steps for stage in catalog.flow(command.flow).stages)
    if is_for_ci and command.flow != opener.spec.flow.name:
        raise CannotStart("unfinished_pull", command.flow, opener.spec.flow.name)
    return True


def _gives_way(opener: Run, pull: Pull, command: Start) -> bool:
    """A finished change is built on, unless the same thing is asked for again."""
    is_finished_by_hand = not pull.draft and pull.head.sha != opener.branch.head
    return _repeats(opener, command) or not (opener.branch.handed_over or is_finished_by_hand)


def _repeats(run: Run, command: Start) -> bool:
    return command.flow == run.spec.flow.name and not command.task


def _afresh(context: EventContext, opener: Run, command: Start) -> RunRequest:
    subject = opener.spec.subject
    earlier = context.runs.all_about(context.repo.id, subject.number)
    active = next((run for run in earlier if not run.ending), None)
    if active and not command.dry_run:
        raise CannotStart("taken_over", active.thread)
    issue = context.repo.issue(subject.number)
    if issue.state != "open":
        raise CannotStart("issue_closed", subject.number)
    if subject.kind == "issue" and not command.base and subject.target != subject.default_branch:
        command = replace(command, base=subject.target)
    request = context.trigger.on_issue(issue, command)
    words = [each for each in opener.spec.task if each.source == "command" and _repeats(opener, command)]
    return replace(request, task=[*request.task, *words], earlier=earlier)


def _trusted(passage: Passage) -> Passage:
    return passage.model_copy(update={"trusted": True})
