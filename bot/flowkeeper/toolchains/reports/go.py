"""The results in the output of `go test -json`."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from posixpath import dirname

from flowkeeper.sandbox.shell import Shell
from flowkeeper.toolchains.reports.go_events import Package, ancestors, event_in, id_of
from flowkeeper.toolchains.reports.results import MAX_REPORT_BYTES, Results

# Before Go 1.24 this line, like the compiler's errors, is not JSON.
NOT_BUILT = re.compile(r"(?m)^FAIL\t(\S+) \[(?:build|setup) failed\]")
LISTED = re.compile(r"(?m)^(?:Test|Example|Fuzz)\w*$")
CHATTER = ("=== ", "--- PASS", "PASS\n")
CRASH = re.compile(r"(?ms)^(?:panic: |fatal error: |runtime: goroutine stack|SIG[A-Z]+: ).*")
# The testing package reports a panic in a test's own goroutine as its failure, and then dies of it.
RECOVERED = re.compile(r"(?m)^testing\.tRunner\.func1")
FIRST_GOROUTINE = re.compile(r"(?m)^goroutine \d+ .*(?:\n.+)*")
FIND = (
    r"grep -rnE --include=go.mod --exclude-dir=vendor '^\s*module\s' .;"
    r"grep -rnoE --include='*_test.go' --exclude-dir=vendor '^func (\([^)]*\) )?(Test|Example|Fuzz)[^(]*' ."
)
Place = tuple[str, int | None]


class Places:
    """Where the tests are declared, since the events name only the package."""

    def __init__(self, shell: Shell) -> None:
        found = shell.own_tools.run(FIND, limit=MAX_REPORT_BYTES).output
        modules = dict(re.findall(r'(?m)^(\..*)/go\.mod:\d+:\s*module\s+"?([^\s"]+)', found))
        # From the repository's root, by import path.
        self.folders: dict[str, str] = {}
        self._functions: dict[tuple[str, str], Place] = {}
        self._methods: dict[tuple[str, str], list[Place]] = defaultdict(list)
        for file, line, receiver, name in re.findall(r"(?m)^(\./.+?):(\d+):func (\(.*\) )?(\w+)", found):
            folder = root = dirname(file)
            while root and root not in modules:
                root = dirname(root)
            package, place = modules.get(root, "") + folder.removeprefix(root), (file[2:], int(line))
            self.folders[package] = folder
            if receiver:
                self._methods[package, name].append(place)
            else:
                self._functions[package, name] = place

    def of(self, package: str, test: str) -> Place:
        """A subtest is its function's, unless it is a suite's method."""
        function, method, *_ = [*test.split("/"), ""]
        outer = self._functions.get((package, function), ("", None))
        methods = self._methods.get((package, method), [])
        return max(methods, key=lambda place: place[0] == outer[0], default=outer)


@dataclass
class Output:
    packages: dict[str, Package] = field(default_factory=lambda: defaultdict(Package))
    # By the package that was being built. What was not JSON is under "".
    build_errors: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    # As people know it.
    log: list[str] = field(default_factory=list)

    @classmethod
    def parse(cls, text: str) -> "Output":
        output = cls()
        for line in text.split("\n"):
            event = event_in(line)
            printed = event.output if event else f"{line}\n"
            if event and event.package:
                output.packages[event.package].add(event)
            else:
                output.build_errors[event.import_path if event else ""].append(printed)
            if not printed.lstrip().startswith(CHATTER):
                output.log.append(printed)
        return output


def has_died(package: Package) -> bool:
    """Whether its program ended before the last line that the testing package prints."""
    closed = any(line in ("PASS\n", "FAIL\n") for line in package.own.output)
    return package.own.outcome == "failed" and bool(package.tests) and not closed


def suspects(package: Package) -> list[str]:
    """Of a package that has died, the tests that may have killed it."""
    crash = _crash(package)
    if not (RECOVERED.search(crash) and package.failures):
        trace = FIRST_GOROUTINE.search(crash)
        named = set(re.findall(r"\.(\w+)", trace[0] if trace else ""))
        return [test for test in package.active if test.partition("/")[0] in named] or package.active
    # The failures end with the test that panicked, and then each of its parents.
    failures = list(package.failures)
    test = failures.pop()
    while failures and test in ancestors(failures[-1]):
        test = failures.pop()
    return [test]


def add_package(name: str, package: Package, culprits: list[str], places: Places, results: Results) -> None:
    """Tests that never ended are left out, but for the `culprits` and their parents."""
    at_fault = {test for culprit in culprits for test in (culprit, *ancestors(culprit))}
    passed = {test for test, run in package.tests.items() if run.outcome == "passed"}
    crash = _crash(package) if culprits else ""
    for test, run in package.tests.items():
        outcome = "failed" if test in at_fault else run.outcome
        message = "".join(text for text in run.output if not text.startswith("=== "))
        if test in at_fault and crash[:200] not in message:
            message += crash
        # A test may run others that are meant to fail.
        is_meant = outcome == "failed" and test not in at_fault and test.partition("/")[0] in passed
        if outcome and not is_meant:
            message = "" if outcome == "passed" else message
            place = places.of(name, test)
            results.add(
                id_of(name, test), outcome, *place, message, seconds=run.seconds, may_skip_itself=True
            )


def add_listed(name: str, package: Package, places: Places, results: Results) -> None:
    for test in LISTED.findall("".join(package.own.output)):
        results.add(id_of(name, test), "passed", *places.of(name, test))


def add_unloadable(output: Output, results: Results) -> None:
    plain = "".join(output.build_errors[""])
    for name, package in output.packages.items():
        blamed = suspects(package) if has_died(package) else package.failures
        if package.own.outcome == "failed" and not blamed:
            errors = "".join(output.build_errors[package.failed_build])
            results.cannot_load(name, f"{errors}\n{_crash(package) or ''.join(package.own.output)}")
    for name in NOT_BUILT.findall(plain):
        results.cannot_load(name, plain)


def _crash(package: Package) -> str:
    found = CRASH.search("".join(package.output))
    return found[0] if found else ""
