"""The App at work: joins the parts of one process, and starts and stops them."""

import gc
import threading
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import structlog

from flowkeeper.engine.events import Tick
from flowkeeper.engine.run import Run
from flowkeeper.executors import models
from flowkeeper.git.repository import Repository
from flowkeeper.github.actions import Actions
from flowkeeper.github.client import App, GitHubError
from flowkeeper.github.credentials import Credentials
from flowkeeper.github.oidc import Verifier
from flowkeeper.github.repo import Repo
from flowkeeper.github.throttle import Throttle
from flowkeeper.handlers.inbox import InboxHandler
from flowkeeper.handlers.missed_webhooks import Sweeper
from flowkeeper.handlers.publishing import Publishing
from flowkeeper.handlers.repository_changes import Access
from flowkeeper.handlers.resync import Resync
from flowkeeper.handlers.validation import validate_pull
from flowkeeper.intake.changes import Change
from flowkeeper.intake.deliveries import Delivery
from flowkeeper.jobs.claims import Claim, JobClaims
from flowkeeper.jobs.worker import Worker
from flowkeeper.publish.replies import post_replies
from flowkeeper.remote_runners.api import RunnerApi
from flowkeeper.remote_runners.dispatcher import Dispatcher
from flowkeeper.remote_runners.external import Editors
from flowkeeper.remotes.github import GitHubRemote
from flowkeeper.runner.job import Runner
from flowkeeper.runs.apply import Runs
from flowkeeper.scheduler.cluster import Cluster
from flowkeeper.scheduler.deliveries import DeliveryQueue
from flowkeeper.scheduler.periodic import Periodic
from flowkeeper.scheduler.queues import Queue, Queues, Task
from flowkeeper.scheduler.run_tasks import RunTasks
from flowkeeper.scheduler.stage_workers import StageWorkers
from flowkeeper.schedules.repositories import DUE_SECONDS, SURVEY_SECONDS, Watcher
from flowkeeper.server import cleanup
from flowkeeper.server.identity import process_name
from flowkeeper.settings import Settings
from flowkeeper.store import runs
from flowkeeper.store.database import Database
from flowkeeper.store.disk import FULL_DISK_PAUSE, Disk
from flowkeeper.store.pruning import DAY
from flowkeeper.telemetry import logs, meters

log = structlog.get_logger()

# How long a stopping process waits for a write to GitHub, or the like, that it has begun.
TASK_GRACE_SECONDS = 15


