"""The App at work: joins the parts of one process, and starts and stops them."""

import gc
import threading
import time
from contextlib import suppress
from functools import partial

import structlog

from flowkeeper.engine.run import Run
from flowkeeper.executors import models
from flowkeeper.git.repository import Repository
from flowkeeper.github.actions import Actions
from flowkeeper.github.app import App
from flowkeeper.github.client import GitHubError
from flowkeeper.github.credentials import Credentials
from flowkeeper.github.oidc import Verifier
from flowkeeper.github.repo import Repo
from flowkeeper.github.throttle import Throttle
from flowkeeper.handlers.follow_ups import FollowUps
from flowkeeper.handlers.inbox import Inbox, InboxHandler
from flowkeeper.handlers.missed_webhooks import MissedWebhooks
from flowkeeper.handlers.owners import Owners
from flowkeeper.handlers.publishing import Publishing
from flowkeeper.handlers.repository_changes import RepositoryChanges
from flowkeeper.handlers.resync import Resync
from flowkeeper.handlers.validation import validate_pull
from flowkeeper.jobs.claims import Claim, JobClaims
from flowkeeper.jobs.worker import Worker, do_job
from flowkeeper.publish.duplicates import delete_duplicates
from flowkeeper.publish.replies import post_replies
from flowkeeper.remote_runners.api import RunnerApi
from flowkeeper.remote_runners.dispatcher import Dispatcher
from flowkeeper.remote_runners.external import Editors
from flowkeeper.remotes.github import GitHubRemote
from flowkeeper.runner.job import Runner
from flowkeeper.runs.apply import Runs
from flowkeeper.scheduler.cluster import Cluster
from flowkeeper.scheduler.queues import HISTORY_SECONDS, Periodic, Queue, Queues, Task
from flowkeeper.scheduler.run_tasks import RunTasks
from flowkeeper.scheduler.stage_queue import StageQueue
from flowkeeper.schedules.repositories import DUE_SECONDS, SURVEY_SECONDS, ScheduleWatcher
from flowkeeper.server import cleanup
from flowkeeper.server.identity import process_name
from flowkeeper.settings import Settings
from flowkeeper.store.database import Database
from flowkeeper.store.disk import Disk
from flowkeeper.store.pruning import DAY
from flowkeeper.telemetry import logs

log = structlog.get_logger()

# How long a stopping process waits for a write to GitHub, or the like, that it has begun.
TASK_GRACE_SECONDS = 15


