"""Durable queues, on DBOS. Every task is short, holds only ids, and is safe to repeat."""

import threading
import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Literal

import structlog
from dbos import DBOS, DBOSClient, DBOSConfig, DBOSPortableJSONSerializer, EnqueueOptions
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError, OperationalError

from flowkeeper.github.client import Unavailable
from flowkeeper.store import leases, tasks
from flowkeeper.store.database import Database, insist
from flowkeeper.store.leases import Lease
from flowkeeper.telemetry import logs

# Stages wait in `store/stage_queue.py`, so a cancel never waits behind the stage that it stops.
Queue = Literal[
    "deliveries", "chores", "publishing", "timers", "actions", "periodic", "access", "repositories",
    "sorting", "replies", "validations",
]  # fmt: skip
# Takes the task's id. Returns the seconds after which to run it again, if it could not finish.
Task = Callable[[str], float | None]

# DBOS runs only work of its own version, and the default changes with the code.
_VERSION = "1"
_CONCURRENCY: dict[Queue, int] = {
    "deliveries": 8, "chores": 8, "publishing": 8, "timers": 2, "actions": 4, "periodic": 4, "access": 2,
    "repositories": 2, "sorting": 1, "replies": 4, "validations": 2,
}  # fmt: skip
# For delayed tasks, and those of other processes: one query for all queues.
_LOOK_SECONDS = 0.5
# DBOS's own poll takes a transaction for each queue, and is only a safety net.
_POLL_SECONDS = 30
_PAUSE_AFTER_ERROR = 30
_PAUSE_AFTER_OUTAGE = 1
_MAX_PAUSE = 60
_HISTORY_BATCH = 500

log = structlog.get_logger()


def pause_after(failures: float, error: Exception) -> float:
    asked = error.wait if isinstance(error, Unavailable) else 0
    return max(min(2.0 ** min(failures, 10) / 2, _MAX_PAUSE), asked)


class Queues:
    """One to a process."""

    def __init__(self, database: Database, process: str, tasks: Mapping[Queue, Task]) -> None:
        self._database, self._process, self._tasks = database, process, tasks
        self._changed = threading.Condition()
        self._is_open, self._running = False, 0
        self._client = DBOSClient(
            system_database_engine=database.engine, serializer=DBOSPortableJSONSerializer(), lazy=True
        )

    def start(self) -> None:
        with self._database.writing() as connection:
            leases.release_all(connection, self._process)
        DBOS(config=self._config())

        @DBOS.step(name="run")
        def step(queue: Queue, task_id: str) -> None:
            self._run(queue, task_id)

        @DBOS.workflow(name="task")
        def task(queue: Queue, task_id: str) -> None:
            step(queue, task_id)

        DBOS.launch()
        for name, concurrency in _CONCURRENCY.items():
            DBOS.register_queue(name, worker_concurrency=concurrency, polling_interval_sec=_POLL_SECONDS)
        with self._changed:
            self._is_open = True
            self._changed.notify_all()
        threading.Thread(target=self._wake_those_with_work, daemon=True).start()

    def _wake_those_with_work(self) -> None:
        while self._is_open:
            # The tasks and the stage workers report an outage.
            with suppress(DBAPIError), self._database.reading() as connection:
                for each in tasks.unfinished(connection):
                    if not each.are_running:
                        DBOS.wake_queue(each.queue)
            time.sleep(_LOOK_SECONDS)

    def _config(self) -> DBOSConfig:
        config: DBOSConfig = {
            "name": "flowkeeper",
            "application_version": _VERSION,
            "executor_id": self._process,
            "serializer": DBOSPortableJSONSerializer(),
            "max_executor_threads": 2 * sum(_CONCURRENCY.values()),
            "log_level": "WARNING",
        }
        if self._database.is_shared:
            return config | {"system_database_engine": self._database.engine, "use_listen_notify": False}
        # On SQLite it begins transactions in a way of its own.
        return config | {"system_database_url": self._database.url}

    def close(self, seconds: float) -> None:
        """Waits for the tasks under way. Later ones are left to whoever takes over from this process."""
        with self._changed:
            self._is_open = False
            self._changed.wait_for(lambda: not self._running, seconds)

    def put(
        self, connection: Connection, queue: Queue, task_id: str, delay: float = 0, once: str | None = None
    ) -> None:
        """Call `wake` after the commit. Of puts with the same `once`, only the first counts."""
        options: EnqueueOptions = {"queue_name": queue, "workflow_name": "task", "app_version": _VERSION}
        if once:
            options["workflow_id"] = once
        if delay > 0:
            options["delay_seconds"] = delay
        self._client.enqueue_in_transaction(connection, options, queue, task_id)

    def wake(self, *queues: Queue) -> None:
        for queue in queues:
            DBOS.wake_queue(queue)

    def take_over(self, process: str) -> None:
        """Queues again the tasks that a dead process had begun."""
        with self._database.writing() as connection:
            leases.release_all(connection, process)
        self.repeat_begun(process)

    def repeat_begun(self, process: str) -> None:
        DBOS.recover_workflows([process])

    def forget(self, before: datetime) -> None:
        """Deletes the history of finished tasks."""
        while finished := self._client.list_workflows(
            completed_before=before.isoformat(), limit=_HISTORY_BATCH, load_input=False, load_output=False
        ):
            self._client.delete_workflows([each.workflow_id for each in finished])

    def _run(self, queue: Queue, task_id: str) -> None:
        with self._changed:
            # Interrupted tasks are taken up during the launch, before any queue can be woken.
            self._changed.wait_for(lambda: self._is_open)
            self._running += 1
        try:
            with logs.about_task(queue, task_id):
                self._run_alone(queue, task_id)
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    def _run_alone(self, queue: Queue, task_id: str) -> None:
        """One thread at a time works on an id. A second request makes that thread go round again."""
        lease = Lease(f"{queue} {task_id}", self._process, uuid.uuid4().hex)
        is_asked: bool

        def go_round(delay: float | None, connection: Connection) -> bool:
            """A request may be more urgent than what asked for the delay, as a gate is than progress."""
            nonlocal is_asked
            # An earlier try may have cleared the request, and its answer been lost.
            is_asked |= leases.renew_if_asked(connection, lease)
            if not is_asked:
                if delay is not None:
                    self.put(connection, queue, task_id, delay)
                leases.release(connection, lease)
            return is_asked

        is_ours = self._insist(partial(leases.take, lease=lease))
        while is_ours:
            is_asked = False
            try:
                delay = self._tasks[queue](task_id)
            except OperationalError as error:
                log.warning("the database is not answering", error=str(error.orig))
                delay = _PAUSE_AFTER_OUTAGE
            except Unavailable as error:
                log.warning("waiting for GitHub", error=str(error))
                delay = pause_after(2, error)
            except Exception:
                log.exception("task failed", queue=queue, task=task_id)
                delay = _PAUSE_AFTER_ERROR
            is_ours = self._insist(partial(go_round, delay))

    def _insist(self, write: Callable[[Connection], bool]) -> bool:
        """Nobody takes a lease from a live process, so an outage must be waited out."""

        def attempt() -> bool:
            with self._database.writing() as connection:
                return write(connection)

        return insist(attempt, DBAPIError)
