"""Programs from conda-forge, installed once into the ignored `.cache/` folder."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.downloads import cache_entry

# The library behind pixi. It comes from PyPI, so a machine with no conda client needs nothing more.
RATTLER = "py-rattler==0.30.0"
UNPACK = """
import asyncio, sys, rattler
packages = asyncio.run(rattler.solve(["conda-forge"], [sys.argv[1]]))
asyncio.run(rattler.install(packages, sys.argv[2], show_progress=False))
"""


def conda_program(name: str, version: str) -> Path:
    with cache_entry(f"conda-{name}-{version}") as prefix:
        installed = prefix / "installed"
        if not installed.exists():
            shutil.rmtree(prefix, ignore_errors=True)
            command = _installer(f"{name}=={version}", str(prefix))
            subprocess.run(command, env={"UV_NATIVE_TLS": "1", **os.environ}, check=True)
            installed.touch()
        return prefix / "bin" / name


def _installer(package: str, prefix: str) -> list[str]:
    if shutil.which("micromamba"):
        return [
            "micromamba",
            "create",
            "-qy",
            "-p",
            prefix,
            "--override-channels",
            "-c",
            "conda-forge",
            package,
        ]
    uv_run = [sys.executable, "-m", "uv", "run", "--quiet", "--no-project", "--with", RATTLER]
    return [*uv_run, "python", "-c", UNPACK, package, prefix]
