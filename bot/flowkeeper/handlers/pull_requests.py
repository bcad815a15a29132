"""Starts the repository's `onPullRequest` flow, and judges a pull request again after each push."""

import time
from dataclasses import replace

import structlog

from flowkeeper.definitions.automation import OnPullRequest
from flowkeeper.definitions.flow import PROVE
from flowkeeper.engine.plan import Plan
from flowkeeper.engine.run import Run
from flowkeeper.engine.spec import RunSpec
from flowkeeper.git.repository import GitError
from flowkeeper.github.models import Pull
from flowkeeper.github.repo import Repo
from flowkeeper.handlers.context import EventContext
from flowkeeper.handlers.start import judge
from flowkeeper.intake.commands import Start
from flowkeeper.runs.apply import Runs
from flowkeeper.runs.following import last_review
from flowkeeper.runs.refusals import REFUSALS, CannotStart, reply_to
from flowkeeper.runs.start import prepare_run
from flowkeeper.runs.trigger import Trigger, command_for, mentioning
from flowkeeper.store import repositories

log = structlog.get_logger()


def start_on_opening(context: EventContext, pull: Pull) -> None:
    """Once for each pull request, however often it is made a draft and ready again."""
    repo, trigger = context.repo, f"opened-{context.repo.id}-{pull.number}"
    is_due = not (pull.draft or context.runs.was_triggered(trigger))
    known = context.known_config.on_pull_request if is_due else None
    if known is None or pull.author == repo.app.login or context.busy_with:
        return
    if known.flow in _flows_of(context.runs.all_about(repo.id, pull.number, judges=True)):
        return
    if last_review(context.runs.all_about(repo.id, pull.number), known.flow):
        # A writer had the draft reviewed, so what is due is a follow-up.
        return
    by_writer = _is_by_writer(context, pull)
    # Before any fetch, so that a flood of pull requests costs next to nothing.
    if not by_writer and not is_admitted(context.runs, repo, pull, trigger, known):
        return
    as_app = _as_app(context)
    wanted = as_app.catalog.config.on_pull_request
    # It may have been closed, or made a draft, while the delivery waited.
    current = repo.pull(pull.number)
    if wanted is None or current.state != "open" or current.draft:
        return
    spec = prepare_run(context.settings, context.remote, as_app.on_issue(pull, command_for(wanted)))
    if Plan(spec).changes_code:
        raise CannotStart("writes_on_pull", wanted.flow)
    context.runs.start(for_author(spec, wanted, pull, by_writer), trigger)


def judge_head(context: EventContext, pull: Pull) -> None:
    """Where the configuration or a writer has asked for it, the head is proven as it now stands."""
    repo, trigger, wanted = context.repo, f"judged-{context.key}", _judging_wanted(context, pull)
    if wanted is None or context.runs.was_triggered(trigger):
        return
    by_writer = _is_by_writer(context, pull) or context.from_writer
    if not by_writer and not is_admitted(context.runs, repo, pull, trigger, wanted, take=False):
        return
    current = repo.pull(pull.number)
    if current.state != "open" or (context.judgements and _is_judged(current, context.judgements[0])):
        return
    if not by_writer and not is_admitted(context.runs, repo, pull, trigger, wanted):
        return
    try:
        request = _as_app(context).on_issue(current, Start(wanted.flow))
        spec = prepare_run(context.settings, context.remote, request)
        if not context.remote.repository.has(current.head.sha):
            raise GitError("GitHub has yet to move the pull request's ref.")
        if Plan(spec).judges_change:
            judge(context, spec, trigger)
    except REFUSALS as refusal:
        # An answer to each push would be noise. Opening the pull request, or a command, gets one.
        log.info("not judged", repository=repo.name, pull=pull.number, why=reply_to(refusal)[0])


def _is_by_writer(context: EventContext, pull: Pull) -> bool:
    if pull.author == context.payload.sender.login:
        return context.from_writer
    return context.repo.is_shown_to_write(pull.user, pull.author_association)


def _judging_wanted(context: EventContext, pull: Pull) -> OnPullRequest | None:
    known, earlier, app = context.known_config.on_pull_request, context.judgements, context.repo.app.login
    # A repository's own flow of this kind is known by its first run, which needs no fetch to look up.
    if known and known.flow in (PROVE, *_flows_of(earlier)) and not pull.draft and pull.author != app:
        return known
    asked = next((run for run in earlier if run.spec.starter != app), None)
    if asked is None or earlier[0].ended_by not in (None, app):
        return None
    flow = asked.spec.flow.name
    return known.model_copy(update={"flow": flow}) if known else OnPullRequest(flow=flow)


def _flows_of(runs: list[Run]) -> list[str]:
    return [run.spec.flow.name for run in runs]


def _is_judged(pull: Pull, latest: Run) -> bool:
    is_same = (latest.spec.base.commit, latest.spec.subject.target) == (pull.head.sha, pull.base.ref)
    return is_same and latest.status != "cancelled"


def _as_app(context: EventContext) -> Trigger:
    """As the starter, an outsider would be trusted, and invited to read confidential findings."""
    return replace(context.trigger, sender=context.repo.app.login)


def is_admitted(
    runs: Runs, repo: Repo, pull: Pull, trigger: str, wanted: OnPullRequest, *, take: bool = True
) -> bool:
    with runs.database.writing() as connection:
        has_room = repositories.admit_outside_run(
            connection,
            repo.id,
            trigger,
            pull.author,
            wanted.outsiders_per_day,
            time.time(),
            take=take,
        )
    if not has_room:
        log.info("outsiders' runs are used up for today", repository=repo.name, pull=pull.number)
    return has_room


def for_author(spec: RunSpec, wanted: OnPullRequest, pull: Pull, by_writer: bool) -> RunSpec:
    """A writer is mentioned, and an outsider's run gets the smaller budget."""
    if by_writer:
        return mentioning(spec, wanted, [pull.author])
    return _within(mentioning(spec, wanted, []), wanted.outsider_dollars)


def _within(spec: RunSpec, dollars: float) -> RunSpec:
    """Tokens shrink in step, since they are the budget where a price is unknown."""
    limits = spec.limits
    dollars = min(dollars, limits.run_dollars)
    tokens = round(limits.run_tokens * dollars / limits.run_dollars)
    lowered = limits.model_copy(update={"run_dollars": dollars, "run_tokens": tokens})
    return spec.model_copy(update={"limits": lowered})
