"""The results of JUnit and TestNG, and the compilers' errors, from the build and from the agent."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from posixpath import basename, splitext

from flowkeeper.toolchains.reports.junit import CLASS_FAULTS, passes_through
from flowkeeper.toolchains.reports.jvm_calls import Calls, FatalCall
from flowkeeper.toolchains.reports.jvm_sources import Sources
from flowkeeper.toolchains.reports.results import Outcome, Results

# The method, its signature in either of Surefire's forms, its parameters, and what TestNG adds to them.
NAME = re.compile(r"(.*?)(?:(?<! )\([\w$., \[\]]*\)|\{[\w$., \[\]]*\})?(?: ?(\[.*\])(?:\(.*\))?)?", re.DOTALL)
ADDRESS = re.compile(r"(?<=[\w;$])@[0-9a-f]{1,8}\b|(?<=\$\$Lambda)[$\d]*/\w+(@[0-9a-f]+)?")
STOPPED = re.compile(r"flowkeeper\.Watch\$Stopped: (\d{1,3})")
FRAMEWORK_FRAME = re.compile(
    r"(?m)^\s+at (?:\S*/)?(?:org\.(?:junit|testng|gradle|apache\.maven\.surefire)|worker|flowkeeper"
    r"|(?:jdk\.internal|java\.lang|sun)\.reflect)\..*\n?"
)
# Maven's form for javac, then javac's own, then the two of kotlinc.
ERROR = re.compile(
    r"(?P<level>\[ERROR\] |e: )?(?:file://)?(?P<path>/.+?\.(?:java|kt|groovy|scala)):"
    r"(?:\[(\d+)(?:,\d+)?\]|(\d+)(?=: error:):|(\d+):\d+:?| \((\d+), \d+\):) *(?:error: )?(?P<text>.*)"
)
DETAIL = re.compile(r"(?:\[ERROR\])? +((?:symbol|location|required|found|reason) *:.*)")


@dataclass(frozen=True)
class Reported:
    classname: str
    name: str
    # Any fault is "failed" here, since neither tool tells a hook's from a test's.
    outcome: Outcome
    # A path in its module, from the folder of the build.
    near: str = ""
    seconds: float = 0
    error_type: str = ""
    message: str = ""


def add_cases(
    reported: list[Reported], calls: Calls, stops: list[FatalCall], sources: Sources, results: Results
) -> None:
    """`stops` are in the order that the agent was given them."""
    unreported = dict.fromkeys(stops)
    for test in reported:
        marked = STOPPED.search(test.message) if test.outcome == "failed" else None
        stop = stops[int(marked[1])] if marked and int(marked[1]) < len(stops) else None
        if stop:
            unreported.pop(stop, None)
        _add(test, stop, calls, sources, results)
    for stop in unreported:
        _add(Reported(stop.call.classname, stop.call.method, "failed"), stop, calls, sources, results)


def _add(test: Reported, stop: FatalCall | None, calls: Calls, sources: Sources, results: Results) -> None:
    parts = NAME.fullmatch("" if test.name == test.classname else test.name)
    assert parts
    method, parameters = parts[1], ADDRESS.sub("", parts[2] or "")
    if stop:
        outcome: Outcome = "error" if stop.call.kind == "hook" else "failed"
        test = replace(test, outcome=outcome, message=stop.message)
    elif test.outcome == "failed" and not _failed_in_body(test, method, calls, sources):
        test = replace(test, outcome="error")
    source = sources.find(test.classname, test.near)
    file = results.relative(source.path) if source else ""
    outer, *inner = test.classname.split("$")
    if source:
        outer = outer.rpartition(".")[2]
    within = inner if outer == splitext(basename(file))[0] else [outer, *inner]
    results.add(
        "::".join(filter(None, [file, *within, (method or "initializationError") + parameters])),
        test.outcome,
        file,
        source.line_of([*inner, method]) if source else None,
        FRAMEWORK_FRAME.sub("", test.message),
        seconds=test.seconds,
        hung=bool(stop and stop.hung),
    )


def _failed_in_body(test: Reported, method: str, calls: Calls, sources: Sources) -> bool:
    # Some runners call tests in a way of their own, which the agent doesn't see.
    if passes_through(test.message, method):
        return True
    thrown = calls.tests.get((test.classname, method))
    if thrown is None:
        # Spock's and Kotest's tests are no methods of their own names, so the agent never sees them.
        return method not in CLASS_FAULTS and not (calls.watched and method in sources.methods)
    return test.error_type in thrown or test.error_type not in calls.hooks[test.classname.partition("$")[0]]


def compile_errors(log: str) -> dict[str, str]:
    """By absolute path, each as `path:line: error: text`. Both tools print every error twice."""
    errors: list[tuple[str, list[str]]] = []
    details: list[str] = []
    for line in log.split("\n"):
        if (found := ERROR.match(line[:2000])) and (found["level"] or found[4]):
            number = next(filter(None, found.group(3, 4, 5, 6)))
            details = [f"{found['path']}:{number}: error: {found['text'].strip()}"]
            errors.append((found["path"], details))
        elif detail := DETAIL.match(line):
            details.append(f"  {detail[1].strip()}")
        elif line.startswith(("[INFO]", "[WARNING]", "[ERROR]", "/")):
            details = []
    by_path: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for path, lines in errors:
        # The first telling may lack the details.
        by_path[path][lines[0]] = max(by_path[path].get(lines[0], []), lines, key=len)
    return {path: "\n".join(map("\n".join, told.values())) for path, told in by_path.items()}
