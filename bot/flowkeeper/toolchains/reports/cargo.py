"""The output of `cargo test`, whose machine format is for the nightly compiler only."""

import re
from collections import defaultdict

from flowkeeper.toolchains.reports.results import Outcome, Results

FIND_TESTS = r"grep -rn -A4 --include='*.rs' --exclude-dir=target -E '#\[(\w+::)?test\b' ."
TARGET = re.compile(r"(?m)^ +(?:Running (?:unittests )?(\S+) \(\S*/(\S+)-[0-9a-f]{16}\)|Doc-tests (\S+))$")
NOT_BUILT = re.compile(r"(?m)^error: could not compile `([^`]+)`")
RESULT = re.compile(r"(?m)^test (\S.*?) \.\.\. (.*)")
DOCTEST = re.compile(r"(\S+) - (.*?) ?\(line (\d+)\)(.*)")

Places = dict[str, list[tuple[str, int]]]


def read(output: str, definitions: str, results: Results) -> None:
    places: Places = defaultdict(list)
    for file, line, name in re.findall(r"(?m)^\./(.+?\.rs)[:-](\d+)[:-].*?\bfn (\w+)", definitions):
        places[name].append((file, int(line)))
    before, *parts = TARGET.split(output)
    for package in NOT_BUILT.findall(before):
        results.cannot_load(package, before[before.find("error") :])
    for source, binary, documented, section in zip(*[iter(parts)] * 4, strict=True):
        _read_target(f"{binary}/{source}" if source else f"{documented}/doc", section, places, results)


def _read_target(target: str, section: str, places: Places, results: Results) -> None:
    if not re.search(r"(?m)^running \d+ tests?$", section):
        # A target with its own harness gives an exit code only.
        if re.search(r"(?m)^error\b", section):
            results.cannot_load(target, section)
        return
    outcomes: dict[str, Outcome] = {}
    messages: dict[str, str] = {}
    # Doc-tests may run in two rounds.
    for run in re.split(r"(?m)^running \d+ tests?$", section)[1:]:
        if not _read_run(run, outcomes, messages):
            results.cannot_load(target, f"The test program stopped before it had run every test.\n{run}")
    for name in sorted(outcomes, key=_source_order):
        _add(target, name, outcomes[name], messages.get(_bare(name), ""), places, results)


def _read_run(run: str, outcomes: dict[str, Outcome], messages: dict[str, str]) -> bool:
    """Says whether the run either finished or names the test that ended it."""
    # What failed tests printed may look like results, so it is set apart first.
    listing, _, failures = run.partition("\nfailures:\n")
    printed, _, failed = failures.rpartition("\nfailures:\n")
    _, *pieces = re.split(r"(?m)^---- (.+) stdout ----$", printed)
    messages.update(zip(pieces[::2], pieces[1::2], strict=True))
    failed_names = {line.strip() for line in failed.split("\n")}
    finished = "\ntest result: " in run
    # A child process's output can push a result off its line, so the closing list has the last word.
    for name, word in RESULT.findall(listing):
        if word == "FAILED" or _bare(name) in failed_names:
            outcomes[name] = "failed"
        elif word.startswith("ignored"):
            outcomes[name] = "skipped"
        elif word == "ok" or finished:
            outcomes[name] = "passed"
    overflow = re.search(r"(?m)^thread '(\S+)' (?:\(\d+\) )?has overflowed its stack", run)
    if finished or not overflow:
        return finished
    outcomes[overflow[1]], messages[overflow[1]] = "failed", overflow[0]
    return True


def _bare(name: str) -> str:
    """Without the mode, which only the line of the result shows."""
    return re.sub(r" - (should panic|compile( fail)?)$", "", name)


def _source_order(name: str) -> tuple[str, int]:
    doctest = DOCTEST.fullmatch(name)
    return (doctest[1], int(doctest[3])) if doctest else (name, 0)


def _add(target: str, name: str, outcome: Outcome, message: str, places: Places, results: Results) -> None:
    if doctest := DOCTEST.fullmatch(name):
        # The line number would change the id whenever code above the example moves.
        file, item, line, mode = doctest.groups()
        if "Couldn't compile the test" in message:
            outcome = "error"
        results.add(f"{target}::{file} - {item}{mode}", outcome, results.relative(file), int(line), message)
        return
    *modules, function = _bare(name).split("::")
    words = {*modules, *re.split(r"[/.]", target)}

    def likeness(place: tuple[str, int]) -> tuple[bool, int]:
        parts = set(re.split(r"[/.]", place[0].replace("-", "_"))) - {"lib", "main", "mod"}
        return f" at {place[0]}:" in message, len(parts & words) - len(parts - words)

    file, line = max(places.get(function, []), key=likeness, default=("", None))
    results.add(f"{target}::{name}", outcome, file, line, message)
