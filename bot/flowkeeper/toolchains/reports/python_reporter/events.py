"""Tells Flowkeeper when each test starts, and how it ends."""

from __future__ import annotations

import json
import os
import time
import traceback
from pathlib import Path

EVENTS = "FLOWKEEPER_EVENTS"
MAX_FRAMES = 8
MAX_CHARACTERS = 4_000
# unittest counts these as part of the test.
FIXTURE_CALLERS = {"_callSetUp", "_callTearDown", "_callCleanup"}
RUNNER_FOLDERS = {"_pytest", "pluggy", "unittest", "flowkeeper_reporter"}


def is_wanted() -> bool:
    return EVENTS in os.environ and "FLOWKEEPER_WORKSPACE" in os.environ


class Reporter:
    """Holds its own file, clock and encoder, because tests replace those of the standard library."""

    def __init__(self) -> None:
        self._path = os.environ[EVENTS]
        self._file = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        self._write, self._clock, self._encode = os.write, time.monotonic, json.JSONEncoder().encode
        self.workspace = os.environ["FLOWKEEPER_WORKSPACE"] + "/"
        self._skipped = set(json.loads(Path(os.environ["FLOWKEEPER_SKIP"]).read_bytes()))
        self._chosen = tuple(json.loads(os.environ.get("FLOWKEEPER_TESTS", "[]"))) or ""
        self._lists = bool(os.environ.get("FLOWKEEPER_LISTS"))
        self._has_run_one = False
        self._test: dict[str, object] = {}
        self._result = ("passed", "")
        self._started = 0.0

    @property
    def is_running(self) -> bool:
        return bool(self._test)

    @property
    def only_names(self) -> bool:
        """A listing runs tests until one has got past its fixtures, which shows that the setup works."""
        return self._lists and self._has_run_one

    def is_chosen(self, name: str) -> bool:
        return name.startswith(self._chosen)

    def leaves_out(self, file: str, name: str) -> bool:
        """Whether the test hung, or killed the runner, in an earlier attempt."""
        inside = file.startswith(self.workspace)
        return (f"{file[len(self.workspace) :]}::{name}" if inside else name) in self._skipped

    def start(self, file: str, name: str, line: int | None, is_marked: bool = False) -> None:
        """`is_marked`: a marker or a decorator says when it is skipped or expected to fail."""
        self._test = {"file": file, "name": name, "line": line, "may_skip_itself": not is_marked}
        self._result, self._started = ("passed", ""), self._clock()
        # A test may itself run tests, which are not the project's.
        os.environ.pop(EVENTS, None)
        self._send(event="start", **self._test)

    def note(self, outcome: str, message: str) -> None:
        """The first fault stands, whatever a later subtest, a teardown or a retry does."""
        if self._result[0] not in ("failed", "error"):
            self._result = outcome, _shortened(message)

    def end(self) -> None:
        if not self._test:
            return
        outcome, message = self._result
        self._has_run_one |= outcome in ("passed", "failed")
        seconds = self._clock() - self._started
        self._send(event="end", outcome=outcome, message=message, seconds=seconds, **self._test)
        self._test = {}
        os.environ[EVENTS] = self._path

    def cannot_load(self, file: str, name: str, message: str) -> None:
        self._send(event="unloadable", file=file, name=name, message=_shortened(message))

    def describe(self, error: BaseException) -> str:
        """The error, then the project's frames and the one that raised it."""
        stack = traceback.extract_tb(error.__traceback__)
        stack[:] = [frame for frame in stack if RUNNER_FOLDERS.isdisjoint(frame.filename.split("/")[-3:-1])]
        frames = [frame for frame in stack[:-1] if self._is_own(frame.filename)] + stack[-1:]
        lines = traceback.format_exception_only(type(error), error)
        # A syntax error begins with its place, which is the innermost.
        place = [line for line in lines if line.startswith(" ")] if isinstance(error, SyntaxError) else []
        trace = [*traceback.format_list(frames[-MAX_FRAMES:]), *place]
        return "".join([*lines[len(place) :], "\nTraceback (most recent call last):\n", *trace])

    def _is_own(self, path: str) -> bool:
        return not path.startswith(("/", "<")) or (
            path.startswith(self.workspace) and "/site-packages/" not in path
        )

    def _send(self, **event: object) -> None:
        # Half a surrogate pair is not valid JSON.
        fields = {key: _encodable(value) if isinstance(value, str) else value for key, value in event.items()}
        self._write(self._file, f"{self._encode(fields)}\n".encode())


def is_decorated(*things: object) -> bool:
    """By unittest, to be skipped or to fail."""
    marks = "__unittest_skip__", "__unittest_expecting_failure__"
    return any(getattr(thing, mark, False) is True for thing in things for mark in marks)


def is_from_fixture(error: BaseException) -> bool:
    """Only the frames before the project's code count, as a test may call another's setUp."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_name == "_callTestMethod":
            return False
        if frame.f_code.co_name in FIXTURE_CALLERS:
            return True
    return False


def _encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _shortened(text: str) -> str:
    half = MAX_CHARACTERS // 2
    return text if len(text) <= MAX_CHARACTERS else f"{text[:half]}\n...\n{text[-half:]}"
