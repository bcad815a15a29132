"""A person's checkout, worked on with plain git."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

PLAIN_GIT = {
    "PATH": os.environ["PATH"],
    "HOME": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "maintainer",
    "GIT_AUTHOR_EMAIL": "maintainer@example.com",
    "GIT_COMMITTER_NAME": "maintainer",
    "GIT_COMMITTER_EMAIL": "maintainer@example.com",
}


@dataclass
class Link:
    target: str


@dataclass
class Checkout:
    path: Path

    @classmethod
    def create(cls, path, *options):
        path.mkdir()
        checkout = cls(path)
        checkout.git("init", "--initial-branch=main", *options)
        return checkout

    def git(self, *args, stdin=b""):
        done = subprocess.run(["git", *args], cwd=self.path, env=PLAIN_GIT, input=stdin, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode(errors="surrogateescape").strip()

    def write(self, files):
        """Each value is text, bytes, a Link, or None to delete."""
        for name, content in files.items():
            path = self.path / name
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)
            if content is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Link):
                path.symlink_to(content.target)
            elif content is not None:
                path.write_bytes(content.encode() if isinstance(content, str) else content)

    def commit(self, files, on=None):
        if on:
            self.git("checkout", "--force", "--detach", on)
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message=Change")
        return self.git("rev-parse", "HEAD")

    def bundle(self, *revisions):
        file = self.path.parent / "change.bundle"
        self.git("bundle", "create", str(file), *revisions)
        return file.read_bytes()
