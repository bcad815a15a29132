"""`flowkeeper run bugfix` on unconfigured projects. Only the agent's edits are scripted."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

import pytest

from tests.proof.bugs import RELEASED, SMALL
from tests.support.downloads import CACHE, cache_entry
from tests.support.projects import write_files

BUGS = RELEASED | SMALL


def source_archive(release):
    name, version = release.split("==")
    with cache_entry(f"pypi-{name}-{version}.tar.gz") as archive:
        if not archive.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                options = ["--quiet", "--no-deps", f"--no-binary={name}", f"--dest={scratch}"]
                subprocess.run([sys.executable, "-m", "pip", "download", *options, release], check=True)
                [fetched] = Path(scratch).iterdir()
                fetched.rename(archive)
        return archive


def git(checkout, *arguments):
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.check_output(["git", *arguments], cwd=checkout, env=env, text=True)


def check_out(bug, checkout):
    checkout.mkdir()
    if bug.release:
        archive = source_archive(bug.release)
        unpack = ["tar", "-xzf", archive, "--strip-components=1", "--no-same-owner", "-C", checkout]
        subprocess.run(unpack, check=True)
    write_files(checkout, bug.files)
    git(checkout, "init", "--quiet", "--initial-branch=main")
    git(checkout, "config", "user.name", "maintainer")
    git(checkout, "config", "user.email", "maintainer@example.com")
    git(checkout, "add", "--all")
    git(checkout, "commit", "--quiet", "--message=Release")


def agent_command(bug, folder):
    folder.mkdir()
    script = shutil.copy(Path(__file__).with_name("scripted_edits.py"), folder)
    (folder / "edits.json").write_text(json.dumps({"reproduce": asdict(bug.test), "fix": asdict(bug.fix)}))
    return f"python3 {script}"


@pytest.mark.parametrize("name", BUGS)
def test_the_fix_is_proven(name, tmp_path):
    bug, checkout, agent = BUGS[name], tmp_path / "checkout", tmp_path / "agent"
    check_out(bug, checkout)
    options = ["--gates=auto", "--json", "--agent-command", agent_command(bug, agent)]
    settings = {"FLOWKEEPER_DATA_DIR": str(tmp_path / "data"), "FLOWKEEPER_SANDBOX_PATHS": str(agent)}

    done = subprocess.run(
        [Path(sys.executable).with_name("flowkeeper"), "run", "bugfix", bug.task, *options],
        cwd=checkout,
        env=os.environ | settings,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stdout + done.stderr
    run = json.loads(done.stdout)
    assert run["proof"] == "proven"
    changed = git(checkout, "diff", "--name-only", "main", run["branch"]).splitlines()
    assert set(changed) == {bug.test.path, bug.fix.path}
