"""Questions about the git checkout that a command was started in."""

import getpass
import os
from pathlib import Path

from flowkeeper.cli.exits import refuse
from flowkeeper.definitions.config import RepoConfig
from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.git.checkout import ask, git
from flowkeeper.toolchains.detect import detect


def checkout_root(command: str) -> Path:
    found = git(Path(), "rev-parse", "--show-toplevel")
    if found.returncode:
        refuse(
            f"`flowkeeper {command}` works in a git checkout. Git says: {os.fsdecode(found.stderr).strip()}"
        )
    if ask(Path(), "rev-parse", "--show-object-format") == "sha256":
        refuse("This repository names its objects by SHA-256. Flowkeeper works only with SHA-1.")
    return Path(os.fsdecode(found.stdout).removesuffix("\n"))


def detect_in(root: Path) -> Toolchain:
    """From the files that are committed or could be."""
    listing = git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").stdout
    paths = [path for path in os.fsdecode(listing).split("\0") if (root / path).is_file()]
    return detect(paths, lambda path: (root / path).read_bytes(), RepoConfig(), with_linters=False)


def fork_point(root: Path, branch: str | None) -> str | None:
    """Where HEAD left the branch; with none named, the default branch."""
    for name in [branch] if branch else ["origin/HEAD", "origin/main", "origin/master", "main", "master"]:
        if commit := git(root, "merge-base", "--end-of-options", "HEAD", name).stdout:
            return commit.decode().strip()
    if branch:
        refuse(f"--against names {branch!r}, which is no branch or commit that shares history with HEAD.")
    return None


def user_name() -> str:
    """In a container, the user may have only a number."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return str(os.getuid())
