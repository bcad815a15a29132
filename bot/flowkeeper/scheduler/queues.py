"""The task queues, which DBOS keeps and runs. No other module imports it."""

import threading
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Any, NamedTuple

import structlog
from dbos import (
    DBOS,
    DBOSClient,
    DBOSConfig,
    DBOSPortableJSONSerializer,
    Debouncer,
    EnqueueOptions,
    SetEnqueueOptions,
    WorkflowStatus,
)
from sqlalchemy import Connection, inspect
from sqlalchemy.exc import DBAPIError, OperationalError

from flowkeeper.git.program import GitError, RemoteDown
from flowkeeper.github.client import GitHubError, Throttled, Unavailable
from flowkeeper.scheduler.priority import StageJob
from flowkeeper.store import failing_tasks
from flowkeeper.store.database import Database, after_commit
from flowkeeper.telemetry import logs

log = structlog.get_logger()


class Queue(StrEnum):
    """`server/wiring.py` gives each its task. A key that concerns a run starts with the run's id."""

    # Where no run is active. These may clone a repository, which a run's commands must not wait for.
    DELIVERIES = "deliveries"
    RUN_DELIVERIES = "run_deliveries"
    # The jobs that need no worker, such as a merge or a push.
    CHORES = "chores"
    PUBLISHING = "publishing"
    REPLIES = "replies"
    VALIDATIONS = "validations"
    FOLLOW_UPS = "follow_ups"
    TIMERS = "timers"
    ACTIONS = "actions"
    ACCESS = "access"
    REPOSITORIES = "repositories"
    PERIODIC = "periodic"
    # No process listens here. `stage_queue.py` moves the next job to the queue of a process that has room.
    STAGES = "stages"


# Takes the task's key, and is safe to repeat. It returns the seconds after which to run it again, if it has
# to wait for something. One that raises is run again too, and is shown as failing meanwhile.
Task = Callable[[str], float | None]

_CONCURRENCY = {
    Queue.DELIVERIES: 8, Queue.RUN_DELIVERIES: 8, Queue.CHORES: 8, Queue.PUBLISHING: 8, Queue.TIMERS: 2,
    Queue.ACTIONS: 4, Queue.ACCESS: 2, Queue.REPOSITORIES: 2, Queue.PERIODIC: 4, Queue.REPLIES: 4,
    Queue.VALIDATIONS: 2, Queue.FOLLOW_UPS: 2,
}  # fmt: skip
# DBOS runs only work of its own version, and the default changes with the code.
_VERSION, _RELEASED_VERSION = "2", "1"
# A put wakes its queue, so polls are only for delayed tasks and those of other processes.
_POLL_SECONDS = 1
# Each poll costs a transaction, and nobody waits for a repeat on these.
_SLOW_POLL_SECONDS = dict.fromkeys(
    [Queue.ACCESS, Queue.REPOSITORIES, Queue.VALIDATIONS, Queue.REPLIES, Queue.FOLLOW_UPS], 4
)
_MAX_PAUSE_IN_OUTAGE, _MAX_PAUSE = 60, 300
# On SQLite every listing reads the whole table, so little is kept.
HISTORY_SECONDS = 300
_HISTORY_BATCH = 500
# A free process takes a task within seconds.
_STALL_SECONDS = 60


class Periodic(NamedTuple):
    """It runs when a process starts, and then at least this often in one process of the cluster."""

    seconds: int
    task: Callable[[], None]


@dataclass
class Backlog:
    waiting: int = 0
    running: int = 0
    oldest_seconds: float = 0
    failing: int = 0
    failing_seconds: float = 0

    @property
    def is_stalled(self) -> bool:
        return not self.running and self.oldest_seconds > _STALL_SECONDS


