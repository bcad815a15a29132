"""`flowkeeper serve`."""

import os
import signal
import socket
import sys

import typer

from flowkeeper.cli.exits import lock_or_refuse, refuse


def serve() -> None:
    """Run the GitHub App. With no App yet, print a link that sets one up."""
    import structlog
    import uvicorn

    from flowkeeper.executors.models import why_unusable
    from flowkeeper.sandbox.probe import probe
    from flowkeeper.service.app import Service
    from flowkeeper.settings import SettingsError, load_settings
    from flowkeeper.store.database import UnusableDatabase

    # The default traceback shows local variables, and with them keys.
    formatter = structlog.dev.ConsoleRenderer(
        colors=sys.stdout.isatty(), exception_formatter=structlog.dev.plain_traceback
    )
    structlog.configure(
        [structlog.processors.add_log_level, structlog.processors.TimeStamper("iso"), formatter]
    )
    # The database holds private repositories' code.
    os.umask(0o077)
    try:
        settings = load_settings()
        lock_or_refuse(
            settings.data_dir / "serve.lock", f"Another Flowkeeper is serving from {settings.data_dir}."
        )
        listener = _listen(settings.host, settings.port)
        sandbox = probe(settings)
        service = Service(settings)
    except (SettingsError, UnusableDatabase) as error:
        refuse(error)

    if not sandbox.works:
        typer.echo(f"No stage can run on this machine. {sandbox.cause}\n{sandbox.remedy}", err=True)
    if reason := why_unusable(settings):
        typer.echo(f"No run can start yet. {reason}", err=True)
    if service.setup:
        typer.echo(
            f"There is no GitHub App yet. This one-time link registers one:\n\n  {service.setup.link}\n"
        )
    else:
        typer.echo(
            f"Listening on {settings.host}:{settings.port} for webhooks to {settings.base_url}/webhook"
        )

    # Uvicorn raises the signal again once it has stopped. Running stages are not waited for: the next start
    # takes them up.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: os._exit(0))
    config = uvicorn.Config(service.app, log_level="warning", access_log=False, timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        refuse(f"Can't listen on {host}:{port}: {error.strerror}. Set FLOWKEEPER_HOST or FLOWKEEPER_PORT.")
