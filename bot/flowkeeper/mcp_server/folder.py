"""A claimed stage's own checkout, apart from any of the person's. It is made and read as a runner's is."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from flowkeeper.engine.attachments import FOLDER
from flowkeeper.engine.protocol import AgentSpec, AttachedFile
from flowkeeper.git.repository import Repository
from flowkeeper.runner.bundle import Collected, collect
from flowkeeper.runner.checkout import Checkout, Collector
from flowkeeper.runner.file_stats import stats_at_start, touched_since
from flowkeeper.runner.leftovers import WORKBENCH
from flowkeeper.runner.workspace import MAKE_ARTIFACT_FOLDER
from flowkeeper.sandbox.output import Output

KEPT_SECONDS = 7 * 86_400
# Beside the checkout: its index and files as they were made, and a mark that the run has all of its work.
_INDEX, _STATS, _DELIVERED = "index", "stats.json", "delivered"


def file_name(text: str) -> str:
    """Names come from the server, which has no say in where files go."""
    return re.sub(r"[^\w.-]|^\.", "_", text) or "_"


@dataclass(frozen=True)
class OwnMachine:
    workspace: str

    def script(
        self, script: str, env: Mapping[str, str], stdin: bytes, output: Output, errors: Output
    ) -> bool:
        # An editor may have set git's variables for the person's own checkout.
        inherited = {
            name: os.environ[name] for name in ("PATH", "HOME", "XDG_CONFIG_HOME") if name in os.environ
        }
        done = subprocess.run(
            ["bash", "-c", script],
            cwd=self.workspace,
            env={**inherited, **env},
            input=stdin,
            capture_output=True,
        )
        output.add(done.stdout)
        errors.add(done.stderr)
        return done.returncode == 0


@dataclass(frozen=True)
class Folder:
    """One for each job, so a job that is claimed again finds its files as they were left."""

    home: Path
    history: Repository
    spec: AgentSpec

    @property
    def path(self) -> Path:
        return self.home / "checkout"

    def prepare(self) -> bool:
        """Whether it was there already."""
        was_there = (self.home / _INDEX).exists() and self.path.is_dir()
        if not was_there:
            shutil.rmtree(self.home, ignore_errors=True)
            self.path.mkdir(parents=True)
            (self.history.path / "packed-refs").touch()
            self._checkout(".git").populate(self.spec.commit)
            (self.home / _STATS).write_text(json.dumps(stats_at_start(self.path)))
            shutil.copy2(self.path / ".git/index", self.home / _INDEX)
        artifacts = {file_name(name): text for name, text in self.spec.artifacts.items()}
        # A link in a fork's code could otherwise lead these writes to any of the person's files.
        self._checkout(".git").script(MAKE_ARTIFACT_FOLDER, stdin="\0".join(artifacts).encode())
        for name, text in artifacts.items():
            (self.path / WORKBENCH / "artifacts" / name).write_text(text, encoding="utf-8")
        self._checkout(".git").script(f"rm -rf {FOLDER}")
        self.lay(self.spec.attachments)
        return was_there

    def lay(self, attachments: list[AttachedFile]) -> None:
        for file in attachments:
            (self.path / FOLDER).mkdir(parents=True, exist_ok=True)
            (self.path / FOLDER / file_name(file.name)).write_bytes(file.content)

    def collect(self) -> Collected:
        """The files as they are now, whatever was committed. Raises Failed."""
        saved = self.home / _STATS
        stats = json.loads(saved.read_text()) if saved.exists() else {}
        touched = touched_since({path: tuple(stat) for path, stat in stats.items()}, self.path)
        with tempfile.TemporaryDirectory(dir=self.home) as scratch:
            checkout = self._checkout(f"{scratch}/git")
            collector = Collector(checkout, self.spec, str(self.home), excludes=self._ignored_by_person())
            return collect(collector, touched, ["."])

    def mark_delivered(self) -> None:
        (self.home / _DELIVERED).touch()

    def _checkout(self, git_dir: str) -> Checkout:
        return Checkout(OwnMachine(str(self.path)), [str(self.history.path)], git_dir)

    def _ignored_by_person(self) -> str:
        """Their own list of files to ignore keeps an editor's settings, or a .env, out of the work."""
        asked = ["git", "config", "--global", "--includes", "--path", "core.excludesFile"]
        listed = subprocess.run(
            asked, cwd=self.home, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/ignore")
        return listed.stdout.strip() or str(usual)


def clear_delivered(parent: Path) -> None:
    for mark in parent.glob(f"*/{_DELIVERED}"):
        with suppress(OSError):
            if mark.stat().st_mtime < time.time() - KEPT_SECONDS:
                shutil.rmtree(mark.parent)