class Queues:
    """Any number may put and list. One to a process is started, and runs tasks."""

    def __init__(self, database: Database, process: str = "") -> None:
        self.database, self.process = database, process
        self._client = DBOSClient(
            system_database_engine=database.engine,
            serializer=DBOSPortableJSONSerializer(),
            lazy=True,
            retry_connection_errors=False,
        )
        self._tasks: Mapping[Queue, Task] = {}
        self._workers, self._is_open, self._has_tables = 0, False, False
        self._under_way: dict[str, tuple[Queue, str]] = {}
        self._changed = threading.Condition()
        # Set when a stage job has been added or has ended.
        self.stages_changed = threading.Event()

    def put(
        self, connection: Connection, queue: Queue, key: str, delay: float = 0, once: str | None = None
    ) -> None:
        """Tasks of one key run one at a time. Of puts with the same `once`, only the first counts."""
        options = _options(queue, "task", delay) | {"queue_partition_key": key}
        if once:
            options["workflow_id"] = once
        if delay <= 0 and self._is_open:
            after_commit(connection, DBOS.wake_queue, queue)
        self._client.enqueue_in_transaction(connection, options, queue, key)

    def put_stage_job(self, connection: Connection, job: StageJob, delay: float = 0) -> None:
        options = _options(Queue.STAGES, "stage_job", delay) | {"attributes": job.attributes}
        self._client.enqueue_in_transaction(connection, options, job.key)
        after_commit(connection, self.stages_changed.set)

    def stage_jobs(self) -> list[StageJob]:
        """Those that wait and those at work, in all processes."""
        return [
            StageJob(**each.attributes or {}, id=each.workflow_id, process=_process_of(each))
            for each in self._unfinished(name="stage_job")
        ]

    def move(self, jobs: Collection[StageJob], process: str | None) -> None:
        """Gives stage jobs to a process or, with None, has them wait again."""
        if jobs:
            queue = _stages_of(process) if process else Queue.STAGES
            self._client.resume_workflows([job.id for job in jobs], queue_name=queue)
            if process and self._is_open:
                DBOS.wake_queue(queue)

    def mark(self, job: StageJob, **attributes: float) -> None:
        self._client.update_workflow_attributes(job.id, attributes, merge=True)

    def drop(self, jobs: Collection[StageJob]) -> None:
        if jobs:
            self._client.cancel_workflows([job.id for job in jobs])

    def backlogs(self) -> dict[Queue, Backlog]:
        """A task that waits to be tried again, as after a failure or a rate limit, counts as waiting."""
        found, now = {queue: Backlog() for queue in Queue}, time.time()
        with self.database.reading() as connection:
            for task in failing_tasks.every(connection):
                backlog = found[Queue(task.queue)]
                backlog.failing += 1
                backlog.failing_seconds = max(backlog.failing_seconds, now - task.since)
        # On these, a delay is a timer's.
        retried = [queue for queue in Queue if queue not in (Queue.TIMERS, Queue.ACTIONS, Queue.FOLLOW_UPS)]
        for each in self._unfinished(status="DELAYED", queue_name=retried):
            found[Queue(str(each.queue_name))].waiting += 1
        for each in self._unfinished():
            queue = Queue.STAGES if each.name == "stage_job" else Queue(str(each.queue_name))
            if each.status == "PENDING":
                found[queue].running += 1
            else:
                since = (each.delay_until_epoch_ms or each.created_at or 0) / 1000
                found[queue].oldest_seconds = max(found[queue].oldest_seconds, now - since)
                found[queue].waiting += 1
        return found

    def _unfinished(self, **filters: Any) -> list[WorkflowStatus]:
        if not self._has_tables:
            # DBOS makes them only once there is an App.
            schema = "dbos" if self.database.is_shared else None
            self._has_tables = inspect(self.database.engine).has_table("workflow_status", schema)
        usual: dict[str, Any] = {
            "status": ["ENQUEUED", "PENDING"],
            "app_version": _VERSION,
            "load_input": False,
        }
        return self._client.list_workflows(**usual | filters, load_output=False) if self._has_tables else []

    def start(self, tasks: Mapping[Queue, Task], periodic: Mapping[str, Periodic], workers: int) -> None:
        self._tasks = {**tasks, Queue.PERIODIC: lambda key: periodic[key].task()}
        self._workers = workers
        DBOS(config=self._config(min(each.seconds for each in periodic.values())))
        run = DBOS.step(name="run")(lambda queue, key: self._run(Queue(queue), key))

        def run_and_follow(queue: str, key: str) -> None:
            if (pause := run(queue, key)) is not None:
                # However many tasks of a key have to wait, one of them comes back.
                with SetEnqueueOptions(queue_partition_key=key):
                    Debouncer.create(task, queue=queue).debounce(key, pause, queue, key)
            _when_recorded(lambda: DBOS.wake_queue(queue))

        @DBOS.workflow(name="task")
        def task(queue: str, key: str) -> None:
            run_and_follow(queue, key)

        @DBOS.workflow(name="periodic_task")
        def periodic_task(due: datetime, key: str) -> None:
            # Those that piled up behind a slow one have a successor by now.
            if (datetime.now(UTC) - due).total_seconds() < max(periodic[key].seconds, _STALL_SECONDS):
                run_and_follow(Queue.PERIODIC, key)

        @DBOS.workflow(name="stage_job")
        def stage_job(key: str) -> None:
            run(Queue.STAGES, key)
            _when_recorded(self.stages_changed.set)

        DBOS.listen_queues([*_CONCURRENCY, _stages_of(self.process)])
        DBOS.launch()
        for queue, most in _CONCURRENCY.items():
            DBOS.register_queue(
                queue,
                worker_concurrency=most,
                partition_concurrency=1,
                polling_interval_sec=_SLOW_POLL_SECONDS.get(queue, _POLL_SECONDS),
            )
        DBOS.apply_schedules(
            [
                {
                    "schedule_name": key,
                    "workflow_fn": periodic_task,
                    "schedule": _cron(each.seconds),
                    "context": key,
                    "queue_name": Queue.PERIODIC,
                    "queue_partition_key": key,
                }
                for key, each in periodic.items()
            ]
        )
        with self._changed:
            self._is_open = True
            self._changed.notify_all()
        self.register_workers()
        self._upgrade_tasks()
        with self.database.writing() as connection:
            for key in periodic:
                self.put(connection, Queue.PERIODIC, key)

    def _config(self, shortest_period: int) -> DBOSConfig:
        config: DBOSConfig = {
            "name": "flowkeeper",
            "application_version": _VERSION,
            "executor_id": self.process,
            "serializer": DBOSPortableJSONSerializer(),
            "max_executor_threads": 2 * (sum(_CONCURRENCY.values()) + self._workers),
            "scheduler_polling_interval_sec": min(shortest_period, 30),
            "log_level": "WARNING",
        }
        if self.database.is_shared:
            return config | {"system_database_engine": self.database.engine, "use_listen_notify": False}
        # On SQLite it begins transactions in a way of its own.
        return config | {"system_database_url": self.database.url}

    def register_workers(self) -> None:
        if self._workers and self._is_open:
            DBOS.register_queue(
                _stages_of(self.process), worker_concurrency=self._workers, polling_interval_sec=_POLL_SECONDS
            )

    def _upgrade_tasks(self) -> None:
        """The release's tasks have no partition, and DBOS would never run them."""
        old = self._unfinished(
            app_version=_RELEASED_VERSION, status=["ENQUEUED", "PENDING", "DELAYED"], load_input=True
        )
        if not old:
            return
        with self.database.writing() as connection:
            for each in old:
                queue, key = each.input["args"] if each.input else ("", "")
                if queue in _CONCURRENCY and queue != Queue.PERIODIC:
                    delay = (each.delay_until_epoch_ms or 0) / 1000 - time.time()
                    self.put(connection, Queue(queue), key, delay)
        self._client.delete_workflows([each.workflow_id for each in old])

    def _run(self, queue: Queue, key: str) -> float | None:
        workflow = str(DBOS.workflow_id)
        with self._changed:
            # Interrupted tasks are taken up during the launch, before any queue can be woken.
            self._changed.wait_for(lambda: self._is_open)
            self._under_way[workflow] = queue, key
        try:
            with logs.about_task(queue, key):
                return attempt(self.database, queue, key, self._tasks[queue])
        finally:
            with self._changed:
                self._under_way.pop(workflow, None)
                self._changed.notify_all()

    @property
    def stage_jobs_under_way(self) -> list[str]:
        """Their keys. If this process was taken for dead, DBOS no longer counts them as its own."""
        with self._changed:
            return [key for queue, key in self._under_way.values() if queue == Queue.STAGES]

    def wait_for_stage_jobs(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self.stage_jobs_under_way, seconds)

    def close(self, seconds: float) -> None:
        """Waits for the other tasks under way. Later ones go to whoever takes over from this process."""
        with self._changed:
            self._is_open = False
            self._changed.wait_for(lambda: len(self._under_way) == len(self.stage_jobs_under_way), seconds)

    def take_over(self, process: str) -> None:
        """Queues again the tasks that a dead process had begun."""
        DBOS.recover_workflows([process])

    def forget_process(self, process: str) -> None:
        self._client.delete_queue(_stages_of(process))

    def repeat_unrecorded(self) -> None:
        """DBOS leaves a task marked as running if it could not record its end, which blocks its key."""
        begun = {each.workflow_id for each in self._unfinished(status="PENDING", executor_id=self.process)}
        if lost := begun - self._under_way.keys():
            self._client.resume_workflows(list(lost))

    def forget_finished(self, kept_seconds: float = HISTORY_SECONDS) -> None:
        before = (datetime.now(UTC) - timedelta(seconds=kept_seconds)).isoformat()
        while finished := self._client.list_workflows(
            completed_before=before, limit=_HISTORY_BATCH, load_input=False, load_output=False
        ):
            self._client.delete_workflows([each.workflow_id for each in finished])


