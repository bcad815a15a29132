"""The App at work: takes deliveries in, and runs what the queues hand back."""

import threading
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import structlog

from flowkeeper.engine.events import CiChanged, Tick
from flowkeeper.engine.run import Run
from flowkeeper.executors import models
from flowkeeper.git.repository import GitError, Repository
from flowkeeper.github.actions import Actions
from flowkeeper.github.client import App, GitHubError, NoAccess, Refused, Unavailable
from flowkeeper.github.credentials import Credentials
from flowkeeper.github.oidc import Verifier
from flowkeeper.github.repo import Repo
from flowkeeper.intake.changes import Change
from flowkeeper.intake.deliveries import Delivery
from flowkeeper.publish.publisher import Publisher
from flowkeeper.publish.view import Links, View
from flowkeeper.runner.job import Runner
from flowkeeper.service import tidying
from flowkeeper.service.access import Access
from flowkeeper.service.actions.counter import Counter
from flowkeeper.service.actions.dispatcher import Dispatcher
from flowkeeper.service.agenda import Agenda
from flowkeeper.service.cluster import Cluster
from flowkeeper.service.crew import Crew
from flowkeeper.service.desk import Claim, Desk
from flowkeeper.service.github_home import GitHubHome
from flowkeeper.service.handling import Handler
from flowkeeper.service.identity import process_name
from flowkeeper.service.periodic import Periodic
from flowkeeper.service.queues import Queue, Queues, Task
from flowkeeper.service.runs import Runs
from flowkeeper.service.watching import DUE_SECONDS, SURVEY_SECONDS, Watcher
from flowkeeper.service.worker import Worker
from flowkeeper.settings import Settings
from flowkeeper.store import inbox, runs
from flowkeeper.store.database import Database
from flowkeeper.store.pruning import DAY
from flowkeeper.store.writes import Writes
from flowkeeper.telemetry import logs, meters

log = structlog.get_logger()

# An outage is waited out for as long as it lasts. Any other failure gets this many tries.
TRIES = 4
MAX_PAUSE = 60
# How long a stopping process waits for a write to GitHub, or the like, that it has begun.
TASK_GRACE_SECONDS = 15


def _pause(failures: int, error: Exception) -> float:
    return max(
        min(2.0 ** min(failures, 10) / 2, MAX_PAUSE), error.wait if isinstance(error, Unavailable) else 0
    )


