"""The command line's start, beside an interpreter that imports pydantic."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from tests.bench.figures import Figure, alternate, at_most, seconds

FILES = {
    ".github/flowkeeper.yml": "test: pytest {TESTS} --junitxml={REPORT}\n",
    ".github/flowkeeper/flows/own.yml": "name: own\nstages:\n  - {id: think, agent: analyst}\n",
}


def measure(folder, repeats):
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)

    def run(*command):
        return 1000 * seconds(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True))

    # `import pydantic` alone defers nearly all of it.
    baseline = partial(run, sys.executable, "-c", "from pydantic import BaseModel")
    for argument in ("--help", "flows", "validate"):
        command = partial(run, Path(sys.executable).with_name("flowkeeper"), argument)
        command()
        ours, theirs = alternate(3 * repeats, command, baseline)
        yield Figure(
            f"flowkeeper {argument}", "ms", ours, "Importing pydantic's BaseModel", theirs, at_most(3)
        )
