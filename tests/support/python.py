"""Python projects under an environment that is already installed."""

import shutil
import subprocess
import sys
from hashlib import sha256

from flowkeeper.toolchains.suite import run_suite
from tests.support.downloads import cache_entry
from tests.support.projects import toolchain_of, write_files
from tests.support.shell import shell_in


def environment_with(*requirements):
    key = sha256(repr([sys.base_prefix, *requirements]).encode()).hexdigest()[:12]
    with cache_entry(f"python-{key}") as cached:
        folder = cached.resolve()
        if not (folder / "installed").exists():
            shutil.rmtree(folder, ignore_errors=True)
            subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
            pip = [sys.executable, "-m", "pip", "--python", folder]
            subprocess.run([*pip, "install", "--quiet", *requirements], check=True)
            (folder / "installed").touch()
        return folder


def suite_under(environment, folder, files, changed=(), test_seconds=120, lists=False, **config):
    write_files(folder, files)
    toolchain = toolchain_of(files, setup=[], **config)
    with shell_in(folder, sandbox_paths=str(environment)) as shell:
        shell.run(f"ln -sfn {environment} .venv")
        return run_suite(shell, toolchain, list(changed), test_seconds, lists=lists)


def short_outcomes(report):
    """By the tests' names within their files."""
    return {name.partition("::")[2]: case.outcome for name, case in report.cases.items()}
