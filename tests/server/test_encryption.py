"""The App that processes share through PostgreSQL."""

from dataclasses import asdict

import pytest

from flowkeeper.github.credentials import Credentials, store_credentials
from flowkeeper.playground.github import Playground
from flowkeeper.server.identity import find_app
from flowkeeper.settings import Settings, SettingsError
from flowkeeper.store.database import Database
from flowkeeper.store.tables import app as app_table
from tests.support import databases
from tests.support.conversation import running_bench

KEY, OTHER_KEY, URL = "a1" * 32, "b2" * 32, "https://bot.example.com"
GIVEN = ["APP_ID", "PRIVATE_KEY", "WEBHOOK_SECRET", "CLIENT_ID", "CLIENT_SECRET"]


def credentials_of(app):
    return Credentials(app.id, app.pem, app.webhook_secret, app.client_id, app.client_secret)


def in_clear(app, stored):
    secrets = app.pem.splitlines()[2], app.webhook_secret, app.client_secret
    return [secret for secret in secrets if secret.encode() in stored]


def files_of_table(database):
    """As they lie on the server's disk, with any rows that were deleted."""
    with database.reading() as connection:
        connection.exec_driver_sql("CHECKPOINT")
        files = connection.exec_driver_sql(
            "SELECT pg_read_binary_file(pg_relation_filepath(file)) FROM pg_class,"
            " unnest(ARRAY[oid, reltoastrelid]) AS file WHERE relname = 'app'"
        )
        return b"".join(files.scalars())


def test_an_app_registered_on_one_machine_reaches_those_with_the_same_key(tmp_path):
    app = Playground(tmp_path / "github").register_app("http://127.0.0.1/webhook", {"metadata": "read"}, [])
    here = Settings(data_dir=tmp_path / "here", public_url=URL, encryption_key=KEY)
    there = Settings(data_dir=tmp_path / "there", encryption_key=KEY)
    with databases.fresh(tmp_path, "postgresql") as url:
        shared = Database(url)
        assert find_app(there, shared) is None
        with pytest.raises(SettingsError, match="is not set"):
            find_app(Settings(data_dir=there.data_dir), shared)
        store_credentials(here, credentials_of(app), URL)

        find_app(here, shared)
        with pytest.raises(SettingsError, match="is not the one"):
            find_app(Settings(data_dir=here.data_dir, encryption_key=OTHER_KEY), shared)

        settings, found = find_app(there, shared)
        assert (found, settings.base_url) == (credentials_of(app), URL)
        assert in_clear(app, files_of_table(shared)) == []


def test_what_the_release_stored_in_clear_is_encrypted_in_backups_and_at_the_first_start(tmp_path):
    with running_bench(tmp_path, database="postgresql") as bench:
        service, app = bench.service, bench.service.app

        def flowkeeper(*arguments, key=""):
            service.log.write_text("")
            return service.launch(*arguments, FLOWKEEPER_ENCRYPTION_KEY=key).wait(
                120
            ), service.log.read_text()

        service.kill()
        service.environment |= {f"FLOWKEEPER_{name}": "" for name in GIVEN}
        with bench.database.writing() as connection:
            connection.execute(
                app_table.insert().values(**asdict(credentials_of(app)), public_url=service.url)
            )
        assert len(in_clear(app, files_of_table(bench.database))) == 3
        for command in (["serve"], ["db", "backup", "backup.db"]):
            status, said = flowkeeper(*command)
            assert status == 2 and "FLOWKEEPER_ENCRYPTION_KEY is not set" in said
        assert "32 characters" in flowkeeper("serve", key="secret")[1]

        assert flowkeeper("db", "backup", "backup.db", key=KEY)[0] == 0
        service.environment["FLOWKEEPER_ENCRYPTION_KEY"] = KEY
        service.start()

        assert in_clear(app, (tmp_path / "backup.db").read_bytes() + files_of_table(bench.database)) == []
        assert str(app.id) in str(bench.query("TABLE app"))
        bench.repo().start()
        for command in ("worker", "doctor"):
            status, said = flowkeeper(command, key=OTHER_KEY)
            assert status and "is not the one that encrypted" in " ".join(said.split())
