"""The App at work: takes deliveries in, and runs what the queues hand back."""

import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import structlog
from sqlalchemy import Connection

from flowkeeper.engine.decide import Decision
from flowkeeper.engine.events import CiChanged, Tick
from flowkeeper.engine.jobs import RunnerWork
from flowkeeper.engine.run import Run
from flowkeeper.executors import models
from flowkeeper.git.repository import GitError, Repository
from flowkeeper.github.actions import Actions
from flowkeeper.github.client import App, GitHubError, Refused, Unavailable
from flowkeeper.github.credentials import Credentials
from flowkeeper.github.oidc import Verifier
from flowkeeper.github.repo import Repo
from flowkeeper.intake.deliveries import Delivery
from flowkeeper.publish.publisher import Publisher
from flowkeeper.publish.view import Links, View
from flowkeeper.publish.wording import render
from flowkeeper.runner.job import Runner
from flowkeeper.service.actions.counter import Counter
from flowkeeper.service.actions.dispatcher import Dispatcher
from flowkeeper.service.desk import Claim, Desk
from flowkeeper.service.github_home import GitHubHome
from flowkeeper.service.handling import Handler
from flowkeeper.service.periodic import Periodic
from flowkeeper.service.queues import Queue, Queues, Task
from flowkeeper.service.runs import Runs
from flowkeeper.service.worker import Worker
from flowkeeper.settings import Settings
from flowkeeper.store import inbox, runs
from flowkeeper.store.database import Database
from flowkeeper.store.writes import Writes

log = structlog.get_logger()

# An outage is waited out for as long as it lasts. Any other failure gets this many tries.
TRIES = 4
MAX_PAUSE = 60
# A timer that fired a moment early would wake nothing.
TIMER_MARGIN = 0.1


def _pause(failures: int, error: Exception) -> float:
    return max(
        min(2.0 ** min(failures, 10) / 2, MAX_PAUSE), error.wait if isinstance(error, Unavailable) else 0
    )


