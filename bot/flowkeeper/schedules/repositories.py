"""Keeps up with the App's repositories and their configuration, and fires the schedules that are due."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from flowkeeper.definitions.cron import next_firing
from flowkeeper.github.app import App
from flowkeeper.github.client import NoAccess, paged
from flowkeeper.github.models import RepositoryInfo, User
from flowkeeper.github.repo import Repo, ignoring
from flowkeeper.intake.changes import Change, Installation
from flowkeeper.remotes.github import GitHubRemote
from flowkeeper.runs.apply import Runs
from flowkeeper.scheduler.queues import Queue, Queues
from flowkeeper.schedules.fire import ScheduledStart
from flowkeeper.schedules.timers import read_remote_config, with_config
from flowkeeper.settings import Settings
from flowkeeper.store import repositories
from flowkeeper.store.repositories import Installed

# Cron's own step.
DUE_SECONDS = 60
# Makes up for webhooks that were lost.
SURVEY_SECONDS = 6 * 3600
SURVEY_PAUSE = 300


@dataclass(frozen=True)
class ScheduleWatcher:
    """Its tasks are `app`, `installation ID` and `repository ID`."""

    settings: Settings
    runs: Runs
    app: App
    secrets: list[str]
    remote_of: Callable[[Repo], GitHubRemote]
    queues: Queues
    serves: Callable[[User | None], bool]

    def note_change(self, change: Change) -> None:
        if not change.may_change_config:
            return
        with self.runs.database.writing() as connection:
            if repository := change.repository:
                repositories.note(connection, repository.id, change.installation.id, repository.full_name)
                self.queues.put(connection, Queue.REPOSITORIES, f"repository {repository.id}")
            else:
                self.queues.put(connection, Queue.REPOSITORIES, f"installation {change.installation.id}")

    def ask_for_survey(self) -> None:
        with self.runs.database.writing() as connection:
            # Every start asks for one, so a service that keeps restarting would pile them up.
            period = int(time.time() // SURVEY_PAUSE)
            self.queues.put(connection, Queue.REPOSITORIES, "app", once=f"survey {period}")

    def ask_for_due(self) -> None:
        with self.runs.database.writing() as connection:
            for repository_id in repositories.due(connection, time.time()):
                self.queues.put(connection, Queue.REPOSITORIES, f"repository {repository_id}")

    def work(self, key: str) -> None:
        kind, _, number = key.partition(" ")
        if kind == "repository":
            self._attend(int(number))
        elif kind == "installation":
            self._list_repositories(int(number))
        else:
            self._survey()

    def _survey(self) -> None:
        found = map(
            Installation.model_validate, paged(partial(self.app.send_as_app, "GET", "/app/installations"))
        )
        listed = [each.id for each in found if self.serves(each.account)]
        with self.runs.database.writing() as connection:
            known = repositories.installations(connection)
            for installation in {*listed, *known.values()}:
                self.queues.put(connection, Queue.REPOSITORIES, f"installation {installation}")
            for repository_id in known:
                self.queues.put(connection, Queue.REPOSITORIES, f"repository {repository_id}")

    def _list_repositories(self, installation: int) -> None:
        listed = []
        # A suspended or deleted installation has none.
        with suppress(NoAccess), ignoring(404):
            path = "/installation/repositories"
            token = self.app.limited_token(installation, path, {"permissions": {"metadata": "read"}})
            pages = paged(partial(self.app.send, "GET", "/installation/repositories", token), "repositories")
            listed = list(map(RepositoryInfo.model_validate, pages))
        with self.runs.database.writing() as connection:
            repositories.keep_only(connection, installation, [each.id for each in listed])
            for each in listed:
                if repositories.note(connection, each.id, installation, each.full_name):
                    self.queues.put(connection, Queue.REPOSITORIES, f"repository {each.id}")

    def _attend(self, repository_id: int) -> None:
        """The configuration is read before every firing, so a lost webhook never fires a removed schedule."""
        with self.runs.database.reading() as connection:
            installed = repositories.get(connection, repository_id)
        if installed is None or (repo := self._reach(repository_id, installed)) is None:
            return
        now, config, database = datetime.now(UTC), read_remote_config(repo), self.runs.database
        with repositories.changing(database, repo.id) as record:
            # With a mistake in the file the schedules stand, so that their next issue reports it.
            fresh = with_config(record, config or record.config, now)
            record.config, record.timers = fresh.config, fresh.timers
        for name, timer in fresh.timers.items():
            if timer.due and timer.due <= now:
                if name not in fresh.pauses:
                    place = (
                        self.settings,
                        self.runs,
                        self.remote_of(repo),
                        installed.installation,
                        self.secrets,
                    )
                    ScheduledStart(*place, fresh.config, name, timer.due).fire_and_record(timer.stalled)
                with repositories.changing(database, repo.id) as record:
                    if name in record.timers:
                        record.timers[name].due = next_firing(fresh.config.schedules[name], now)

    def _reach(self, repository_id: int, installed: Installed) -> Repo | None:
        """A new token says what the repository is called now. One that can't be worked on is forgotten."""
        repo = Repo(self.app, installed.installation, repository_id, installed.name)
        with suppress(NoAccess):
            is_archived = any(each.archived for each in repo.grant(fresh=True).repositories)
            if not is_archived and self.app.serves(repo.name.partition("/")[0]):
                return repo
        with self.runs.database.writing() as connection:
            repositories.forget(connection, repository_id)
        return None
