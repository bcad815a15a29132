"""A small disk, a job that takes too much, and a git cache after a power cut."""

import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from flowkeeper.playground.model import Reply, call
from flowkeeper.playground.service import ServiceProcess
from tests.chaos.fleet import ON_SMALL_DISK
from tests.support.conversation import running_bench, until
from tests.support.damage import DAMAGES

MB = 1 << 20


class OnSmallDisk(ServiceProcess):
    """The database stays outside, where the test can read it."""

    def launch(self, *arguments):
        self.data_dir = self.log.with_name("disk")
        self.data_dir.mkdir()
        command = [*ON_SMALL_DISK, self.data_dir, sys.executable, "-u", "-m", "flowkeeper", *arguments]
        environment = self.environment | {"FLOWKEEPER_DATA_DIR": str(self.data_dir)}
        with self.log.open("ab") as log:
            return subprocess.Popen(command, env=environment, cwd=self.log.parent, stdout=log, stderr=log)

    @property
    def disk(self):
        disk = Path(f"/proc/{self.pid}/root{self.data_dir}")
        assert shutil.disk_usage(disk).total == 256 * MB, "This is not the small disk."
        return disk


@pytest.fixture(scope="module")
def bench(tmp_path_factory, no_model_variables, database):
    with running_bench(
        tmp_path_factory.mktemp("small"), process=OnSmallDisk, sandbox_megabytes=256
    ) as running:
        yield running


def with_test_command(command, setup=""):
    config = f"setup: [{setup}]\ntest: {command}; python3 run_tests.py {{TESTS}} --junit {{REPORT}}\n"
    return {".github/flowkeeper.yml": config}


@pytest.mark.parametrize(
    "filler", ["cat /dev/zero > big; sleep 60", "exec 3> ~/big; rm ~/big; cat /dev/zero >&3; sleep 60"]
)
def test_the_job_that_fills_the_disk_is_stopped_and_another_repositorys_run_goes_on(bench, new_repo, filler):
    greedy, other = new_repo(with_test_command(filler)), new_repo()
    with other.agents.paused_in("analyze"):
        other.report_bug().comment("/flow bugfix")
        greedy.target.open_issue("Totals are wrong", "", by="maintainer").comment("/flow bugfix")
        until(greedy.unread)
    bench.settle()

    assert "`/flow resume`" in greedy.expect("This job filled the disk")
    other.expect("is the plan right?")


def test_a_job_that_fills_the_disk_and_clears_up_after_itself_is_blamed_too(new_repo):
    repo = new_repo(with_test_command("while true; do cat /dev/zero > big; rm big; done"))

    repo.report_bug().comment("/flow bugfix")

    # The words depend on whether it was measured in time.
    repo.expect("write less, or ask the operator for more room")


def test_an_agent_that_fills_the_disk_keeps_the_work_of_its_earlier_turns(bench, repo):
    repo.start()
    command = "if [ -e kept.py ]; then cat /dev/zero > ~/big; sleep 60; else echo 'KEPT = 1' > kept.py; fi"
    repo.agents.plan("fix", answer=Reply(calls=[call("run", command=command)]))

    repo.pull.comment("/flow approve")

    repo.expect("This job filled the disk")
    assert "kept.py" in str(repo.pull.files)


def test_a_repository_that_is_too_large_for_the_disk_is_named_at_once(bench, new_repo):
    repo, ballast = new_repo({"large": random.Random(0).randbytes(33 * MB)}), bench.service.disk / "ballast"
    with ballast.open("wb") as file:
        os.posix_fallocate(file.fileno(), 0, max(shutil.disk_usage(ballast).free - 80 * MB, 1))
    try:
        repo.report_bug().comment("/flow bugfix")
    finally:
        ballast.unlink()

    repo.expect("the disk of Flowkeeper's data folder has no room")


def test_caches_give_way_and_the_runs_that_had_them_go_on(bench, new_repo):
    repos = [
        new_repo(with_test_command("true", setup="head -c 90M /dev/zero > ~/packages")) for _ in range(3)
    ]
    for repo in repos:
        repo.start()

    repos[0].pull.comment("/flow approve")

    repos[0].expect("ready to merge?")


def test_a_disk_that_something_else_has_filled_is_named_and_stops_no_run(bench, repo):
    ballast, ready = bench.service.disk / "ballast", f"{bench.service.url}/readyz"
    with repo.agents.paused_in("analyze"):
        repo.report_bug().comment("/flow bugfix")
        with ballast.open("wb") as file:
            # What the caches give up is taken too.
            def is_said():
                more = shutil.disk_usage(ballast).free - 8 * MB
                os.posix_fallocate(file.fileno(), 0, ballast.stat().st_size + max(more, 1))
                return "disk is full" in repo.status

            until(is_said)
        assert "The disk is full" in httpx.get(ready, trust_env=False).text
        ballast.unlink()
    bench.settle()

    repo.expect("is the plan right?")
    assert httpx.get(ready, trust_env=False).text == "ok" and "disk" not in repo.status


def test_shared_memory_counts_toward_the_limit(repo):
    hold = "import mmap, time; m = mmap.mmap(-1, 400 << 20); m[::4096] = bytes(102400); time.sleep(60)"
    repo.agents.plan("analyze", run=f"python3 -c '{hold}'")

    repo.start()

    assert "limit of 256 MB" in str(repo.agents.requests[-1])


def test_a_damaged_git_cache_is_rebuilt_and_the_run_goes_on(bench, repo):
    cache = bench.service.disk / f"repositories/{repo.id}.git"
    repo.start()
    DAMAGES["empty files"](cache)
    repo.start()
    DAMAGES["truncated packs"](cache)
    with repo.agents.paused_in("fix"):
        repo.pull.comment("/flow approve")
        DAMAGES["empty objects"](cache)
    bench.settle()

    repo.expect("Receipt: proven")
    assert len(repo.agents.prompts("fix")) == 1