class Bot:
    def __init__(self, settings: Settings, credentials: Credentials, database: Database) -> None:
        self.settings, self.credentials, self.database = settings, credentials, database
        self.app = App(settings, credentials, Throttle(database, settings.has_secondary_limits))
        webhook_secrets = [credentials.webhook_secret]
        if settings.next_webhook_secret:
            webhook_secrets.append(settings.next_webhook_secret.get_secret_value())
        self.webhook_secrets = [secret.encode() for secret in webhook_secrets]
        self.own_login: str | None = None
        self.known_secrets = [*webhook_secrets, *models.secret_values(settings)]
        if credentials.client_secret:
            self.known_secrets.append(credentials.client_secret)
        logs.keep_out(self.known_secrets)
        self._process = process_name(settings, database)
        self.periodic, self._disk = Periodic(), Disk(settings.data_dir)
        self.queues = Queues(database, self._process, self._tasks())
        self._delivery_queue = DeliveryQueue(database, self.queues)
        self._run_tasks = RunTasks(database, self.queues, lambda: self._stage_workers.wake())
        self.runs = Runs(database, self._run_tasks)
        self.access = Access(self.app, self.runs, self.queues)
        self._stage_workers: StageWorkers = StageWorkers(
            settings, self.runs, self._process, self._work, self._disk
        )
        self._cluster = Cluster(database, self._process, self._take_over) if database.is_shared else None
        self.job_claims, self._runner = JobClaims(self.runs, self._disk), Runner(settings)
        self._dispatcher = Dispatcher(
            settings,
            self.runs,
            self.job_claims,
            lambda run: Actions(self.repo_of(run)),
            self._run_tasks.watch_actions,
        )
        self.runner_api = RunnerApi(self._dispatcher, Verifier(settings), self._worker, self.known_secrets)
        self.editors = Editors(self.runner_api, self.repo_of)
        self._inbox_handler = InboxHandler(
            settings,
            self.runs,
            self.app,
            self.access,
            self._dispatcher,
            self.remote,
            self.known_secrets,
            self._disk,
            self.queues,
        )
        self.publishing = Publishing(settings, self.runs, self.access, self.repo_of, self.known_secrets)
        self._cleanup = cleanup.Cleanup(settings, database, self._runner)
        self.watcher = Watcher(settings, self.runs, self.app, self.known_secrets, self.remote, self.queues)
        self._add_periodic_tasks()

    def _add_periodic_tasks(self) -> None:
        settings, database = self.settings, self.database
        self.periodic.every(cleanup.EVERY_SECONDS, "tidy", partial(self._cleanup.tidy_database, self.queues))
        self.periodic.every(DAY, "refill", self._run_tasks.refill)
        self.periodic.every(DUE_SECONDS, "schedules", self.watcher.ask_for_due)
        self.periodic.every(SURVEY_SECONDS, "repositories", self.watcher.ask_for_survey)
        self.periodic.every(settings.recovery_seconds, "missed", self._recover_webhooks)
        resync = Resync(database, self.repo_of, self.store, settings.recovery_seconds)
        self.periodic.every(settings.recovery_seconds, "reread", resync.reread)

    def _tasks(self) -> dict[Queue, Task]:
        """Their owners put work on the queues, and so are made after them."""
        return {
            "deliveries": lambda lane: self._inbox_handler.drain(lane),
            "sorting": lambda task_id: self._delivery_queue.sort(task_id),
            "chores": lambda task_id: self._chore(*task_id.split(" ", 1)),
            "publishing": lambda run_id: self.publishing.publish(run_id),
            "replies": partial(post_replies, self.database, self.app),
            "validations": partial(validate_pull, self.database, self.app, self.remote, self.known_secrets),
            "timers": self._tick,
            "actions": lambda run_id: self._dispatcher.reconcile(run_id),
            "periodic": self.periodic.run,
            "repositories": lambda task_id: self.watcher.work(task_id),
            "access": lambda run_id: self.access.review(run_id),
        }

    def start(self) -> None:
        if self._cluster:
            self._cluster.join(self.settings.takeover_seconds)
        self.queues.start()
        self._stage_workers.start()
        self._cleanup.start()
        self._disk.watch(self._after_full_disk)
        self.periodic.start(self.database, self.queues)
        threading.Thread(target=self._warm_up, daemon=True).start()

    def stop(self, *, drain: bool) -> None:
        """The process must end straight afterwards. What is unfinished goes to another, or the next start."""
        self._stage_workers.drain(self.settings.drain_seconds if drain else 0)
        self.queues.close(TASK_GRACE_SECONDS if drain else 0)
        if self._cluster:
            self._cluster.leave()

    def _take_over(self, process: str) -> None:
        self.queues.take_over(process)
        with self.runs.transaction() as connection:
            self._stage_workers.hand_back(connection, process)

    def _after_full_disk(self) -> None:
        """DBOS drops a task that it could not record, or leaves it marked as running."""
        if not self.database.is_shared:
            self.queues.repeat_begun(self._process)
            self._run_tasks.refill()

    def _warm_up(self) -> None:
        try:
            self.own_login = self.app.login
        except GitHubError as error:
            log.warning("GitHub did not accept the App; run `flowkeeper doctor`", error=str(error))
        if self.settings.workers:
            models.warm_up(self.settings)
        # A full collection would otherwise walk every loaded library, and stop all threads meanwhile.
        gc.freeze()

    def _recover_webhooks(self) -> None:
        # Without the login, our own doings would be taken for somebody else's.
        with suppress(GitHubError):
            self.own_login = self.app.login
            Sweeper(self.app, self.database, self).sweep()

    def store(self, *deliveries: Delivery) -> None:
        self._delivery_queue.store(*deliveries)

    def followed(self, commits: Collection[str]) -> set[str]:
        with self.database.reading() as connection:
            return runs.followed_commits(connection, commits)

    def hear(self, change: Change) -> None:
        self.access.hear(change)
        self.watcher.hear(change)

    def remote(self, repo: Repo) -> GitHubRemote:
        repository = Repository(cleanup.repository_folder(self.settings, repo.id))
        # Clean-up takes the least recently used first.
        repository.path.touch()
        return GitHubRemote(repository, repo, self.publishing.view)

    def repo_of(self, run: Run) -> Repo:
        subject = run.spec.subject
        return Repo(self.app, subject.installation, subject.repository_id, subject.repository)

    def _worker(self, claim: Claim) -> Worker:
        remote = self.remote(self.repo_of(claim.run))
        return Worker(self.settings, self.job_claims, self._runner, self.known_secrets, remote, claim)

    def _chore(self, run_id: str, key: str) -> float | None:
        return FULL_DISK_PAUSE if self._disk.is_full() or not self._work(run_id, key) else None

    def _work(self, run_id: str, key: str) -> bool:
        """False when the job is left to be done again."""
        claim = self.job_claims.claim(run_id, key)
        if claim:
            logs.about_run(claim.run, job=claim.job.key)
            log.info("job", kind=claim.job.work.kind)
            with meters.timing(claim.job):
                self._worker(claim).work()
        return not (claim and claim.withdrawn)

    def _tick(self, run_id: str) -> None:
        self.runs.apply(run_id, Tick(at=datetime.now(UTC)))
