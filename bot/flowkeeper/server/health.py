"""What `serve` and `worker` both answer: `/healthz`, `/readyz` and `/metrics`."""

import socket
import threading
import time
from collections import Counter
from typing import Literal

import uvicorn
from sqlalchemy.exc import DBAPIError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from flowkeeper.github.app import KEY_REFUSED, TOKEN_REFUSED
from flowkeeper.sandbox.probe import probe
from flowkeeper.scheduler.queues import Queue, Queues
from flowkeeper.server.metrics import metrics
from flowkeeper.settings import Settings
from flowkeeper.store import failing_tasks
from flowkeeper.store.database import Database
from flowkeeper.store.disk import Disk

# Anyone can ask, and a probe starts processes.
SANDBOX_TRUSTED_SECONDS = 60


class Health:
    def __init__(self, settings: Settings, database: Database) -> None:
        self.settings, self._queues = settings, Queues(database)
        self.phase: Literal["no-app", "working", "stopping"] = "no-app"
        self._probing = threading.Lock()
        self._sandbox_works, self._trusted_until = False, 0.0
        self.routes = [
            Route("/healthz", self._alive),
            Route("/readyz", self._ready),
            Route("/metrics", self._metrics),
        ]

    def answer_on(self, listener: socket.socket) -> None:
        """For a process that has no web app of its own."""
        server = uvicorn.Server(
            uvicorn.Config(Starlette(routes=self.routes), log_config=None, access_log=False)
        )
        threading.Thread(target=server.run, args=[[listener]], daemon=True).start()

    async def _alive(self, _request: Request) -> Response:
        return PlainTextResponse("ok")

    def _ready(self, _request: Request) -> Response:
        """The internet may read this, so other causes than these are left to `flowkeeper doctor`."""
        if self.phase != "working":
            return PlainTextResponse("Stopping." if self.phase == "stopping" else "No App is set up.", 503)
        try:
            stalled = [queue for queue, backlog in self._queues.backlogs().items() if backlog.is_stalled]
            # Stages wait for a worker, which this process need not be.
            faults = [f"Nothing takes from the queue {queue}." for queue in stalled if queue != Queue.STAGES]
            with self._queues.database.reading() as connection:
                failing = failing_tasks.lasting(connection)
        except DBAPIError:
            faults, failing = ["The database does not answer."], []
        if self.settings.workers and not self._sandbox_starts():
            faults.append("The sandbox does not start.")
        # These leave the status alone: a load balancer that dropped every process would lose webhooks.
        warnings = [
            f"Tasks that keep failing in the queue {queue}: {count}."
            for queue, count in Counter(task.queue for task in failing).items()
        ]
        warnings += [
            cause
            for cause in (KEY_REFUSED, TOKEN_REFUSED)
            if any(task.cause.endswith(cause) for task in failing)
        ]
        if Disk(self.settings.data_dir).is_full():
            warnings.append("The disk is full, so jobs and commands wait for room.")
        return PlainTextResponse("\n".join(faults + warnings) or "ok", 503 if faults else 200)

    def _metrics(self, request: Request) -> Response:
        return metrics(request, self.settings, self._queues)

    def _sandbox_starts(self) -> bool:
        with self._probing:
            if time.monotonic() >= self._trusted_until:
                self._sandbox_works = probe(self.settings).works
                self._trusted_until = time.monotonic() + SANDBOX_TRUSTED_SECONDS
            return self._sandbox_works
