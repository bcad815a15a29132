"""`flowkeeper serve`, `flowkeeper setup` and `flowkeeper worker`."""

import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

import typer

from flowkeeper.cli.exits import lock_or_refuse, refuse, refuse_data_folder

if TYPE_CHECKING:
    from flowkeeper.settings import Settings

M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES = -3, 512 * 1024


def serve() -> None:
    """Run the GitHub App. With no App yet, print a link that sets one up."""
    import uvicorn

    from flowkeeper.console.deferred import DeferredConsole
    from flowkeeper.server.app import Service
    from flowkeeper.server.setup.link import current_key, links
    from flowkeeper.server.setup.progress import log_what_is_left
    from flowkeeper.store.database import Database

    with _starting() as settings:
        if settings.database_file and not settings.workers:
            refuse("With FLOWKEEPER_WORKERS at 0, nothing would run stages: on SQLite there is one process.")
        claim_sqlite(settings)
        listener = _listen(settings.host, settings.port)
        lacks = _warn_of_lacks(settings)
        service = Service(settings, Database(settings.database), DeferredConsole, lacks)

    if app := service.setup.app:
        typer.echo(
            f"Listening on {settings.host}:{settings.port} for webhooks to {app.settings.base_url}/webhook\n"
            f"The console is at {app.settings.base_url}/"
        )
        if not settings.app_id:
            threading.Thread(target=log_what_is_left, args=[app], daemon=True).start()
    if key := current_key(settings):
        purpose = "The setup page is at" if app else "There is no GitHub App yet. This link registers one"
        typer.echo(f"{purpose}:\n\n  {links(settings, key)}\n")
    else:
        typer.echo("To install the App or change its address, run `flowkeeper setup`.")
    config = uvicorn.Config(
        service,
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    # In the main thread it would take the signals, and stop answering while the stages drain.
    answering = threading.Thread(target=server.run, args=[[listener]], daemon=True)

    def stop(drain: bool) -> None:
        service.stop(drain=drain)
        server.should_exit = True
        answering.join()

    stop_on_signal(stop, answering.start)


def setup() -> None:
    """Print a link to the setup page, which registers and installs the App, and changes its address."""
    from flowkeeper.server.setup.link import current_key, keep_key, links

    with _starting() as settings:
        key = current_key(settings)
        # Until there is an App, the link has no end.
        if not key or key.expires_at:
            key = keep_key(settings, expiring=True)
        typer.echo(
            f"Open this while `flowkeeper serve` runs from {settings.data_dir}:\n\n  {links(settings, key)}"
        )


def worker() -> None:
    """Share the work of the App's other processes, through PostgreSQL."""
    from flowkeeper.server.health import Health
    from flowkeeper.server.identity import find_app, wait_for_app
    from flowkeeper.server.wiring import Bot
    from flowkeeper.store.database import Database

    with _starting() as settings:
        if settings.database_file:
            refuse(
                "A worker needs the PostgreSQL database of `flowkeeper serve`, in FLOWKEEPER_DATABASE_URL."
                " On SQLite, `serve` does all the work: raise FLOWKEEPER_WORKERS."
            )
        _warn_of_lacks(settings)
        database = Database(settings.database)
        health = Health(settings, database)
        if settings.worker_port:
            health.answer_on(_listen(settings.host, settings.worker_port, "WORKER_PORT"))
        if not (found := find_app(settings, database)):
            typer.echo("There is no GitHub App yet. Waiting for `flowkeeper serve` to register one.")
        settings, credentials = found or wait_for_app(settings, database)
        bot = Bot(settings, credentials, database)
        bot.start()
        health.settings, health.phase = settings, "working"

    def stop(drain: bool) -> None:
        health.phase = "stopping"
        bot.stop(drain=drain)

    stop_on_signal(stop, lambda: typer.echo(f"Working on {database.name}, {settings.workers} at a time"))


def claim_sqlite(settings: "Settings") -> None:
    if file := settings.database_file:
        lock_or_refuse(
            file.resolve().with_name("serve.lock"),
            f"Another Flowkeeper is serving from {file.parent}. Stop it first: only one can use SQLite.",
        )


@contextmanager
def _starting() -> Iterator["Settings"]:
    from flowkeeper.sandbox import cgroups
    from flowkeeper.settings import SettingsError, load_settings
    from flowkeeper.store.database import UnusableDatabase
    from flowkeeper.telemetry import logs

    cgroups.delegated()
    _return_large_blocks()
    # The database holds private repositories' code.
    os.umask(0o077)
    # A container's first process would otherwise ignore it while it waits for an App.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    try:
        settings = load_settings()
        logs.configure(settings)
        settings.data_dir.mkdir(parents=True, exist_ok=True)
        yield settings
    except (SettingsError, UnusableDatabase) as error:
        refuse(error)
    except OSError as error:
        refuse_data_folder(error)


def _return_large_blocks() -> None:
    """Left to itself, glibc would keep the room of each thread's largest report or log for good."""
    import ctypes
    import platform

    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES)


def _warn_of_lacks(settings: "Settings") -> list[str]:
    import structlog

    from flowkeeper.executors.models import why_unusable
    from flowkeeper.sandbox.probe import probe

    lacks = []
    if settings.workers and not (sandbox := probe(settings)).works:
        lacks.append(f"No stage can run on this machine. {sandbox.cause}\n{sandbox.remedy}")
    if reason := why_unusable(settings):
        lacks.append(f"No run can start yet. {reason}")
    for lack in lacks:
        structlog.get_logger().warning(lack)
    return lacks


def _listen(host: str, port: int, setting: str = "PORT") -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        remedy = f"Set FLOWKEEPER_HOST or FLOWKEEPER_{setting}."
        refuse(f"Can't listen on {host}:{port}: {error.strerror}. {remedy}")


def stop_on_signal(stop: Callable[[bool], None], when_listening: Callable[[], object]) -> NoReturn:
    """SIGTERM lets running stages finish, SIGINT doesn't, and a second signal ends the process at once."""
    received: list[int] = []
    signalled = threading.Event()

    def note(number: int, _frame: object) -> None:
        if received:
            os._exit(0)
        received.append(number)
        signalled.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, note)
    when_listening()
    signalled.wait()
    try:
        if drain := received[0] == signal.SIGTERM:
            typer.echo("Stopping once the running stages finish. Another signal stops at once.")
        stop(drain)
    finally:
        # A normal exit would wait for every task's thread.
        os._exit(0)
