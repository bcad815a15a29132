"""Copies commits out of a partial clone, from which git itself refuses to fetch."""

import shutil
from pathlib import Path

from flowkeeper.git import checkout, program
from flowkeeper.git.objects import tags_behind
from flowkeeper.git.program import GitError

# `git blame` needs every version of a file, but a long history may be too large to download.
LONG_HISTORY = 10_000
RECENT_COMMITS = 100
_MARK = "partial"
# A tree comes first, and only then are its files known to be missing.
_ROUNDS = 2


def is_partial(repository: Path) -> bool:
    """Whether the host's copy may lack the files of old commits."""
    return (repository / _MARK).exists()


def promisors(folder: Path) -> list[str]:
    """The remotes from which a clone gets what it lacks."""
    listed = checkout.ask(folder, "config", "--bool", "--get-regexp", r"^remote\..*\.promisor$").splitlines()
    names = [line[len("remote.") : -len(".promisor true")] for line in listed if line.endswith(" true")]
    return names or checkout.ask(folder, "config", "extensions.partialClone").split()


def copy(folder: Path, repository: Path, ref: str, known: list[str]) -> str | None:
    """The commit at `ref`, with its history and tags. `known` are commits that were copied before."""
    commit = checkout.ask(folder, "rev-parse", "--quiet", "--verify", f"{ref}^{{commit}}")
    if not commit:
        return None
    (repository / _MARK).touch()
    clone = _Clone(folder, repository)
    count = int(checkout.ask(folder, "rev-list", "--count", commit, "--") or 1)
    count = count if count < LONG_HISTORY else RECENT_COMMITS
    if clone.download(commit, count) and (reason := clone.download(commit, 1)):
        raise GitError(
            f"This partial clone lacks files of {commit[:7]}, and its remote did not give them: {reason}"
        )
    tags = tags_behind(lambda *args: checkout.git(folder, *args).stdout, commit)
    shallow = checkout.git_path(folder, "shallow")
    # What lies behind a commit may have grown since it was copied.
    behind = [] if (repository / "shallow").exists() else [f"^{each}" for each in known]
    history = clone.objects([commit, *behind, *tags.values()])
    clone.copy({*history, *clone.objects([commit], f"--max-count={count}")})
    if shallow.exists():
        shutil.copy(shallow, repository)
    else:
        (repository / "shallow").unlink(missing_ok=True)
    updates = "".join(f"update {name} {target}\n" for name, target in tags.items())
    program.run(
        repository, "update-ref", "--stdin", stdin=updates.encode(errors="surrogateescape"), ok=(0, 128)
    )
    return commit


class _Clone:
    """The person's git, with their credentials. It writes to the host's copy, and their clone stays small."""

    def __init__(self, folder: Path, repository: Path) -> None:
        self._folder, self._repository = folder, repository
        theirs = str(checkout.git_path(folder, "objects")).replace("\\", "\\\\").replace('"', '\\"')
        self._env = {
            "GIT_OBJECT_DIRECTORY": str(repository / "objects"),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{theirs}"',
            "GIT_NO_REPLACE_OBJECTS": "1",
            "GIT_TERMINAL_PROMPT": "0",
        }

    def objects(self, revisions: list[str], *options: str) -> list[str]:
        """Ids, of which a missing one begins with `?`."""
        asked = "rev-list", "--objects", "--no-object-names", "--missing=print", *options, "--stdin"
        return self._git(*asked, lines=revisions).split()

    def download(self, commit: str, count: int) -> str:
        """Gets what the last so many commits lack. Returns why it could not, or nothing."""
        options = "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--no-auto-gc", "--stdin"
        settings = "-c", "fetch.negotiationAlgorithm=noop", "-c", "fetch.writeCommitGraph=false"
        reason = "They are not there."
        for remote in promisors(self._folder) * _ROUNDS:
            if not (missing := self._missing(commit, count)):
                return ""
            try:
                self._git(*settings, "fetch", "--filter=blob:none", *options, "--", remote, lines=missing)
            except GitError as error:
                reason = str(error)
        return reason if self._missing(commit, count) else ""

    def copy(self, objects: set[str]) -> None:
        asked = "".join(f"{each}\n" for each in objects if not each.startswith("?")).encode()
        answers = program.run(self._repository, "cat-file", "--batch-check=", stdin=asked).stdout.decode()
        if lacking := answers.split()[::2]:
            self._git("pack-objects", "--quiet", str(self._repository / "objects/pack/pack"), lines=lacking)

    def _missing(self, commit: str, count: int) -> list[str]:
        return [each[1:] for each in self.objects([commit], f"--max-count={count}") if each.startswith("?")]

    def _git(self, *args: str, lines: list[str]) -> str:
        stdin = "".join(f"{line}\n" for line in lines).encode()
        done = checkout.git(self._folder, *args, stdin=stdin, env=self._env)
        if done.returncode:
            raise program.failure("fetch", done.stderr, self._repository)
        return done.stdout.decode()
