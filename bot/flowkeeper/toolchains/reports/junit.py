"""JUnit XML, with the habits of pytest and of node --test."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from xml.etree import ElementTree

from flowkeeper.toolchains.reports.javascript import failure_outcome
from flowkeeper.toolchains.reports.results import Outcome, Results, Unreadable, identifier

MAX_DEPTH = 50
MAX_ELEMENTS = 500_000
# In order of precedence. Surefire calls a test flaky when it passed only on a retry.
OUTCOMES: dict[str, Outcome] = {
    "failure": "failed", "error": "error", "flakyFailure": "failed", "flakyError": "error",
    "skipped": "skipped",
}  # fmt: skip
# pytest counts unittest's fixture as part of the test.
UNITTEST_SET_UP = re.compile(r"(?m)^[ >]   (async )?def (setUp|asyncSetUp)\(|: in (setUp|asyncSetUp)$")
# What JUnit, Surefire and Gradle call a fault of a whole class.
CLASS_FAULTS = ("", "initializationError", "executionError", "classMethod")
JVM_FRAME = re.compile(r"(?m)^\s+at (?:\S*/)?([\w.$]+)\.([^.(\n]+)\([\w $.]+:\d+\)")
SOURCE_FILE = re.compile(r".*\.[cm]?[jt]sx?")


@dataclass(frozen=True)
class JunitCase:
    suites: tuple[str, ...]
    classname: str
    name: str
    file: str
    line: int | None
    outcome: Outcome
    summary: str
    details: str
    error_type: str
    seconds: float


class BoundedTree(ElementTree.TreeBuilder):
    """Refuses the documents that would take far more memory than their size."""

    elements = 0

    def doctype(self, name: str, pubid: str | None, system: str | None) -> None:
        raise Unreadable("its report has a DOCTYPE, which JUnit XML does not use")

    def start(self, tag: str, attrs: dict[str, str], /) -> ElementTree.Element:
        self.elements += 1
        if self.elements > MAX_ELEMENTS:
            raise Unreadable(f"its report has more than the limit of {MAX_ELEMENTS:,} elements")
        return super().start(tag, attrs)


def read(report: bytes, results: Results, *, from_pytest: bool) -> None:
    for entry in entries(report):
        (_add_pytest if from_pytest or entry.suites == ("pytest",) else _add)(entry, results)


def entries(report: bytes) -> Iterator[JunitCase]:
    return _entries(parse(report), ())


def parse(report: bytes) -> ElementTree.Element:
    try:
        root = ElementTree.fromstring(report, ElementTree.XMLParser(target=BoundedTree()))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise Unreadable(f"its report is not valid XML ({error})") from error
    if root.tag not in ("testsuites", "testsuite"):
        raise Unreadable("its report is XML, but not JUnit")
    return root


def _entries(suite: ElementTree.Element, suites: tuple[str, ...]) -> Iterator[JunitCase]:
    if len(suites) > MAX_DEPTH:
        raise Unreadable(f"its report nests suites more than {MAX_DEPTH} deep")
    if suite.tag == "testsuite":
        suites += (suite.get("name", "")[:200],)
    for child in suite:
        if child.tag == "testsuite":
            yield from _entries(child, suites)
        elif child.tag == "testcase":
            yield _entry(child, suites)


def _entry(case: ElementTree.Element, suites: tuple[str, ...]) -> JunitCase:
    result = next((found for tag in OUTCOMES if (found := case.find(tag)) is not None), None)
    line, seconds = case.get("line", ""), case.get("time", "").replace(",", "")
    return JunitCase(
        suites=suites,
        classname=case.get("classname", ""),
        name=case.get("name", ""),
        file=case.get("file", ""),
        line=int(line) if line.isdecimal() and len(line) < 9 else None,
        outcome="passed" if result is None else OUTCOMES[result.tag],
        summary="" if result is None else result.get("message", ""),
        details="" if result is None else result.findtext("stackTrace") or result.text or "",
        error_type="" if result is None else result.get("type", ""),
        seconds=float(seconds) if re.fullmatch(r"[0-9]{1,9}(\.[0-9]*)?", seconds) else 0,
    )


def _add(entry: JunitCase, results: Results) -> None:
    message = entry.details or entry.summary
    # node --test and vitest report a file that did not load as a failed test named after it.
    if SOURCE_FILE.fullmatch(entry.name) and (entry.classname == entry.name or not entry.suites):
        if entry.outcome == "failed":
            results.cannot_load(results.relative(entry.name) or entry.name, message)
        return
    file = results.relative(entry.file or (entry.classname if SOURCE_FILE.fullmatch(entry.classname) else ""))
    within = _split_classname(entry)[1] if file.endswith(".py") else [*entry.suites, entry.classname]
    name = "::".join([*filter(None, dict.fromkeys([file, *within])), entry.name])
    outcome = failure_outcome(message) if entry.outcome == "failed" else entry.outcome
    if entry.outcome in ("failed", "error") and _is_outside_the_test(entry):
        outcome = "error"
    elif entry.outcome == "error" and message:
        # Outside pytest, <error> is any exception but an assertion's, which is how a crash shows.
        outcome = "failed"
    results.add(name, outcome, file, entry.line, message, seconds=entry.seconds)


def _is_outside_the_test(entry: JunitCase) -> bool:
    """A fault of the whole class, or a JVM's stack that passes through the class but not through the test."""
    if entry.name in (*CLASS_FAULTS, entry.classname) and "." in entry.classname:
        return True
    method = re.split(r"[(\[{]", entry.name)[0].strip()
    # A display name says nothing of the method.
    if not method.isidentifier() or passes_through(entry.details, method):
        return False
    return any(owner == entry.classname for owner, _ in JVM_FRAME.findall(entry.details))


def passes_through(stack: str, method: str) -> bool:
    """Whether a JVM's stack has a frame of the method, or of a lambda in it."""
    return any(method in called.split("$") for _, called in JVM_FRAME.findall(stack))


def _add_pytest(entry: JunitCase, results: Results) -> None:
    if not entry.classname or entry.summary == "collection failure":
        # A module that skipped itself has no tests to report.
        if entry.outcome != "skipped":
            name = results.relative(entry.file) or entry.name or "pytest"
            results.cannot_load(name, entry.details or "pytest stopped in the middle of a test.")
        return
    module, classes = _split_classname(entry)
    file = results.relative(module)
    name = "::".join([file or module, *classes, entry.name])
    earlier = results.cases.get(identifier(name))
    # pytest lists a test again for a teardown error or a re-run. The first fault stands.
    if earlier and earlier.outcome in ("failed", "error"):
        return
    results.cases.pop(identifier(name), None)
    outcome = entry.outcome
    if outcome == "failed" and UNITTEST_SET_UP.search(entry.details):
        outcome = "error"
    # pytest counts lines from zero.
    line = entry.line + 1 if entry.line is not None and entry.file == module else None
    message = entry.summary if outcome == "skipped" else f"{entry.summary}\n\n{entry.details}"
    results.add(name, outcome, file, line, message)


def _split_classname(entry: JunitCase) -> tuple[str, list[str]]:
    """`file` is where the function was defined, which for an inherited test is another module."""
    dotted = entry.file.removesuffix(".py").replace("/", ".")
    if entry.file and f"{entry.classname}.".startswith(f"{dotted}."):
        return entry.file, entry.classname[len(dotted) :].split(".")[1:]
    parts = entry.classname.split(".")
    classes = list(takewhile(lambda part: part[:1].isupper(), reversed(parts[1:])))[::-1]
    return "/".join(parts[: len(parts) - len(classes)]) + ".py", classes
