"""The last release, installed once from this repository's history into the ignored `.cache/` folder."""

import subprocess
import sys
import tempfile
from pathlib import Path

from flowkeeper.playground.service import ServiceProcess
from tests.support.downloads import CACHE, cache_entry
from tests.support.forking import ForkedService

COMMIT = "2c502c6"
ROOT = Path(__file__).parents[2]


class ReleasedService(ServiceProcess):
    """Runs the release, until it is upgraded."""

    is_upgraded = False

    def launch(self, *arguments, **variables):
        if self.is_upgraded:
            return ForkedService.launch(self, *arguments, **variables)
        return super().launch(*arguments, PYTHONPATH=str(released_packages()), **variables)

    @property
    def has_loaded_the_release(self):
        return str(released_packages().resolve()) in Path(f"/proc/{self.pid}/maps").read_text()


def released_packages() -> Path:
    """A folder for PYTHONPATH, with the release and the dependencies that it pinned."""
    with cache_entry(f"release-{COMMIT}-{sys.implementation.cache_tag}") as folder:
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                source, packages = Path(scratch, "source"), Path(scratch, "packages")
                _unpack(source)
                pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
                pip += ["--no-deps", "--no-compile", "--target", packages]
                subprocess.run([*pip, "--require-hashes", "-r", source / "requirements/run.txt"], check=True)
                subprocess.run([*pip, "--no-build-isolation", "--upgrade", source], check=True)
                packages.rename(folder)
        return folder


def _unpack(folder):
    archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, stdout=subprocess.PIPE)
    assert archive.returncode == 0, f"This clone lacks commit {COMMIT}. Run `git fetch --unshallow`."
    folder.mkdir()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
