"""Questions about the git checkout that a command was started in."""

import getpass
import os
from pathlib import Path

from flowkeeper.cli.exits import refuse
from flowkeeper.definitions.catalog import kind_of
from flowkeeper.definitions.config import RepoConfig
from flowkeeper.definitions.rules import RULES_FOLDER
from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.git.checkout import ask, git
from flowkeeper.git.objects import SYMLINK, parse_listing
from flowkeeper.toolchains.detect import detect

DEFAULT_BRANCHES = "origin/HEAD", "origin/main", "origin/master", "main", "master"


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
    for name in [branch] if branch else DEFAULT_BRANCHES:
        if commit := git(root, "merge-base", "--end-of-options", "HEAD", name).stdout:
            return commit.decode().strip()
    if branch:
        refuse(f"--against names {branch!r}, which is no branch or commit that shares history with HEAD.")
    return None


def with_merged_rules(root: Path, definitions: dict[str, bytes]) -> dict[str, bytes]:
    """With the default branch's rules in place of their own, so that no branch says how it is judged."""
    listings = (
        git(root, "ls-tree", "-z", name, "--", f"{RULES_FOLDER}/") for name in (*DEFAULT_BRANCHES, "HEAD")
    )
    entries = parse_listing(next((each.stdout for each in listings if not each.returncode), b""))
    return {path: content for path, content in definitions.items() if kind_of(path) != "rule"} | {
        path: b"" if entry.mode == SYMLINK else git(root, "cat-file", "blob", entry.id).stdout
        for path, entry in entries.items()
        if kind_of(path) == "rule"
    }


def user_name() -> str:
    """In a container, the user may have only a number."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return str(os.getuid())
