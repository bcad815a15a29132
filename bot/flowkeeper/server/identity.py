"""Who a process is: its own name among others, and the App that they all act as."""

import fcntl
import itertools
import os
import secrets
import socket
import time
from contextlib import suppress
from dataclasses import asdict, fields

from flowkeeper.github.credentials import Credentials, load_credentials, with_given_client
from flowkeeper.settings import Settings
from flowkeeper.store import registration
from flowkeeper.store.database import Database

POLL_SECONDS = 1


def process_name(settings: Settings, database: Database) -> str:
    """Ours until the process ends. A restart gets the same one, and so takes up its work without delay."""
    if not database.is_shared:
        return "local"
    folder = settings.data_dir / "processes"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for slot in itertools.count():
        descriptor = os.open(folder / str(slot), os.O_CREAT | os.O_RDWR, 0o600)
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        os.close(descriptor)
    if not (token := os.read(descriptor, 100)):
        os.write(descriptor, token := secrets.token_hex(4).encode())
    # A disk may have been cloned to another machine.
    return f"{socket.gethostname()}-{token.decode()}"


def find_app(settings: Settings, database: Database) -> tuple[Settings, Credentials] | None:
    """What the setup page stored on one machine reaches the others through the database."""
    credentials, key = load_credentials(settings), settings.encryption_key
    registration.encrypt_stored(database, key)
    if settings.app_id or not database.is_shared:
        return (settings, credentials) if credentials else None
    if credentials:
        registration.save(database, key, asdict(credentials) | {"public_url": settings.base_url})
    return shared_app(settings, database)


def shared_app(settings: Settings, database: Database) -> tuple[Settings, Credentials] | None:
    with database.explaining(), database.reading() as connection:
        row = registration.get(connection, settings.encryption_key)
    if row is None:
        return None
    shared = settings.model_copy(update={"public_url": settings.public_url or row["public_url"]})
    stored = Credentials(**{each.name: row[each.name] for each in fields(Credentials)})
    return shared, with_given_client(settings, stored)


def wait_for_app(settings: Settings, database: Database) -> tuple[Settings, Credentials]:
    while not (found := find_app(settings, database)):
        time.sleep(POLL_SECONDS)
    return found
