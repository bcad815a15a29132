"""Calls the code that plays a runner or a CI service, each call in a thread of its own."""

import threading
from collections.abc import Callable
from typing import TypeVar

Subject = TypeVar("Subject")


class Callbacks:
    def __init__(self) -> None:
        self._threads: list[threading.Thread] = []

    @property
    def pending(self) -> int:
        return sum(thread.is_alive() for thread in self._threads)

    def start(self, callback: Callable[[Subject], object] | None, subject: Subject) -> None:
        if callback:
            thread = threading.Thread(target=callback, args=(subject,), name="playground-ci", daemon=True)
            thread.start()
            self._threads.append(thread)

    def wait(self, timeout: float = 60) -> None:
        for thread in self._threads:
            thread.join(timeout)
            if thread.is_alive():
                raise TimeoutError(f"{self.pending} callbacks are still running after {timeout} s.")
