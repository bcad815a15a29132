"""Runs `flowkeeper run` on a checkout of a project, with an agent whose edits are scripted."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from tests.support.compiled import CACHES
from tests.support.downloads import source_archive
from tests.support.forking import run_forked
from tests.support.projects import write_files


def git(checkout, *arguments):
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.check_output(["git", *arguments], cwd=checkout, env=env, text=True)


def check_out(bug, folder):
    checkout = folder / "checkout"
    checkout.mkdir()
    if bug.release:
        archive = source_archive(bug.release)
        unpack = ["tar", "-xzf", archive, "--strip-components=1", "--no-same-owner", "-C", checkout]
        subprocess.run(unpack, check=True)
    # Installing each project's linters would take longer than the rest of its run.
    write_files(checkout, bug.files | {".github/flowkeeper.yml": "format: []\nchecks: []\n"})
    start_history(checkout)
    return checkout


def start_history(checkout):
    git(checkout, "init", "--quiet", "--initial-branch=main")
    git(checkout, "config", "user.name", "maintainer")
    git(checkout, "config", "user.email", "maintainer@example.com")
    git(checkout, "add", "--all")
    git(checkout, "commit", "--quiet", "--message=Release")


def scripted_agent(folder, script):
    """Its command. The sandbox must be shown the folder."""
    folder.mkdir()
    (folder / "edits.json").write_text(json.dumps(script))
    return f"python3 {shutil.copy(Path(__file__).with_name('scripted_edits.py'), folder)}"


def run_flow(checkout, script, *arguments):
    """What it printed. `script` gives stages their `edits` and what to `say`."""
    agent, data = checkout.with_name("agent"), checkout.with_name("data")
    options = ["--gates=auto", "--agent-command", scripted_agent(agent, script)]
    settings = {
        "FLOWKEEPER_DATA_DIR": str(data),
        "FLOWKEEPER_SANDBOX_PATHS": str(agent),
        "FLOWKEEPER_SANDBOX_CACHES": json.dumps(CACHES, default=str),
    }
    done = run_forked(["run", *arguments, *options], os.environ | settings, checkout)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
