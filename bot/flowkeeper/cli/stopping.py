"""How a long-running process ends."""

import os
import signal
import threading
from collections.abc import Callable
from typing import NoReturn, Protocol

import typer


class Stop(Protocol):
    def __call__(self, *, drain: bool) -> None: ...


def stop_on_signal(stop: Stop, when_listening: Callable[[], object]) -> NoReturn:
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
        stop(drain=drain)
    finally:
        # A normal exit would wait for every task's thread.
        os._exit(0)
