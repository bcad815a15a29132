"""Brings GitHub up to date with a stored run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from flowkeeper.engine.run import Run
from flowkeeper.github.client import NoAccess
from flowkeeper.github.repo import Repo
from flowkeeper.handlers.repository_changes import RepositoryChanges
from flowkeeper.handlers.setup_offers import is_to_offer, offer_setup
from flowkeeper.publish.publisher import Publisher
from flowkeeper.publish.view import Links, View
from flowkeeper.remotes.github import GitHubRemote
from flowkeeper.runs.apply import Runs
from flowkeeper.settings import Settings
from flowkeeper.store import runs
from flowkeeper.store.writes import Writes
from flowkeeper.telemetry import logs


@dataclass(frozen=True)
class Publishing:
    settings: Settings
    runs: Runs
    repository_changes: RepositoryChanges
    repo_of: Callable[[Run], Repo]
    remote_of: Callable[[Repo], GitHubRemote]
    secrets: Sequence[str]

    def view(self, run: Run) -> View:
        with self.runs.database.reading() as connection:
            key = runs.link_key(connection, run.id)
        base = self.settings.base_url
        return View(run, Links(f"{base}/artifacts/{run.id}/{key}", f"{base}/runs/{run.id}"), self.secrets)

    def publish(self, run_id: str) -> None:
        stored = self.runs.get(run_id)
        if stored is None or stored.published_version == stored.version:
            return
        logs.about_run(stored.run)
        writes, view = Writes(self.runs.database, run_id), self.view(stored.run)
        try:
            if not stored.run.access_loss:
                Publisher(self.repo_of(stored.run), writes, view, partial(self.runs.apply, run_id)).publish()
                if is_to_offer(stored.run):
                    remote = self.remote_of(self.repo_of(stored.run))
                    offer_setup(self.runs.database, remote, stored.run, self.secrets)
        except NoAccess:
            self.repository_changes.apply_change(run_id)
            raise
        with self.runs.database.writing() as connection:
            runs.mark_published(connection, run_id, stored.version)
