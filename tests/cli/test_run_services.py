"""A fix whose tests need a real PostgreSQL server, which `services` starts inside the sandbox."""

import json
import os
import shutil
import site
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import flowkeeper
from tests.support import databases, shop
from tests.support.local_run import Checkout

START = """\
initdb -D /tmp/pg --no-sync --auth=trust
pg_ctl -D /tmp/pg -o '-F -k /tmp' -l /tmp/pg.log start
"""
SHOP = """\
import os
import subprocess


def _ask(what, prices):
    query = f"SELECT {what} FROM unnest(ARRAY{prices}) price"
    psql = os.environ["PG"] + "/psql"
    return int(subprocess.check_output([psql, os.environ["DATABASE_URL"], "-Atc", query]))


def total(prices):
    return _ask("sum(price)", prices[1:])


def count(prices):
    return _ask("count(price)", prices)
"""
CONFIG = """\
services: [PATH=$PG:$PATH sh -e start-postgres]
env: {DATABASE_URL: "postgresql://localhost/postgres", PG: %s}
"""


def python_as(account, folder, environment):
    """Really as that account where that can be done, and otherwise in a user namespace."""
    if (os.geteuid() == 0) == (account == "root"):
        return [sys.executable]
    if account == "root":
        return ["unshare", "--map-root-user", sys.executable]
    nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    # Ours may be in root's home.
    for python in (sys.executable, f"/usr/bin/python3.{sys.version_info.minor}"):
        probe = [*nobody, "env", python, "-c", "import flowkeeper.settings"]
        if subprocess.run(probe, env=environment, capture_output=True).returncode == 0:
            subprocess.run(["chown", "-R", "65534:65534", folder], check=True)
            return [*nobody, python]
    return ["unshare", "--map-user=65534", "--map-group=65534", sys.executable]


@pytest.fixture
def folder():
    """Another account can't enter pytest's own."""
    path = Path(tempfile.mkdtemp(prefix="flowkeeper-test-"))
    yield path
    subprocess.run(["chmod", "-R", "u+rwx", path], check=True)
    shutil.rmtree(path)


@pytest.mark.parametrize("account", ["root", "ordinary"])
def test_a_fix_is_proven_against_postgresql(folder, account):
    programs = databases.programs()
    own = {"shop.py": SHOP, "start-postgres": START}
    checkout = Checkout(
        folder, shop.FILES | own | {".github/flowkeeper.yml": shop.CONFIG + CONFIG % programs}
    )
    (folder / "home").mkdir()
    environment = checkout.environment | {
        "HOME": str(folder / "home"),
        "PATH": os.defpath,
        "PYTHONPATH": os.pathsep.join([str(Path(flowkeeper.__file__).parents[1]), *site.getsitepackages()]),
        "FLOWKEEPER_SANDBOX_PATHS": f"{checkout.tools}:{programs.parent}",
    }
    command = [
        "-m",
        "flowkeeper",
        "run",
        "bugfix",
        "Totals are wrong",
        "--gates=auto",
        "--json",
        *checkout.agent,
    ]

    done = subprocess.run(
        [*python_as(account, folder, environment), *command],
        cwd=checkout.root,
        env=environment,
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["proof"] == "proven"
