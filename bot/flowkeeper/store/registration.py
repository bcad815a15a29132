"""The App that processes share through the database, with its secrets encrypted by their own key."""

from collections.abc import Callable, Mapping
from typing import Any

from cryptography.fernet import InvalidToken
from pydantic import SecretStr
from sqlalchemy import Connection, insert, select

from flowkeeper.settings import SettingsError
from flowkeeper.store.database import Database
from flowkeeper.store.encryption import seal, unseal
from flowkeeper.store.tables import app

AppRow = Mapping[Any, Any]

_SECRETS = ("private_key", "webhook_secret", "client_secret")
MISSING_KEY = (
    "FLOWKEEPER_ENCRYPTION_KEY is not set. It encrypts the App's secrets in the database and its backups."
    " Give every process the same one. If there is none yet, make it with `openssl rand -hex 32`."
)
WRONG_KEY = (
    "FLOWKEEPER_ENCRYPTION_KEY is not the one that encrypted the App's secrets in the database."
    " Give every process the same one. If it is lost, empty the table `app`, and start `flowkeeper serve`"
    " with the data folder in which the App was registered."
)


def get(connection: Connection, key: SecretStr | None) -> AppRow | None:
    """Decrypted. Raises SettingsError, even with no App, so that none is registered that can't be stored."""
    secret, row = _required(key), _row(connection)
    try:
        return row if row is None or _is_clear(row) else _with_secrets(row, unseal, secret)
    except InvalidToken:
        raise SettingsError(WRONG_KEY) from None


def save(database: Database, key: SecretStr | None, row: AppRow) -> None:
    with database.writing() as connection:
        # This also keeps a process with the wrong key from locking the others out.
        if get(connection, key) != row:
            _replace(connection, encrypted(row, key))


def encrypt_stored(database: Database, key: SecretStr | None) -> None:
    """The last release stored it in clear."""
    with database.writing() as connection:
        if (row := _row(connection)) and _is_clear(row):
            _replace(connection, encrypted(row, key))


def encrypted(row: AppRow, key: SecretStr | None) -> AppRow:
    return _with_secrets(row, seal, _required(key)) if _is_clear(row) else row


def _row(connection: Connection) -> AppRow | None:
    row = connection.execute(select(app)).mappings().first()
    return dict(row) if row else None


def _replace(connection: Connection, row: AppRow) -> None:
    # A row that is merely deleted stays in the table's file.
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("TRUNCATE app")
    else:
        connection.exec_driver_sql("PRAGMA secure_delete=ON")
        connection.execute(app.delete())
    connection.execute(insert(app).values(dict(row)))


def _is_clear(row: AppRow) -> bool:
    return "PRIVATE KEY" in row["private_key"]


def _with_secrets(row: AppRow, convert: Callable[[str, str], str], secret: str) -> AppRow:
    return {**row, **{name: convert(secret, row[name]) for name in _SECRETS if row[name]}}


def _required(key: SecretStr | None) -> str:
    if key is None:
        raise SettingsError(MISSING_KEY)
    return key.get_secret_value()