class Bot:
    def __init__(self, settings: Settings, credentials: Credentials, database: Database) -> None:
        self.settings, self.credentials, self.database = settings, credentials, database
        self.has_stopped, self._started = False, time.time()
        throttle = Throttle(database, settings.has_secondary_limits)
        self.app = App(settings, credentials, throttle, patience=2 * settings.github_timeout)
        self._owners = Owners(self.app, credentials.app_id, database)
        webhook_secrets = [credentials.webhook_secret]
        if settings.next_webhook_secret:
            webhook_secrets.append(settings.next_webhook_secret.get_secret_value())
        self.known_secrets = [*webhook_secrets, *models.secret_values(settings)]
        if credentials.client_secret:
            self.known_secrets.append(credentials.client_secret)
        if settings.encryption_key:
            self.known_secrets.append(settings.encryption_key.get_secret_value())
        logs.keep_out(self.known_secrets)
        self._disk, self.queues = Disk(settings.data_dir), Queues(database, process_name(settings, database))
        self._run_tasks = RunTasks(self.queues)
        self.runs = Runs(database, self._run_tasks)
        self.stage_queue = StageQueue(settings, self.runs, self._run_tasks, self._disk)
        self._cluster = Cluster(self.queues, self.stage_queue) if database.is_shared else None
        self._repository_changes = RepositoryChanges(self.app, self.runs, self.queues)
        self.job_claims = JobClaims(self.runs, self._disk, settings.daily_dollars, settings.daily_tokens)
        self._runner = Runner(settings, self._disk)
        self._dispatcher = Dispatcher(
            settings,
            self.runs,
            self.job_claims,
            lambda run: Actions(self.repo_of(run)),
            self._run_tasks.watch_actions,
        )
        self.runner_api = RunnerApi(self._dispatcher, Verifier(settings), self._worker, self.known_secrets)
        self.editors = Editors(self.runner_api, self.repo_of)
        self.publishing = Publishing(
            settings, self.runs, self._repository_changes, self.repo_of, self.remote, self.known_secrets
        )
        self._cleanup = cleanup.Cleanup(settings, database, self._runner)
        self._schedules = ScheduleWatcher(
            settings, self.runs, self.app, self.known_secrets, self.remote, self.queues, self._owners.serves
        )
        self.inbox = Inbox(
            self.queues,
            self._repository_changes,
            self._schedules,
            [each.encode() for each in webhook_secrets],
            self._owners,
            self.app.outsiders,
        )

    def _tasks(self) -> dict[Queue, Task]:
        handler = InboxHandler(
            self.settings,
            self.runs,
            self.queues,
            self.app,
            self._repository_changes,
            self._dispatcher,
            self.remote,
            self.known_secrets,
            self._disk,
            self._owners,
        )
        job = partial(do_job, self.job_claims, self._worker)
        return {
            Queue.DELIVERIES: handler.drain,
            Queue.RUN_DELIVERIES: handler.drain,
            Queue.STAGES: partial(self.stage_queue.run, job),
            Queue.CHORES: job,
            Queue.PUBLISHING: self.publishing.publish,
            Queue.REPLIES: partial(post_replies, self.database, self.app),
            Queue.VALIDATIONS: partial(
                validate_pull, self.database, self.app, self.remote, self.known_secrets
            ),
            Queue.FOLLOW_UPS: FollowUps(self.settings, self.runs, self.app, self.remote).start,
            Queue.TIMERS: self.runs.tick,
            Queue.ACTIONS: self._dispatcher.reconcile,
            Queue.ACCESS: self._repository_changes.apply_change,
            Queue.REPOSITORIES: self._schedules.work,
        }

    def _periodic_tasks(self) -> dict[str, Periodic]:
        recovery_seconds = self.settings.recovery_seconds
        resync = Resync(self.database, self.repo_of, self.inbox.store, recovery_seconds)
        return {
            "refill": Periodic(DAY, self._run_tasks.refill),
            "tidy": Periodic(cleanup.EVERY_SECONDS, self._cleanup.tidy_database),
            "history": Periodic(HISTORY_SECONDS, self.queues.forget_finished),
            "schedules": Periodic(DUE_SECONDS, self._schedules.ask_for_due),
            "repositories": Periodic(SURVEY_SECONDS, self._schedules.ask_for_survey),
            "missed": Periodic(recovery_seconds, self._recover_webhooks),
            # It also shows within a minute that the App's key was revoked.
            "owner": Periodic(recovery_seconds, self._owners.learn),
            "duplicates": Periodic(recovery_seconds, partial(delete_duplicates, self.database, self.app)),
            "reread": Periodic(recovery_seconds, resync.reread),
        }

    def start(self) -> None:
        if self._cluster:
            self._cluster.join(self.settings.takeover_seconds)
        # Before DBOS takes them up again, since this start may have fewer workers than the last.
        self.stage_queue.hand_back(self.queues.process)
        self.queues.start(self._tasks(), self._periodic_tasks(), self.settings.workers)
        self.stage_queue.start()
        self._cleanup.start()
        self._disk.watch(self._runner.eviction.make_room, self._after_full_disk)
        threading.Thread(target=self._warm_up, daemon=True).start()

    def stop(self, *, drain: bool) -> None:
        """The process must end straight afterwards. What is unfinished goes to another, or the next start."""
        self.stage_queue.drain(self.settings.drain_seconds if drain else 0)
        self.queues.close(TASK_GRACE_SECONDS if drain else 0)
        if self._cluster:
            self._cluster.leave()
        self.has_stopped = True

    def _after_full_disk(self) -> None:
        """DBOS drops a task that it could not record, or leaves it marked as running."""
        if not self.database.is_shared:
            self.queues.repeat_unrecorded()
            self._run_tasks.refill()

    def _warm_up(self) -> None:
        try:
            self.inbox.own_login = self.app.login
        except GitHubError as error:
            log.warning("GitHub did not accept the App; run `flowkeeper doctor`", error=str(error))
        # A full collection would otherwise walk every loaded library, and stop all threads meanwhile.
        gc.freeze()

    def _recover_webhooks(self) -> None:
        # Without the login, our own doings would be taken for somebody else's.
        with suppress(GitHubError):
            self.inbox.own_login = self.app.login
            MissedWebhooks(self.app, self.database, self.inbox, started=self._started).search()

    def remote(self, repo: Repo) -> GitHubRemote:
        repository = Repository(self.settings.repository_folder(repo.id))
        # Clean-up takes the least recently used first.
        repository.path.touch()
        return GitHubRemote(repository, repo, self.publishing.view)

    def repo_of(self, run: Run) -> Repo:
        subject = run.spec.subject
        return Repo(self.app, subject.installation, subject.repository_id, subject.repository)

    def _worker(self, claim: Claim) -> Worker:
        remote = self.remote(self.repo_of(claim.run))
        return Worker(self.settings, self.job_claims, self._runner, self.known_secrets, remote, claim)
