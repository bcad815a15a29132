"""Durable queues, on DBOS. Every task is short, holds only ids, and is safe to repeat."""

import threading
from collections.abc import Callable, Mapping
from typing import Literal

import structlog
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from sqlalchemy import Connection

from flowkeeper.store.database import Database

# Stages have a queue of their own, so a cancel never waits behind the stage that it stops.
Queue = Literal["deliveries", "stages", "chores", "publishing", "timers", "actions", "periodic"]
# Takes the task's id. Returns the seconds after which to run it again, if it could not finish.
Task = Callable[[str], float | None]

# DBOS runs only work of its own version, and the default changes with the code.
_VERSION = "1"
_CONCURRENCY: dict[Queue, int] = {
    "deliveries": 8, "chores": 8, "publishing": 8, "timers": 2, "actions": 4, "periodic": 4,
}  # fmt: skip
_POLL_SECONDS = 0.5
_PAUSE_AFTER_ERROR = 30

log = structlog.get_logger()


class Queues:
    """One to a process."""

    def __init__(self, database: Database, workers: int, tasks: Mapping[Queue, Task]) -> None:
        self._database, self._tasks = database, tasks
        self._concurrency: dict[Queue, int] = {**_CONCURRENCY, "stages": workers}
        self._lock = threading.Lock()
        # The ids being worked on, each with whether it was asked for again meanwhile.
        self._running: dict[tuple[Queue, str], bool] = {}
        self._client = DBOSClient(
            system_database_engine=database.engine, serializer=DBOSPortableJSONSerializer(), lazy=True
        )

    def start(self) -> None:
        DBOS(
            config={
                "name": "flowkeeper",
                "system_database_url": self._database.url,
                "application_version": _VERSION,
                "serializer": DBOSPortableJSONSerializer(),
                "max_executor_threads": 2 * sum(self._concurrency.values()),
                "log_level": "WARNING",
            }
        )
        launched = threading.Event()

        @DBOS.step(name="run")
        def step(queue: Queue, task_id: str) -> None:
            # Interrupted tasks are taken up during the launch, before any queue can be woken.
            launched.wait()
            self._run(queue, task_id)

        @DBOS.workflow(name="task")
        def task(queue: Queue, task_id: str) -> None:
            step(queue, task_id)

        DBOS.launch()
        for name, concurrency in self._concurrency.items():
            DBOS.register_queue(name, worker_concurrency=concurrency, polling_interval_sec=_POLL_SECONDS)
        launched.set()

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

    def _run(self, queue: Queue, task_id: str) -> None:
        """One thread at a time works on an id. A second request makes that thread go round again."""
        key = queue, task_id
        with self._lock:
            self._running[key] = is_taken = key in self._running
        while not is_taken:
            try:
                delay = self._tasks[queue](task_id)
            except Exception:
                log.exception("task failed", queue=queue, task=task_id)
                delay = _PAUSE_AFTER_ERROR
            if delay is not None:
                with self._database.writing() as connection:
                    self.put(connection, queue, task_id, delay)
            with self._lock:
                if not self._running.pop(key) or delay is not None:
                    return
                self._running[key] = False
