"""Starts the repository's `onPullRequest` flow."""

import time
from dataclasses import replace

import structlog

from flowkeeper.definitions.automation import OnPullRequest
from flowkeeper.engine.charter import Charter
from flowkeeper.engine.decide import start
from flowkeeper.engine.plan import Plan
from flowkeeper.github.models import Pull
from flowkeeper.service.act import Act
from flowkeeper.service.charters import CannotStart, new_run_id
from flowkeeper.service.staffing import check_model
from flowkeeper.service.starting import app_as_sender, command_for, mentioning
from flowkeeper.store import outside_pulls

log = structlog.get_logger()


def start_on_opening(act: Act, pull: Pull) -> None:
    """Once for each pull request, however often it is made a draft and ready again."""
    repo, trigger = act.repo, f"opened-{act.repo.id}-{pull.number}"
    is_due = not (pull.draft or (act.run and not act.run.ending) or act.runs.was_triggered(trigger))
    known = act.known_config.on_pull_request if is_due else None
    if known is None or pull.author == repo.app.login:
        return
    by_writer = repo.can_write(pull.user)
    # Before any fetch, so that a flood of pull requests costs next to nothing.
    if not by_writer and not _is_admitted(act, pull, known):
        log.info("outsiders' runs are used up for today", repository=repo.name, pull=pull.number)
        return
    # As the starter, an outsider would be trusted, and invited to read confidential findings.
    starter = replace(
        act.starter, payload=app_as_sender(repo, act.payload.repository, act.payload.installation)
    )
    wanted = starter.catalog()[0].config.on_pull_request
    # It may have been closed, or made a draft, while the delivery waited.
    current = repo.pull(pull.number)
    if wanted is None or current.state != "open" or current.draft:
        return
    charter, branch = starter.prepare(pull, command_for(wanted), None)
    if Plan(charter).changes_code:
        raise CannotStart("writes_on_pull", wanted.flow)
    check_model(act.settings, charter)
    charter = mentioning(charter, wanted, [pull.author] if by_writer else [])
    charter = charter if by_writer else _within(charter, wanted.outsider_dollars)
    act.runs.add(start(new_run_id(), charter, branch), trigger)


def _is_admitted(act: Act, pull: Pull, wanted: OnPullRequest) -> bool:
    with act.runs.database.writing() as connection:
        return outside_pulls.admit(
            connection, act.repo.id, pull.number, pull.author, wanted.outsiders_per_day, time.time()
        )


def _within(charter: Charter, dollars: float) -> Charter:
    """Tokens shrink in step, since they are the budget where a price is unknown."""
    limits = charter.limits
    dollars = min(dollars, limits.run_dollars)
    tokens = round(limits.run_tokens * dollars / limits.run_dollars)
    lowered = limits.model_copy(update={"run_dollars": dollars, "run_tokens": tokens})
    return charter.model_copy(update={"limits": lowered})
