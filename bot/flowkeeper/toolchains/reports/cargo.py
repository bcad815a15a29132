"""The output of `cargo test`, whose machine format is for the nightly compiler only."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from posixpath import basename, dirname, join

from flowkeeper.sandbox.shell import Shell
from flowkeeper.toolchains.progress import SuiteProgress
from flowkeeper.toolchains.reports.cargo_messages import Target, messages_in
from flowkeeper.toolchains.reports.results import MAX_REPORT_BYTES, Outcome, Results

# A program that exits in the middle of a test leaves its line open, so this may not start one.
TARGET = re.compile(
    r"(?m)(?:     Running (?:unittests )?(?P<source>\S+) \(.*/(?P<program>(?P<crate>\S+)-[0-9a-f]{16})\)"
    r"|   Doc-tests (?P<documented>\S+))$"
)
NOT_BUILT = re.compile(r"(?m)^error: could not compile `([^`]+)`")
BEGINS = re.compile(r"(?m)^running \d+ tests?$")
ENDS = re.compile(r"(?m)^(?:failures:$|successes:$|test result: )")
# Tests of compiler errors print such a line for each of their files.
TEST = re.compile(r"(?m)^test (?!\S+\.rs (?:\[.*\] )?\.\.\. )(\S.*?) +\.\.\. ")
DOCTEST = re.compile(r"(\S+) - (.*?) ?\(line (\d+)\)(.*)")
OVERFLOW = re.compile(r"(?m)^thread '(\S+)' (?:\(\d+\) )?has overflowed its stack")
# Stands for all the tests of a program with its own harness, which gives only an exit code.
OWN_HARNESS = "all tests"
_GREP = "grep -r --include='*.rs' --exclude-dir=target --exclude-dir=node_modules"
# The second lists every file, since a macro may declare the tests of one.
FIND = rf"{_GREP} -n -A4 -E '#\[(\w+::)*(rs)?test' .; {_GREP} -c -m1 '' ."


class Places:
    """Where the tests are declared, since the output names only their modules."""

    def __init__(self, shell: Shell) -> None:
        found = shell.own_tools.run(FIND, limit=MAX_REPORT_BYTES).output
        self._files = set(re.findall(r"(?m)^\./(.+\.rs):[01]$", found))
        self._lines: dict[str, dict[str, int]] = defaultdict(dict)
        for file, line, name in re.findall(r"(?m)^\./(.+?\.rs)[:-](\d+)[:-].*?\bfn (\w+)", found):
            self._lines[name].setdefault(file, int(line))

    def root(self, source: str, crate: str) -> str:
        """The likeliest file for a target, of which Cargo gave the path from its own package."""
        files = sorted((file for file in self._files if f"/{file}".endswith(f"/{source}")), key=len)
        return max(files, key=lambda file: _shared(file.removesuffix(source), [crate]), default="")

    def of(self, root: str, test: str) -> tuple[str, int | None]:
        """`root` is the first file of the test's target."""
        path, folder = test.split("::"), dirname(root)
        stems = [join(folder, *path[:depth]) for depth in range(len(path) - 1, 0, -1)]
        modules = (file for stem in stems for file in (f"{stem}.rs", f"{stem}/mod.rs"))
        module = next((file for file in modules if file in self._files), root)
        # A test with parameters is a module of cases, named after its function.
        for name in reversed(path):
            if module in self._lines[name]:
                return module, self._lines[name][module]
        # An attribute may have put the module's file elsewhere.
        others = [file for file in self._lines[path[-1]] if file.startswith(folder) and _shared(file, path)]
        file = max(others, key=lambda file: _shared(file, path), default=module)
        return file, self._lines[path[-1]].get(file)


def _shared(file: str, names: list[str]) -> int:
    return len({*re.split(r"[/.]", file.replace("-", "_"))} & {*names} - {"test", "tests"})


def target_id(target: Target, results: Results) -> str:
    return f"{target.crate}/{results.relative(target.src_path) or basename(target.src_path)}"


@dataclass(frozen=True)
class Section:
    """What one test program printed."""

    target: str
    text: str
    # The target's first file. It is empty for the examples in documentation.
    root: str


@dataclass
class CargoResult:
    outcome: Outcome
    message: str = ""
    # It began and never ended.
    is_open: bool = False


