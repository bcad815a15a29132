"""The log that Watch.java keeps of the calls of tests and hooks."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

OUT_OF_MEMORY = "java.lang.OutOfMemoryError"
# Where a stack leaves the project's code.
FRAMEWORK_FRAMES = ("jdk.internal.reflect.", "sun.reflect.", "flowkeeper.Watch.")


class MethodCall(NamedTuple):
    # "test" or "hook".
    kind: str
    classname: str
    method: str
    # How many times the method had been called, this time included.
    number: str


@dataclass(frozen=True)
class FatalCall:
    """A call that hung or ended its JVM."""

    call: MethodCall
    hung: bool
    message: str


class Calls:
    def __init__(self, log: str, test_seconds: int) -> None:
        self.watched = False
        self.stops: list[FatalCall] = []
        # The types of error thrown by each test that was called, and by the hooks of an outer class.
        self.tests: dict[tuple[str, str], set[str]] = {}
        self.hooks: dict[str, set[str]] = defaultdict(set)
        self._seconds = test_seconds
        for one_jvm in f"\n{log}".split("\nready")[1:]:
            self.watched = True
            self._read(one_jvm)

    def _read(self, log: str) -> None:
        stop = suspect = None
        for event, *fields in (line.split("\t") for line in log.split("\n") if line.count("\t") > 3):
            call, details = MethodCall(*fields[:4]), fields[4:]
            if event == "start":
                # An earlier call that has not ended was given up by its framework, or runs in parallel.
                suspect = FatalCall(call, False, "The JVM ended in the middle of this test.")
            elif event == "hung":
                reason = f"The test was stopped after {self._seconds} seconds."
                stop = FatalCall(call, True, _with_stack(reason, details))
            elif event == "exit":
                stop = FatalCall(call, False, _with_stack("The test ended the JVM.", details))
            elif details == [OUT_OF_MEMORY]:
                # JUnit 5 gives up after this one.
                suspect = FatalCall(call, False, OUT_OF_MEMORY)
            elif suspect and suspect.call == call:
                suspect = None
            thrown = self._thrown_by(call)
            thrown.update(filter(None, details) if event == "end" else ())
        self.stops += filter(None, [stop or suspect])

    def _thrown_by(self, call: MethodCall) -> set[str]:
        if call.kind == "hook":
            return self.hooks[call.classname.partition("$")[0]]
        return self.tests.setdefault((call.classname, call.method), set())


def _with_stack(reason: str, frames: list[str]) -> str:
    ends = (
        index for index, frame in enumerate(frames) if frame.rpartition("/")[2].startswith(FRAMEWORK_FRAMES)
    )
    return "\n\tat ".join([reason, *frames[: next(ends, None)]])
