"""The JSON that jest and vitest share, and the lines that `node_hooks` write."""

import re
from contextlib import suppress
from io import BytesIO

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from flowkeeper.toolchains.reports.results import Outcome, Results, Unreadable, identifier

JAVASCRIPT_TEST = re.compile(r"(.*/)?([^/]*[._-](test|spec)|test(-[^/]*)?)\.[cm]?[jt]sx?", re.DOTALL)
SOURCE = re.compile(r".*\.([cm]?[jt]sx?|coffee)", re.DOTALL)
# In a report that a runner wrote itself, only the stack shows that a hook threw.
HOOK_FRAME = re.compile(r"(?m)^ +at (?:async )?(_callCircusHook|callSuiteHook|TestHook\.run)\b")
LIBRARY_FRAME = re.compile(
    r"\n +at (?=[^\n]*(node_modules/|/[0-9a-f]{32}/[\w-]+\.cjs:|\bnode:|\(<anonymous>\)))[^\n]*"
)


class Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class Location(Model):
    line: int


class Assertion(Model):
    ancestor_titles: list[str] = []
    title: str
    status: str
    failure_messages: list[str] | None = None
    location: Location | None = None


class FileResult(Model):
    name: str
    status: str
    message: str = ""
    assertion_results: list[Assertion]


class JestReport(Model):
    test_results: list[FileResult]


class Recorded(Model):
    id: str = ""
    # From the repository's root.
    file: str
    line: int | None = None
    # None: the file did not load.
    outcome: Outcome | None = None
    message: str = ""
    seconds: float = 0


def failure_outcome(message: str) -> Outcome:
    return "error" if HOOK_FRAME.search(message) else "failed"


def read_jest(report: bytes | str, results: Results) -> None:
    try:
        files = JestReport.model_validate_json(report).test_results
    except ValidationError as error:
        raise Unreadable("its report is not the JSON that jest and vitest write") from error
    for result in files:
        file = results.relative(result.name)
        for test in result.assertion_results:
            message = "\n".join(test.failure_messages or [])
            outcome: Outcome = "passed" if test.status == "passed" else "skipped"
            if test.status == "failed":
                outcome = failure_outcome(message)
            name = " > ".join([*filter(None, test.ancestor_titles), test.title])
            results.add(
                f"{file}::{name}",
                outcome,
                file,
                test.location.line if test.location else None,
                LIBRARY_FRAME.sub("", message),
            )
        if result.status == "failed" and all(test.status != "failed" for test in result.assertion_results):
            results.cannot_load(file or result.name, result.message or "A hook failed outside any test.")


def read_recorded(report: bytes, results: Results) -> None:
    """A test's last line stands."""
    tests: dict[str, Recorded] = {}
    for line in BytesIO(report):
        # A runner that is killed may leave half a line.
        with suppress(ValidationError):
            recorded = Recorded.model_validate_json(line)
            if recorded.outcome:
                tests[recorded.id] = recorded
            elif identifier(recorded.file) not in results.unloadable:
                results.cannot_load(recorded.file, LIBRARY_FRAME.sub("", recorded.message))
    for test in tests.values():
        message = LIBRARY_FRAME.sub("", test.message)
        results.add(test.id, test.outcome or "error", test.file, test.line, message, seconds=test.seconds)
