"""`make bench`: each measurement beside its baseline. It exits with 1 if one has regressed."""

import argparse
import importlib
import os
import platform
import tempfile
import time
from pathlib import Path

from flowkeeper.playground.service import OWN_VARIABLES

PARTS = [
    "starting", "intake", "answering", "questions", "workspaces", "bugfix", "prompts", "waiting", "workers",
    "subtasks", "checkpoints", "console", "exports", "growth", "verdicts",
]  # fmt: skip
CASE = "verdicts:go runs one case of that part"


def main():
    parser = argparse.ArgumentParser("make bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of: {', '.join(PARTS)}; {CASE}")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if unknown := {part.partition(":")[0] for part in options.parts} - set(PARTS):
        parser.error(f"there is no part called {', '.join(unknown)}")
    # Some parts run Flowkeeper with this environment, and must not spend a developer's key.
    for name in filter(OWN_VARIABLES.match, list(os.environ)):
        del os.environ[name]
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    regressed = []
    for part in options.parts or PARTS:
        name, *cases = part.split(":")
        began, measure = time.monotonic(), importlib.import_module(f"tests.bench.{name}").measure
        with tempfile.TemporaryDirectory() as folder:
            for figure in measure(Path(folder), options.repeats, *cases):
                print(f"\n{figure}", flush=True)
                regressed += [f"{part}: {figure.what} ({figure.unit})"] if figure.has_regressed else []
        print(f"\n`{part}` took {time.monotonic() - began:.0f} s.", flush=True)
    return "\n  ".join(["\nThese have regressed:", *regressed]) if regressed else 0


raise SystemExit(main())