class Bot:
    def __init__(self, settings: Settings, credentials: Credentials, database: Database) -> None:
        self._settings, self._database = settings, database
        self._app = App(settings, credentials)
        webhook_secrets = [credentials.webhook_secret]
        if settings.next_webhook_secret:
            webhook_secrets.append(settings.next_webhook_secret.get_secret_value())
        self.webhook_secrets = [secret.encode() for secret in webhook_secrets]
        self.own_login: str | None = None
        self.known_secrets = [*webhook_secrets, *models.secret_values(settings)]
        logs.keep_out(self.known_secrets)
        self._process = process_name(settings, database)
        # Register with `self.periodic.every(seconds, name, task)`, before `start`.
        self.periodic = Periodic()
        self._queues = Queues(database, self._process, self._tasks())
        self._agenda = Agenda(database, self._queues, lambda: self._crew.wake())
        self.runs = Runs(database, self._agenda)
        self.access = Access(self._app, self.runs, self._queues)
        self._crew: Crew = Crew(settings, self.runs, self._process, self._work)
        self._cluster = Cluster(database, self._process, self._take_over) if database.is_shared else None
        self.desk, self._runner = Desk(self.runs), Runner(settings)
        self._dispatcher = Dispatcher(
            settings,
            self.runs,
            self.desk,
            lambda run: Actions(self._repo_of(run)),
            self._agenda.watch_actions,
        )
        self.counter = Counter(self._dispatcher, Verifier(settings), self._worker)
        self._tidier = tidying.Tidier(settings, database, self._runner)
        self.periodic.every(tidying.EVERY_SECONDS, "tidy", partial(self._tidier.tidy_database, self._queues))
        self.periodic.every(DAY, "refill", self._agenda.refill)
        self._watcher = Watcher(settings, self.runs, self._app, self.known_secrets, self._home, self._queues)
        self.periodic.every(DUE_SECONDS, "schedules", self._watcher.ask_for_due)
        self.periodic.every(SURVEY_SECONDS, "repositories", self._watcher.ask_for_survey)

    def _tasks(self) -> dict[Queue, Task]:
        return {
            "deliveries": self._drain,
            "chores": lambda task_id: self._work(*task_id.split(" ", 1)),
            "publishing": self._publish,
            "timers": self._tick,
            "actions": lambda run_id: self._dispatcher.reconcile(run_id),
            "periodic": self.periodic.run,
            "repositories": lambda task_id: self._watcher.work(task_id),
            "access": lambda run_id: self.access.review(run_id),
        }

    def start(self) -> None:
        if self._cluster:
            self._cluster.join(self._settings.takeover_seconds)
        self._queues.start()
        self._crew.start()
        self._tidier.start()
        self.periodic.start(self._database, self._queues)
        threading.Thread(target=self._warm_up, daemon=True).start()

    def stop(self, *, drain: bool) -> None:
        """The process must end straight afterwards. What is unfinished goes to another, or the next start."""
        self._crew.drain(self._settings.drain_seconds if drain else 0)
        self._queues.close(TASK_GRACE_SECONDS if drain else 0)
        if self._cluster:
            self._cluster.leave()

    def _take_over(self, process: str) -> None:
        self._queues.take_over(process)
        with self.runs.transaction() as connection:
            self._crew.hand_back(connection, process)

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

    def hear(self, change: Change) -> None:
        self.access.hear(change)
        self._watcher.hear(change)

    def _home(self, repo: Repo) -> GitHubHome:
        repository = Repository(tidying.repository_folder(self._settings, repo.id))
        # Clean-up takes the least recently used first.
        repository.path.touch()
        return GitHubHome(repository, repo, self._view)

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
            meters.DELIVERIES.observe(meters.seconds_since(letter.received_at))

    def _handle(self, letter: inbox.Letter) -> float | None:
        delivery = Delivery.model_validate_json(letter.delivery)
        payload = delivery.payload
        logs.about_delivery(delivery.guid)
        log.info("delivery", webhook=delivery.event, action=payload.action)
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
            self.access.before(payload)
            handler.handle()
        except Exception as error:
            is_expected = isinstance(error, GitHubError | GitError)
            log.warning("delivery failed", delivery=delivery.guid, error=str(error), exc_info=not is_expected)
            # A suspension is meant to be lifted, so a command from before it is kept.
            if isinstance(error, NoAccess) and error.barrier != "suspended":
                return None
            if isinstance(error, Unavailable) or (letter.failures < TRIES and not isinstance(error, Refused)):
                return _pause(letter.failures, error)
            with suppress(GitHubError):
                handler.report_failure(str(error) if is_expected else "")
        return None

    def _ci_reported(self, delivery: Delivery) -> None:
        payload = delivery.payload
        if payload.workflow_run:
            self._dispatcher.workflow_ended(payload.repository.id, payload.workflow_run)
        if commit := payload.ci_commit:
            with self.runs.transaction() as connection:
                for run_id in runs.following_ci(connection, payload.repository.id, commit):
                    self.runs.apply_in(connection, run_id, CiChanged(at=delivery.received_at, commit=commit))

    def _work(self, run_id: str, key: str) -> None:
        claim = self.desk.claim(run_id, key)
        if claim:
            logs.about_run(claim.run, job=claim.job.key)
            log.info("job", kind=claim.job.work.kind)
            with meters.timing(claim.job):
                self._worker(claim).work()

    def _publish(self, run_id: str) -> float | None:
        stored = self.runs.get(run_id)
        if stored is None or stored.published_version == stored.version:
            return None
        logs.about_run(stored.run)
        writes, view = Writes(self._database, run_id), self._view(stored.run)
        try:
            if not stored.run.barrier:
                Publisher(self._repo_of(stored.run), writes, view, partial(self.runs.apply, run_id)).publish()
        except Unavailable as error:
            if isinstance(error, NoAccess):
                self.access.review(run_id)
            with self._database.writing() as connection:
                failures = runs.count_publish_failure(connection, run_id)
            log.warning("publishing is delayed", run=run_id, error=str(error))
            return _pause(failures, error)
        with self._database.writing() as connection:
            runs.mark_published(connection, run_id, stored.version)
        return None

    def _tick(self, run_id: str) -> None:
        self.runs.apply(run_id, Tick(at=datetime.now(UTC)))
