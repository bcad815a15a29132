"""Reads a repository's configuration without fetching it, and sets its schedules' timers."""

from datetime import datetime

import structlog

from flowkeeper.definitions.catalog import CONFIG_FILES
from flowkeeper.definitions.config import RepoConfig
from flowkeeper.definitions.config_file import read_config
from flowkeeper.definitions.cron import first_firing
from flowkeeper.definitions.document import read_document
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.github.repo import Repo
from flowkeeper.store.repositories import RepositoryRecord, Timer

log = structlog.get_logger()


def read_remote_config(repo: Repo) -> RepoConfig | None:
    """None when it has a mistake."""
    for path in CONFIG_FILES:
        if (content := repo.file(path)) is not None:
            try:
                return read_config(read_document(path, content))[0]
            except DefinitionError as error:
                log.warning("configuration is broken", repository=repo.name, error=str(error))
                return None
    return RepoConfig()


def with_config(known: RepositoryRecord, config: RepoConfig, now: datetime) -> RepositoryRecord:
    """A schedule keeps its timer unless its times have changed."""
    timers = {}
    for name, schedule in config.schedules.items():
        old, timer = known.config.schedules.get(name), known.timers.get(name) or Timer(due=None)
        is_same = old and (old.cron, old.once, old.timezone) == (
            schedule.cron,
            schedule.once,
            schedule.timezone,
        )
        timers[name] = timer if is_same else timer.model_copy(update={"due": first_firing(schedule, now)})
    return RepositoryRecord(config=config, timers=timers, pauses=known.pauses)