class Bot:
    def __init__(self, settings: Settings, credentials: Credentials, database: Database) -> None:
        self._settings, self._database = settings, database
        self._app = App(settings, credentials)
        self.secret = credentials.webhook_secret.encode()
        self.own_login: str | None = None
        self.known_secrets = [credentials.webhook_secret, *models.secret_values(settings)]
        self.runs = Runs(database, self)
        self.desk, self._runner = Desk(self.runs), Runner(settings)
        self._dispatcher = Dispatcher(
            settings,
            self.runs,
            self.desk,
            lambda run: Actions(self._repo_of(run)),
            lambda connection, run_id, delay: self._queues.put(
                connection, "actions", run_id, delay and delay + TIMER_MARGIN
            ),
        )
        self.counter = Counter(self._dispatcher, Verifier(settings), self._worker)
        self._publish_failures: dict[str, int] = {}
        # Register with `self.periodic.every(seconds, name, task)`, before `start`.
        self.periodic = Periodic()
        tasks: dict[Queue, Task] = {
            "deliveries": self._drain,
            "stages": self._work,
            "chores": self._work,
            "publishing": self._publish,
            "timers": self._tick,
            "actions": self._dispatcher.reconcile,
            "periodic": self.periodic.run,
        }
        self._queues = Queues(database, settings.workers, tasks)

    def start(self) -> None:
        self._queues.start()
        self.periodic.start(self._database, self._queues)
        threading.Thread(target=self._warm_up, daemon=True).start()

    def _warm_up(self) -> None:
        try:
            self.own_login = self._app.login
        except GitHubError as error:
            log.warning("GitHub did not accept the App; run `flowkeeper doctor`", error=str(error))
        models.warm_up(self._settings)

    def store(self, delivery: Delivery) -> None:
        with self._database.writing() as connection:
            if inbox.add(connection, delivery.guid, delivery.lane, delivery.model_dump_json()):
                self._queues.put(connection, "deliveries", delivery.lane)
        self._queues.wake("deliveries")

    def dispatch(self, connection: Connection, decision: Decision) -> None:
        run = decision.run
        for job in decision.jobs:
            queue: Queue = "stages" if isinstance(job.work, RunnerWork) else "chores"
            if job.runs_on == "host":
                self._queues.put(connection, queue, f"{run.id} {job.key}")
        if run.plan.uses_actions:
            self._queues.put(connection, "actions", run.id)
        self._queues.put(connection, "publishing", run.id)
        if decision.timer:
            self._queues.put(
                connection, "timers", run.id, decision.timer.timestamp() - time.time() + TIMER_MARGIN
            )

    def wake(self) -> None:
        self._queues.wake("stages", "chores", "publishing", "actions")

    def _home(self, repo: Repo) -> GitHubHome:
        return GitHubHome(
            Repository(self._settings.data_dir / "repositories" / f"{repo.id}.git"), repo, self._view
        )

    def _repo_of(self, run: Run) -> Repo:
        subject = run.charter.subject
        return Repo(self._app, subject.installation, subject.repository_id, subject.repository)

    def _worker(self, claim: Claim) -> Worker:
        home = self._home(self._repo_of(claim.run))
        return Worker(self._settings, self.desk, self._runner, self.known_secrets, home, claim)

    def _view(self, run: Run) -> View:
        with self._database.reading() as connection:
            key = runs.link_key(connection, run.id)
        return View(run, Links(f"{self._settings.base_url}/artifacts/{run.id}/{key}"), self.known_secrets)

    def _drain(self, lane: str) -> float | None:
        while True:
            with self._database.reading() as connection:
                letter = inbox.oldest(connection, lane)
            if letter is None:
                return None
            pause = self._handle(letter)
            with self._database.writing() as connection:
                if pause is not None:
                    inbox.count_failure(connection, letter)
                    return pause
                inbox.mark_handled(connection, letter)

    def _handle(self, letter: inbox.Letter) -> float | None:
        delivery = Delivery.model_validate_json(letter.delivery)
        payload = delivery.payload
        if payload.action in ("completed", ""):
            self._ci_reported(delivery)
            return None
        home = self._home(
            Repo(self._app, payload.installation.id, payload.repository.id, payload.repository.full_name)
        )
        handler = Handler(self._settings, self.runs, home, delivery, self.known_secrets)
        try:
            if letter.failures:
                home.remote(fresh=True)
            handler.handle()
        except Exception as error:
            is_expected = isinstance(error, GitHubError | GitError)
            log.warning("delivery failed", delivery=delivery.guid, error=str(error), exc_info=not is_expected)
            if isinstance(error, Unavailable) or (letter.failures < TRIES and not isinstance(error, Refused)):
                return _pause(letter.failures, error)
            with suppress(GitHubError):
                handler.reply(render("replies", "failed", str(error) if is_expected else ""))
        return None

    def _ci_reported(self, delivery: Delivery) -> None:
        payload = delivery.payload
        if payload.workflow_run:
            self._dispatcher.workflow_ended(payload.repository.id, payload.workflow_run)
        if commit := payload.ci_commit:
            with self.runs.transaction() as connection:
                for run_id in runs.following_ci(connection, payload.repository.id, commit):
                    self.runs.apply_in(connection, run_id, CiChanged(at=delivery.received_at, commit=commit))

    def _work(self, task_id: str) -> None:
        claim = self.desk.claim(*task_id.split(" ", 1))
        if claim:
            log.info("job", run=claim.run.id, job=claim.job.key, kind=claim.job.work.kind)
            self._worker(claim).work()

    def _publish(self, run_id: str) -> float | None:
        stored = self.runs.get(run_id)
        if stored is None or stored.published_version == stored.version:
            return None
        writes, view = Writes(self._database, run_id), self._view(stored.run)
        try:
            Publisher(self._repo_of(stored.run), writes, view, partial(self.runs.apply, run_id)).publish()
        except Unavailable as error:
            failures = self._publish_failures[run_id] = self._publish_failures.get(run_id, 0) + 1
            log.warning("publishing is delayed", run=run_id, error=str(error))
            return _pause(failures, error)
        self._publish_failures.pop(run_id, None)
        with self._database.writing() as connection:
            runs.mark_published(connection, run_id, stored.version)
        return None

    def _tick(self, run_id: str) -> None:
        self.runs.apply(run_id, Tick(at=datetime.now(UTC)))
