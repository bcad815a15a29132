"""Reviews a pull request again once its pushes have paused, and whatever ran on it has ended."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

import structlog

from flowkeeper.engine.checks.follow_ups import head_of
from flowkeeper.engine.events import Cancel
from flowkeeper.engine.plan import Plan
from flowkeeper.engine.run import Run
from flowkeeper.git.program import TooLarge
from flowkeeper.github.app import App
from flowkeeper.github.client import NoAccess, Refused, Unavailable
from flowkeeper.github.models import Pull
from flowkeeper.github.repo import Repo
from flowkeeper.github.throttle import request_priority
from flowkeeper.handlers.context import EventContext, known_config
from flowkeeper.handlers.pull_requests import for_author, is_admitted
from flowkeeper.remotes.github import GitHubRemote
from flowkeeper.runs.apply import Runs
from flowkeeper.runs.following import following, last_review
from flowkeeper.runs.refusals import REFUSALS, reply_to
from flowkeeper.runs.start import prepare_run
from flowkeeper.runs.trigger import Trigger, command_for
from flowkeeper.scheduler.queues import Queue
from flowkeeper.scheduler.run_tasks import ANY_HEAD, follow_up_key
from flowkeeper.settings import Settings

log = structlog.get_logger()
# A repository's own flow of this kind is known by its first run, which needs no fetch to look up.
REVIEW = "review"


def queue_follow_up(context: EventContext, pull: Pull) -> None:
    """Each push sets a timer of its own, and only the one that still finds its head there does anything."""
    wanted = context.known_config.on_pull_request
    if wanted is None or pull.draft:
        return
    repo = context.repo
    # One that becomes ready gets its first review at once.
    may_be_first = wanted.flow == REVIEW and context.payload.action != "ready_for_review"
    if may_be_first or _reviews_among(context.runs.all_about(repo.id, pull.number), wanted.flow):
        key = follow_up_key(repo.id, pull.number, repo.installation, repo.name, pull.head.sha)
        with context.runs.database.writing() as connection:
            context.queues.put(connection, Queue.FOLLOW_UPS, key, wanted.quiet_seconds)


def _reviews_among(runs: list[Run], flow: str) -> list[Run]:
    return [run for run in runs if run.spec.flow.name == flow and run.plan.follows_pull]


@dataclass(frozen=True)
class FollowUps:
    settings: Settings
    runs: Runs
    app: App
    remote: Callable[[Repo], GitHubRemote]

    def start(self, key: str) -> None:
        """The task. Raises Unavailable when it must be done later."""
        repository_id, number, installation, name, head = key.replace("#", " ").split()
        repo = Repo(self.app, int(installation), int(repository_id), name)
        try:
            # Anyone can push to a fork without end, and would use up what gates and replies need.
            with request_priority("background"):
                self._start(repo, int(number), head)
        except REFUSALS as refusal:
            # An answer to each push would be noise. Opening the pull request, or a command, gets one.
            log.info("not reviewed again", repository=name, pull=number, why=reply_to(refusal)[0])
        except (Refused, NoAccess, TooLarge) as error:
            log.warning("follow-up refused", repository=name, pull=number, error=str(error))

    def _start(self, repo: Repo, number: int, head: str) -> None:
        known = known_config(self.runs.database, repo).on_pull_request
        earlier = self.runs.all_about(repo.id, number)
        reviews = _reviews_among(earlier, known.flow) if known else []
        active = next((run for run in earlier if not run.ending), None)
        is_stuck = active in reviews and active and active.stop and active.spec.starter == self.app.login
        # The end of the run that is in the way brings this task back.
        if not known or not (reviews or head != ANY_HEAD) or (active and not is_stuck):
            return
        if head == ANY_HEAD and earlier[0].is_resumable:
            # A newer run would take the `/flow resume` that is meant for this one.
            return
        # A review that was closed with its pull request has read nothing.
        tried = head_of(reviews[0]) if reviews and reviews[0].ending != "closed" else None
        pull = repo.pull(number)
        is_due = head in (ANY_HEAD, pull.head.sha) and pull.head.sha != tried
        if not is_due or pull.state != "open" or pull.draft or pull.author == self.app.login:
            return
        # One follow-up for each review, however many timers find it due.
        trigger = f"after-{reviews[0].id}" if reviews else f"first-review-{repo.id}-{number}"
        by_writer = repo.is_shown_to_write(pull.user, pull.author_association)
        if not by_writer and not is_admitted(self.runs, repo, pull, trigger, known):
            return
        remote, now = self.remote(repo), datetime.now(UTC).replace(microsecond=0)
        as_app = Trigger(remote, repo.info(), repo.installation, self.app.login, now)
        wanted = as_app.catalog.config.on_pull_request
        if wanted is None or wanted.flow != known.flow:
            return
        spec = prepare_run(self.settings, remote, as_app.on_issue(pull, command_for(wanted)))
        if not remote.repository.has(pull.head.sha) or spec.base.commit == tried:
            raise Unavailable("GitHub has yet to move the pull request's ref.")
        if not Plan(spec).follows_pull or self.runs.was_triggered(trigger):
            return
        spec = following(remote, spec, last_review(reviews, wanted.flow), after_push=True)
        if active:
            self.runs.apply(active.id, Cancel(at=max(now, active.now), key=trigger, actor=self.app.login))
        self.runs.start(for_author(spec, wanted, pull, by_writer), trigger)
