"""One stream of logs for our code and our libraries', with no secrets and none of a run's text."""

import logging
import re
import sys
import threading
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import structlog
from pydantic import SecretStr
from structlog.contextvars import bind_contextvars, clear_contextvars, get_contextvars
from structlog.typing import EventDict, Processor

from flowkeeper.engine.run import Run
from flowkeeper.settings import Settings
from flowkeeper.text.secrets import REDACTED, redact

MAX_MESSAGE = 500
# For these addresses, knowing one is the permission.
_KEY_IN_ADDRESS = re.compile(r"(/setup/|/artifacts/\w+/|/app-manifests/)[\w-]{16,}")
_secrets: set[str] = set()


def configure(settings: Settings) -> None:
    """JSON lines on standard error, or readable ones where that is a terminal."""
    keep_out(value.get_secret_value() for _, value in settings if isinstance(value, SecretStr))
    renderer: Processor = (
        structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    )
    handler = logging.StreamHandler()
    handler.formatter = structlog.stdlib.ProcessorFormatter(
        foreign_pre_chain=[structlog.stdlib.add_logger_name],
        processors=[
            structlog.stdlib.ProcessorFormatter.remove_processors_meta,
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso"),
            _describe_exception,
            _hide_secrets,
            renderer,
        ],
    )
    # Below warnings, libraries log addresses and bodies.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("flowkeeper").setLevel(settings.log_level.upper())
    # DBOS writes to the terminal by itself unless it finds a handler.
    logging.getLogger("dbos").addHandler(logging.NullHandler())
    logging.captureWarnings(True)
    structlog.configure(
        [structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=lambda *_: logging.getLogger("flowkeeper"),
        wrapper_class=structlog.stdlib.BoundLogger,
    )
    log = structlog.get_logger()
    sys.excepthook = lambda _kind, error, _trace: log.critical("the process failed", exc_info=error)
    threading.excepthook = lambda failed: log.error("a thread failed", exc_info=failed.exc_value)


def keep_out(secrets: Iterable[str]) -> None:
    _secrets.update(secrets)


@contextmanager
def about_task(queue: str, task: str) -> Iterator[None]:
    """What is bound inside lasts to the end, and so also describes the task's failure."""
    bind_contextvars(queue=queue, task=task)
    try:
        yield
    finally:
        clear_contextvars()


def about_delivery(guid: str) -> None:
    bind_contextvars(delivery=guid, run=None, stage=None)


def about_run(run: Run, **more: str) -> None:
    # Outside a task, nothing would ever unbind it.
    if "queue" not in get_contextvars():
        return
    bind_contextvars(run=run.id, stage=run.current, **more)
    if run.spec.flow.disclosure != "public":
        bind_contextvars(confidential=True)


def _describe_exception(_logger: object, _level: str, event: EventDict) -> EventDict:
    """Any error may quote what it choked on, so a confidential run's have only a kind and a place."""
    is_quiet = bool(event.get("confidential"))
    if is_quiet:
        event.pop("error", None)
    given = event.pop("exc_info", None)
    error = sys.exception() if given is True else given[1] if isinstance(given, tuple) else given
    if isinstance(error, BaseException):
        event["exception"] = "\n".join(_trace(each, is_quiet) for each in reversed(_with_causes(error)))
    return event


def _with_causes(error: BaseException) -> list[BaseException]:
    found = [error]
    for each in found:
        cause = each.__cause__ if each.__suppress_context__ else each.__context__
        members = each.exceptions if isinstance(each, BaseExceptionGroup) else ()
        found += [other for other in (cause, *members) if other is not None and other not in found]
    return found


def _trace(error: BaseException, is_quiet: bool) -> str:
    frames = "".join(traceback.format_tb(error.__traceback__))
    message = "" if is_quiet else f": {_summary(str(error))}"
    return f"Traceback (most recent call last):\n{frames}{type(error).__qualname__}{message}"


def _summary(message: str) -> str:
    """After their first line, SQLAlchemy and pydantic quote the data."""
    return _clean(message).strip().partition("\n")[0][:MAX_MESSAGE]


def _hide_secrets(_logger: object, _level: str, event: EventDict) -> EventDict:
    if "logger" in event:
        # A library may put a whole error into its message.
        event["event"] = _summary(str(event["event"]))
    given = {key: value for key, value in event.items() if value is not None}
    return {
        key: value if isinstance(value, int | float) else _clean(str(value)) for key, value in given.items()
    }


def _clean(text: str) -> str:
    return _KEY_IN_ADDRESS.sub(rf"\1{REDACTED}", redact(text, tuple(_secrets)))
