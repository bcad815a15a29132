"""The JSON that jest and vitest share, and the lines that our reporter for node --test writes."""

import re
from io import BytesIO

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from flowkeeper.toolchains.reports.results import Outcome, Results, Unreadable

JAVASCRIPT_TEST = re.compile(r"(.*/)?([^/]*[._-](test|spec)|test(-[^/]*)?)\.[cm]?[jt]sx?", re.DOTALL)
MISSING_MODULE = re.compile(
    r"(?m)^[ \t]*(?:cause: )?(?:\w*Error(?: \[\w+\])?: )?"
    r"(Cannot find (module|package) '|Failed to (load url|resolve import) |The requested module ')"
)
IMPORTER = re.compile(
    r"""(?:imported from|' from|" from|\) in|Require stack:\n *-) ['"]?([^'"\n]+?\.[cm]?[jt]sx?)\b"""
)
# jest and vitest fail a test whose hook threw, and only the stack shows it.
HOOK_FRAME = re.compile(r"(?m)^ +at (?:async )?(_callCircusHook|callSuiteHook|TestHook\.run)\b")
LIBRARY_FRAME = re.compile(r"\n +at (?=[^\n]*(node_modules/|\bnode:|\(<anonymous>\)))[^\n]*")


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


class NodeResult(Model):
    file: str = ""
    line: int | None = None
    # The enclosing suites, then the test. Empty for the file as a whole.
    names: list[str]
    outcome: Outcome
    message: str = ""


def failure_outcome(message: str, file: str, results: Results) -> Outcome:
    """A module that the code under test cannot find is a bug there. One that the test cannot find is not."""
    if HOOK_FRAME.search(message):
        return "error"
    if not (missing := MISSING_MODULE.search(message)):
        return "failed"
    named = IMPORTER.search(message[missing.start() : missing.start() + 1000])
    importer = results.relative(named[1]) if named else file
    return "error" if importer == file or JAVASCRIPT_TEST.fullmatch(importer) else "failed"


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
                outcome = failure_outcome(message, file, results)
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


def read_node(report: bytes, results: Results) -> None:
    try:
        tests = [NodeResult.model_validate_json(line) for line in BytesIO(report)]
    except ValidationError as error:
        raise Unreadable("its report is cut short or damaged") from error
    for test in tests:
        file = results.relative(test.file)
        message = LIBRARY_FRAME.sub("", test.message)
        if test.names:
            outcome = (
                failure_outcome(test.message, file, results) if test.outcome == "failed" else test.outcome
            )
            results.add(f"{file}::{' > '.join(test.names)}", outcome, file, test.line, message)
        elif test.outcome in ("failed", "error"):
            results.cannot_load(file or test.file, message)
