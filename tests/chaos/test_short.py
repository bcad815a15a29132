"""The short version of `make chaos`."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.timeout(1200)
@pytest.mark.parametrize(("database", "at_once"), [("sqlite", 4), ("postgresql", 2)])
def test_nothing_is_lost_or_repeated_under_each_kind_of_fault(database, at_once):
    options = f"--databases {database} --kills 3 --at-once {at_once} --seed 1".split()
    command = [sys.executable, "-m", "tests.chaos", *options]

    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