def attempt(database: Database, queue: Queue, key: str, task: Task) -> float | None:
    """Runs a task, and keeps the record of its failures. Returns the seconds until its next try, if any."""
    try:
        pause = task(key)
        failing_tasks.clear(database, queue, key)
        return pause
    except Throttled as error:
        return error.wait
    except OperationalError as error:
        log.warning("the database is not answering", error=str(error.orig))
        return 1
    except Exception as error:
        is_expected = isinstance(error, GitHubError | GitError)
        log.warning("task failed", error=str(error) if is_expected else None, exc_info=not is_expected)
        age = 0.0
        with suppress(DBAPIError):
            age = failing_tasks.count(
                database, queue, key, str(error) if isinstance(error, GitHubError) else ""
            )
        # A second, and one more for every five that it has been failing.
        pause = min(
            1 + age / 5, _MAX_PAUSE_IN_OUTAGE if isinstance(error, Unavailable | RemoteDown) else _MAX_PAUSE
        )
        return max(pause, error.wait if isinstance(error, Unavailable) else 0)


def _when_recorded(wake: Callable[[], None]) -> None:
    """DBOS records a workflow's end after it returns, and would notice the room only at its next poll."""
    workflow = str(DBOS.workflow_id)

    def follow() -> None:
        # The poll makes up for any failure here.
        with suppress(Exception):
            DBOS.retrieve_workflow(workflow, existing_workflow=False).get_result(polling_interval_sec=0.02)
            wake()

    follower = threading.Timer(0.005, follow)
    follower.daemon = True
    follower.start()


def _options(queue: Queue, workflow: str, delay: float) -> EnqueueOptions:
    options: EnqueueOptions = {"queue_name": queue, "workflow_name": workflow, "app_version": _VERSION}
    return options | {"delay_seconds": delay} if delay > 0 else options


def _stages_of(process: str) -> str:
    return f"{Queue.STAGES} {process}"


def _process_of(workflow: WorkflowStatus) -> str | None:
    return str(workflow.queue_name).partition(" ")[2] or None


def _cron(seconds: int) -> str:
    """At least that often. Seconds come first."""
    if seconds < 60:
        return f"*/{seconds} * * * * *"
    if seconds < 3600:
        return f"0 */{seconds // 60} * * * *"
    return f"0 0 */{min(seconds // 3600, 24)} * * *"