class Names:
    """Of targets. Two packages may have one of the same name, which only Cargo's JSON tells apart."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._built: dict[str, Target] = {}

    def learn(self, output: str) -> None:
        for message in messages_in(output):
            if message.test_program:
                self._built[basename(message.test_program)] = message.target

    def of(self, heading: re.Match[str]) -> str:
        if target := self._built.get(heading["program"]):
            return target_id(target, self._results)
        return (
            f"{heading['crate']}/{heading['source']}" if heading["source"] else f"{heading['documented']}/doc"
        )

    def root(self, heading: re.Match[str], places: Places) -> str:
        if target := self._built.get(heading["program"]):
            return self._results.relative(target.src_path)
        return places.root(heading["source"], heading["crate"]) if heading["source"] else ""


class Follower:
    """With one thread, a test's name is printed as it begins, and its result on the same line."""

    def __init__(self, progress: SuiteProgress) -> None:
        self._progress = progress
        self._names = Names(progress.results)
        self._target = self._test = ""

    def __call__(self, line: str) -> None:
        self._names.learn(line)
        if heading := TARGET.search(line):
            self._target = self._names.of(heading)
            self._time(OWN_HARNESS if heading["source"] else "")
        elif BEGINS.match(line) or ENDS.match(line) or re.search(r"error: test failed|\{\"reason\":", line):
            self._time("")
        elif test := TEST.match(line):
            self._time(test[1])

    def _time(self, test: str) -> None:
        name = test and f"{self._target}::{test}"
        if name != self._test:
            self._progress.end(self._test)
            if name:
                self._progress.start(name)
            self._test = name


def sections(output: str, places: Places, results: Results) -> Iterator[Section]:
    names, headings = Names(results), list(TARGET.finditer(output))
    names.learn(output)
    for heading, end in zip(headings, [*(each.start() for each in headings[1:]), len(output)], strict=False):
        yield Section(names.of(heading), output[heading.end() : end], names.root(heading, places))


def findings(section: Section) -> dict[str, CargoResult]:
    """By the names that were printed, in the order of the source."""
    # Doc-tests may run in two rounds.
    before, *runs = BEGINS.split(section.text)
    if not runs and section.root:
        failed = "error: test failed" in before
        return {OWN_HARNESS: CargoResult("failed", before) if failed else CargoResult("passed")}
    found = {name: finding for run in runs for name, finding in _read_run(run).items()}
    return {name: found[name] for name in sorted(found, key=_source_order)}


def has_finished(section: Section) -> bool:
    return all("\ntest result: " in run for run in BEGINS.split(section.text)[1:])


def _read_run(run: str) -> dict[str, CargoResult]:
    # What failed tests printed may look like results, so it is set apart first.
    listing, _, failures = run.partition("\nfailures:\n")
    printed, _, failed = failures.rpartition("\nfailures:\n")
    _, *pieces = re.split(r"(?m)^---- (.+) stdout ----$", printed)
    messages = dict(zip(pieces[::2], pieces[1::2], strict=True))
    failed_names = {line.strip() for line in failed.split("\n")}
    finished = "\ntest result: " in run
    found = {}
    _, *pieces = TEST.split(listing)
    for name, rest in zip(pieces[::2], pieces[1::2], strict=True):
        # A child process's output can push a result off its line, so the closing list has the last word.
        if bare(name) in failed_names or re.search(r"\AFAILED\n" if finished else r"(?m)FAILED$", rest):
            found[name] = CargoResult("failed", messages.get(bare(name)) or rest)
        else:
            found[name] = CargoResult("skipped" if rest.startswith("ignored") else "passed")
    if overflow := None if finished else OVERFLOW.search(run):
        name = next((name for name in found if bare(name) == overflow[1]), overflow[1])
        found[name] = CargoResult("failed", overflow[0], is_open=True)
    elif pieces and not finished and not re.match(r"(ok|FAILED|ignored.*)\n", pieces[-1]):
        found[pieces[-2]] = CargoResult("failed", pieces[-1], is_open=True)
    return found


def bare(name: str) -> str:
    """Without the mode, which only the line of the result shows."""
    return re.sub(r" - (should panic|compile( fail)?)$", "", name)


def _source_order(name: str) -> tuple[str, int]:
    doctest = DOCTEST.fullmatch(name)
    return (doctest[1], int(doctest[3])) if doctest else (name, 0)
