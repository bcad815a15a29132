"""Third-party material for tests, fetched once into the ignored `.cache/` folder."""

import fcntl
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

CACHE = Path(__file__).parents[2] / ".cache"


@contextmanager
def cache_entry(name: str) -> Iterator[Path]:
    """A path in the cache, which may not exist yet, locked against other pytest workers."""
    CACHE.mkdir(exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield CACHE / name


def npm_package(name: str, version: str) -> Path:
    """The unpacked package: the folder that holds its package.json. Treat it as read-only."""
    with cache_entry(f"npm-{name.replace('/', '+')}-{version}") as folder:
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                pack = ["npm", "pack", "--ignore-scripts", "--loglevel=error", f"{name}@{version}"]
                subprocess.run(pack, cwd=scratch, check=True)
                [archive] = Path(scratch).glob("*.tgz")
                unpacked = Path(scratch, "unpacked")
                unpacked.mkdir()
                subprocess.run(["tar", "-xzf", archive, "--strip-components=1", "-C", unpacked], check=True)
                unpacked.rename(folder)
        return folder


def python_packages(release: str) -> Path:
    """A folder for PYTHONPATH, with the release and all that it needs. Treat it as read-only."""
    with cache_entry(f"installed-{release.replace('==', '-')}-{sys.implementation.cache_tag}") as folder:
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                target = Path(scratch, "packages")
                install = ["-m", "uv", "pip", "install", "--quiet", f"--target={target}", release]
                subprocess.run(
                    [sys.executable, *install], env={"UV_NATIVE_TLS": "1", **os.environ}, check=True
                )
                target.rename(folder)
        return folder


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


def webhook_examples():
    """GitHub's real payloads, each with its event's name."""
    index = npm_package("@octokit/webhooks-examples", "7.6.1") / "api.github.com/index.json"
    return [
        (event["name"], example) for event in json.loads(index.read_text()) for example in event["examples"]
    ]
