"""Clean-up takes what is old or past the cap, and nothing that a run can still need."""

import os
import time

import pytest
from sqlalchemy import select, update

from flowkeeper.runner.job import Runner
from flowkeeper.server.cleanup import Cleanup
from flowkeeper.settings import Settings
from flowkeeper.store import blobs, inbox, pruning, runs, tables
from flowkeeper.store.database import Database
from flowkeeper.store.pruning import DAY
from tests.support import databases

ENDINGS_AND_AGES = {
    "waiting": (None, 90),
    "cancelled": ("cancelled", 90),
    "old": ("done", 31),
    "recent": ("done", 2),
    "latest": ("done", 1),
}


@pytest.fixture
def database(database_url):
    stored = databases.queued_runs(Database(database_url))
    for repository, (name, (ending, days)) in enumerate(ENDINGS_AND_AGES.items(), 1):
        run = databases.add_run(stored, name, repository)
        with stored.database.writing() as connection:
            runs.save(connection, run.model_copy(update={"ending": ending, "jobs": {}}))
            aged = update(tables.runs).values(updated_at=time.time() - days * DAY)
            connection.execute(aged.where(tables.runs.c.id == name))
            for kind in ("artifact", "attachment", "bundle", "transcript"):
                blobs.add(connection, name, blobs.Blob(kind, "job", bytes(100)))
    return stored.database


def holders(database, kind):
    with database.reading() as connection:
        return [name for name in ENDINGS_AND_AGES if blobs.read(connection, name, kind)]


def test_old_results_go_and_then_transcripts_past_the_cap(database):
    pruning.prune(database, 30, 1000)
    assert holders(database, "artifact") == list(ENDINGS_AND_AGES)
    assert holders(database, "bundle") == ["waiting", "cancelled", "recent", "latest"]
    assert holders(database, "attachment") == holders(database, "bundle")
    assert holders(database, "transcript") == ["waiting", "recent", "latest"]

    pruning.prune(database, 30, 150)
    assert holders(database, "transcript") == ["waiting", "latest"]


def test_only_old_deliveries_that_were_handled_go(database):
    with database.writing() as connection:
        for guid in ("handled", "waiting"):
            inbox.add(connection, (guid, guid, "{}"))
        connection.execute(update(tables.inbox).values(received_at=time.time() - 8 * DAY))
        inbox.add(connection, ("new", "new", "{}"))
        for key in ("handled", "new"):
            inbox.mark_handled(connection, *inbox.waiting(connection, key, 1))

    pruning.prune(database, 30, 1000)

    with database.reading() as connection:
        assert set(connection.scalars(select(tables.inbox.c.guid))) == {"waiting", "new"}


def test_idle_repositories_go_when_old_or_past_the_cap(database, tmp_path):
    def left_under(megabytes):
        settings = Settings(data_dir=tmp_path, disk_gigabytes=megabytes / 1024)
        Cleanup(settings, database, Runner(settings)).tidy_disk()
        return sorted(each.name.removesuffix(".git") for each in (tmp_path / "repositories").iterdir())

    local = "1234567890123456"
    for name, days in {1: 90, 2: 90, 3: 31, 4: 2, 5: 1, 6: 0, local: 90}.items():
        folder = Settings(data_dir=tmp_path).repository_folder(name)
        folder.mkdir(parents=True)
        (folder / "pack").write_bytes(os.urandom(2**20))
        os.utime(folder, (time.time() - days * DAY,) * 2)

    assert left_under(100) == ["1", local, "2", "4", "5", "6"]
    assert left_under(11) == ["1", local, "2", "5", "6"]
    assert left_under(1) == ["1", local, "2", "6"]


def test_the_disk_is_watched_without_the_database(tmp_path):
    settings = Settings(data_dir=tmp_path)
    settings.repository_folder(1).mkdir(parents=True)

    assert [each.is_needed for each in Cleanup(settings, None, Runner(settings))._repositories()] == [True]
