"""What the JavaScript runners share: Node preloads `node_hooks`, which record each runner's tests."""

import json
import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib.resources import files as package_files
from posixpath import join, normpath

from flowkeeper.sandbox.errors import TooLarge
from flowkeeper.sandbox.shell import Completed
from flowkeeper.toolchains.manifests import Value, decode
from flowkeeper.toolchains.reports import javascript
from flowkeeper.toolchains.reports.results import Results
from flowkeeper.toolchains.test_runners import generic
from flowkeeper.toolchains.test_runners.runner import (
    Attempt,
    Selection,
    SuiteRunner,
    as_paths,
    check_reported,
    names_report,
)

# Names the folders of other projects, which a runner would walk into.
LEFT_OUT = "FLOWKEEPER_LEFT_OUT"
MAX_SOURCE_BYTES = 10_000_000
DECLARES_TESTS = re.compile(r"\b(it|test|describe|suite|specify|tape?|t)(\.\w+)*\s*[(`]")
EXPORTS = re.compile(r"(?m)^(export (?!\{\s*\})|module\.exports\b|exports\.)")
# A script that sets NODE_OPTIONS would drop the hooks, so `node` puts them back.
NODE = """#!/bin/sh
PATH=${PATH%%"${0%/*}":*}${PATH#*"${0%/*}":} node=$(command -v node)
case $NODE_OPTIONS in
  *"$FLOWKEEPER_PRELOAD"*) ;;
  *) export NODE_OPTIONS="$FLOWKEEPER_PRELOAD $NODE_OPTIONS" ;;
esac
PATH=${0%/*}:$PATH exec "$node" "$@"
"""


def hooked_runner(
    name: str,
    program: str,
    config_files: Sequence[str],
    in_manifest: Callable[[Value], object] | None = None,
    select: Callable[[Selection], list[str]] | None = None,
    lists: bool = False,
) -> SuiteRunner:
    """`in_manifest` gives the part of package.json that configures it.

    One whose tests can declare others has no listing, which would miss those.
    """
    return SuiteRunner(
        name=name,
        program=program,
        prepare=partial(_prepare, lists=lists),
        runnable=javascript.SOURCE,
        narrow=_narrow,
        select=select,
        has_results=lambda command: True,
        read=_read,
        resumes=True,
        config_files=config_files,
        config_sections={"package.json": in_manifest} if in_manifest else {},
    )


def _has_own_ids(command: str) -> bool:
    """A configured JUnit report names tests in its own way. jest's JSON names them as the hooks do."""
    return names_report(command) and not re.search(r"--json\b|--reporter[= ]json\b", command)


def _narrow(attempt: Attempt, files: list[str]) -> list[str]:
    # Node's own JUnit names no files, so its ids are only comparable between whole runs.
    if "--test-reporter" in attempt.command and _has_own_ids(attempt.command):
        return []
    return as_paths(attempt, files) if all(_holds_only_tests(attempt, file) for file in files) else []


def _holds_only_tests(attempt: Attempt, file: str) -> bool:
    """Most runners take any file in `test/`, so a name doesn't tell tests from their helpers."""
    if javascript.JAVASCRIPT_TEST.fullmatch(file) and not re.search(r"(^|/)test-[^/]*$", file):
        return True
    with suppress(OSError, TooLarge):
        source = decode(attempt.shell.read(join(attempt.folder, file), MAX_SOURCE_BYTES))
        return bool(DECLARES_TESTS.search(source) and not EXPORTS.search(source))
    return False


def _prepare(attempt: Attempt, *, lists: bool) -> None:
    if _has_own_ids(attempt.command):
        return
    if attempt.number and not attempt.culprits:
        attempt.files = attempt.arguments = []
    for hook in package_files("flowkeeper.toolchains").joinpath("node_hooks").iterdir():
        attempt.install(f"node_hooks/{hook.name}")
    option = f"--require {json.dumps(f'{attempt.scratch}/preload.cjs', ensure_ascii=False)}"
    attempt.is_listing = attempt.may_list and lists
    plan = {
        "lists": attempt.is_listing,
        "root": attempt.shell.workspace,
        "files": [normpath(join(attempt.folder, file)) for file in attempt.files],
        "leftOut": [
            normpath(join(attempt.folder, each)) for each in attempt.env.get(LEFT_OUT, "").splitlines()
        ],
        "culprits": list(attempt.culprits),
        "seconds": attempt.test_seconds,
        "results": _results_file(attempt),
        "option": option,
    }
    attempt.shell.write(f"{attempt.scratch}/plan.json", json.dumps(plan).encode())
    attempt.shell.write(f"{attempt.scratch}/bin/node", NODE.encode())
    programs = shlex.quote(f"{attempt.scratch}/bin")
    # With CI set, runners write no snapshots and don't watch.
    attempt.env = {"CI": "true"} | attempt.env | {"FLOWKEEPER_PRELOAD": option}
    attempt.command = (
        f"chmod +x {programs}/node\n"
        f'export PATH={programs}:$PATH NODE_OPTIONS="$FLOWKEEPER_PRELOAD $NODE_OPTIONS"\n{attempt.command}'
    )


def _results_file(attempt: Attempt) -> str:
    return f"{attempt.scratch}/results.jsonl"


def _read(attempt: Attempt, done: Completed, results: Results) -> str:
    if _has_own_ids(attempt.command):
        return generic.read(attempt, done, results)
    javascript.read_recorded(attempt.read(_results_file(attempt)), results)
    if attempt.files and not (
        results.cases or results.unloadable or attempt.progress.running or done.timed_out
    ):
        # The runner reaches these files only through another, so it has to run everything.
        attempt.again = True
    else:
        check_reported(done, results)
    return re.sub(r'(?m)^\{"num\w+":.*', "", done.output)
