"""Keeps runs in step with their repository: its name, its installation, and its base branch."""

import time
from datetime import UTC, datetime

import structlog
from sqlalchemy import Connection

from flowkeeper.engine.events import AccessChanged, AccessLoss, BaseMoved
from flowkeeper.engine.run import Run
from flowkeeper.engine.spec import Subject
from flowkeeper.github.app import App
from flowkeeper.github.client import NoAccess
from flowkeeper.github.repo import Repo, ignoring
from flowkeeper.intake.changes import Change
from flowkeeper.intake.deliveries import Payload
from flowkeeper.runs.apply import Runs
from flowkeeper.scheduler.queues import Queue, Queues
from flowkeeper.store import repositories, runs

log = structlog.get_logger()


class RepositoryChanges:
    def __init__(self, app: App, all_runs: Runs, queues: Queues) -> None:
        self._app, self._runs, self._queues = app, all_runs, queues

    def note_change(self, change: Change) -> None:
        """While GitHub waits for its answer, so no run is loaded."""
        if change.action == "privatized" and change.repository:
            with self._runs.database.writing() as connection:
                repositories.note_made_private(connection, change.repository.id, time.time())
        with self._runs.database.reading() as connection:
            tasks = _tasks_for(connection, change)
        if tasks:
            with self._runs.database.writing() as connection:
                for key in tasks:
                    self._queues.put(connection, Queue.ACCESS, key)

    def before(self, payload: Payload) -> None:
        """A delivery shows where its repository is, which its run may not have heard. Raises GitHubError."""
        run = self._runs.about(payload.repository.id, payload.number) if payload.number else None
        place = payload.repository.full_name, payload.installation.id
        if run and (run.access_loss or place != (run.spec.subject.repository, run.spec.subject.installation)):
            self._update(run, *place)

    def apply_change(self, key: str) -> None:
        """A task: `RUN`, or `RUN base` after a push to its base branch."""
        run_id, _, moved = key.partition(" ")
        if moved:
            self._runs.apply(run_id, BaseMoved(at=datetime.now(UTC)))
            return
        stored = self._runs.get(run_id)
        assert stored
        subject = stored.run.spec.subject
        self._update(stored.run, subject.repository, subject.installation)

    def _update(self, run: Run, name: str, installation: int) -> None:
        subject = run.spec.subject
        found = self._ask(subject, name, installation)
        if found.access_loss == "removed":
            # After a transfer the old name still leads there. A token then shows that it is the same one.
            with ignoring(403, 404, 422):
                other = self._app.send_as_app("GET", f"/repos/{name}/installation")["id"]
                # The new owner may refuse us tokens, which `_ask` would wait out.
                self._app.mint(other, repository_ids=[subject.repository_id])
                found = self._ask(subject, name, other)
        if found.access_loss == "removed":
            found = found.model_copy(update={"installation": subject.installation})
        now = found.repository, found.installation, found.access_loss
        if now != (subject.repository, subject.installation, run.access_loss):
            log.info("access changed", run=run.id, repository=found.repository, access_loss=found.access_loss)
            self._runs.apply(run.id, found)

    def _ask(self, subject: Subject, name: str, installation: int) -> AccessChanged:
        repo = Repo(self._app, installation, subject.repository_id, name)
        access_loss: AccessLoss | None
        try:
            access_loss = (
                "archived" if any(each.archived for each in repo.grant(fresh=True).repositories) else None
            )
        except NoAccess as error:
            access_loss = error.access_loss
        return AccessChanged(
            at=datetime.now(UTC), repository=repo.name, installation=installation, access_loss=access_loss
        )


def _tasks_for(connection: Connection, change: Change) -> list[str]:
    if change.repository is None:
        return runs.in_installation(connection, change.installation.id)
    if change.ref is None:
        return runs.in_repository(connection, change.repository.id)
    following = runs.following_branch(
        connection, change.repository.id, change.ref.removeprefix("refs/heads/")
    )
    return [f"{run_id} base" for run_id in following]
