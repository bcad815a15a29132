"""The event stream of `go test -json`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from posixpath import dirname

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_pascal

from flowkeeper.toolchains.reports.results import MESSAGE_CHARACTERS, Outcome, Results, readable

FIND_TESTS = r"grep -rnoE --include='*_test.go' --exclude-dir=vendor '^func (Test|Example|Fuzz)\w*' ."
OUTCOMES: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
EVENT = re.compile(r'(?m)^\{"(?:Time|Action|ImportPath)":.*\n?')
# Before Go 1.24 this line, like the compiler's errors, is not JSON.
NOT_BUILT = re.compile(r"(?m)^FAIL\t(\S+) \[(?:build|setup) failed\]")
CHATTER = ("=== ", "--- PASS", "PASS\n")


class Event(BaseModel):
    model_config = ConfigDict(alias_generator=to_pascal)

    action: str
    package: str = ""
    test: str = ""
    output: str = ""


@dataclass
class Run:
    """Of one test, or of a package outside its tests."""

    outcome: Outcome | None = None
    output: list[str] = field(default_factory=list)


def read(output: str, definitions: str, results: Results) -> str:
    """Takes the output of FIND_TESTS too, and returns the log as people know it."""
    packages: dict[str, dict[str, Run]] = defaultdict(lambda: defaultdict(Run))
    build_log = [EVENT.sub("", output)]
    log: list[str] = []
    for event in _events(output):
        if not event.package:
            build_log.append(event.output)
            continue
        if not event.output.lstrip().startswith(CHATTER):
            log.append(event.output)
        run = packages[event.package][event.test]
        run.output.append(event.output)
        # With -count above 1 a test ends several times.
        if event.action in OUTCOMES and run.outcome != "failed":
            run.outcome = OUTCOMES[event.action]
    build_output = "".join(build_log)
    build_errors = readable(build_output, MESSAGE_CHARACTERS)
    places = _places(definitions)
    for package, runs in packages.items():
        _add_package(package, runs, places, build_errors, results)
    for package in set(NOT_BUILT.findall(build_output)):
        results.cannot_load(package, build_errors)
    return build_output + "".join(log)


def _events(output: str) -> Iterator[Event]:
    for line in EVENT.finditer(output):
        # The compiler's errors share the stream, and may land inside an event.
        with suppress(ValidationError):
            yield Event.model_validate_json(line[0])


def _places(definitions: str) -> dict[str, list[tuple[str, int]]]:
    places = defaultdict(list)
    for file, line, name in re.findall(r"(?m)^\./(.+):(\d+):func (\w+)$", definitions):
        places[name].append((file, int(line)))
    return places


def _add_package(
    package: str,
    runs: dict[str, Run],
    places: dict[str, list[tuple[str, int]]],
    build_errors: str,
    results: Results,
) -> None:
    own = runs.pop("", Run())
    for name, run in runs.items():
        candidates = [
            (file, line)
            for file, line in places.get(name.partition("/")[0], [])
            if "/" not in file or package.endswith(f"/{dirname(file)}")
        ]
        file, line = max(candidates, key=lambda place: len(dirname(place[0])), default=("", None))
        # A test with no ending was running when the process died, unless it was waiting for its turn.
        waiting = "".join(run.output).endswith(f"=== PAUSE {name}\n")
        outcome = run.outcome or ("error" if waiting else "failed")
        message = "".join(text for text in run.output if not text.startswith("=== "))
        results.add(f"{package}::{name}", outcome, file, line, "" if outcome == "passed" else message)
    blamed = any(run.outcome in ("failed", None) for run in runs.values())
    if own.outcome in ("failed", None) and not blamed:
        results.cannot_load(package, f"{build_errors}\n{''.join(own.output)}")
