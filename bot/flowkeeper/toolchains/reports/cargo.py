"""The output of `cargo test`, whose machine format is for the nightly compiler only."""

import re
from collections import defaultdict

from flowkeeper.toolchains.reports.results import Outcome, Results

FIND_TESTS = r"grep -rn -A4 --include='*.rs' --exclude-dir=target -E '#\[(\w+::)?test\b' ."
TARGET = re.compile(r"(?m)^ +(?:Running (?:unittests )?(\S+) \(\S*/(\S+)-[0-9a-f]{16}\)|Doc-tests (\S+))$")
NOT_BUILT = re.compile(r"(?m)^error: could not compile `([^`]+)`")
# Output that a test's child process prints lands between the name and the result.
RESULT = re.compile(r"(?ms)^test (\S[^\n]*?) \.\.\. (?:(?!^test ).)*?(ok|FAILED|ignored(?:, [^\n]*)?)$")
DOCTEST = re.compile(r"(\S+) - (.*?) ?\(line (\d+)\)(.*)")
OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}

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
    # What failed tests printed may look like results, so it is set apart first.
    listing, messages = _split_failures(section)
    outcomes = {name: OUTCOMES[word.partition(",")[0]] for name, word in RESULT.findall(listing)}
    started = len(re.findall(r"(?m)^running \d+ tests?$", listing))
    if len(re.findall(r"(?m)^test result: ", listing)) < started:
        if overflowed := re.search(r"thread '(.+?)' (?:\(\d+\) )?has overflowed its stack", section):
            outcomes[overflowed[1]], messages[overflowed[1]] = "failed", overflowed[0]
        else:
            results.cannot_load(target, f"The test program stopped before it had run every test.\n{section}")
    for name in sorted(outcomes, key=_source_order):
        bare = name.removesuffix(" - should panic")
        _add(target, name, outcomes[name], messages.get(bare, ""), places, results)


def _split_failures(section: str) -> tuple[str, dict[str, str]]:
    messages: dict[str, str] = {}
    listing: list[str] = []
    # Doc-tests may run in two rounds, each with its own failures and summary.
    for part in re.split(r"(?m)^(?=test result: )", section):
        results, _, failures = part.partition("\nfailures:\n")
        listing.append(results + "\n")
        _, *printed = re.split(r"(?m)^---- (.+) stdout ----$", failures.rpartition("\nfailures:\n")[0])
        messages.update(zip(printed[::2], printed[1::2], strict=True))
    return "".join(listing), messages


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
    *modules, function = name.removesuffix(" - should panic").split("::")
    words = {*modules, *re.split(r"[/.]", target)}

    def likeness(place: tuple[str, int]) -> int:
        parts = set(re.split(r"[/.]", place[0].replace("-", "_"))) - {"lib", "main", "mod"}
        return len(parts & words) - len(parts - words)

    file, line = max(places.get(function, []), key=likeness, default=("", None))
    results.add(f"{target}::{name}", outcome, file, line, message)
