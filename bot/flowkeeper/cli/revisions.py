"""Finds in a checkout the commits that `flowkeeper prove` or `trial` is asked about."""

import re
from dataclasses import dataclass
from pathlib import Path

from flowkeeper.cli.checkout import checkout_root
from flowkeeper.cli.exits import refuse
from flowkeeper.git.checkout import git, has_uncommitted_changes

DEEPEN = "This clone is shallow. Get its history with `git fetch --unshallow`."
MAX_HISTORY = 2000
_RANGE = re.compile(r"([^:]*?)\.\.\.?(.*)")


@dataclass(frozen=True)
class CommittedChange:
    since: str
    commit: str
    title: str
    # A merge that is judged against its first parent.
    is_merge: bool = False
    # It ends at HEAD, and the working tree has more.
    is_unfinished: bool = False


@dataclass(frozen=True)
class Revisions:
    root: Path
    # As the person wrote them.
    name: str
    base: str | None

    def change(self) -> CommittedChange:
        commit = self._commit(self.name)
        parents, _, title = self._ask("log", "-1", "--format=%P%n%s", commit, "--").partition("\n")
        since = parents.partition(" ")[0] if self.base is None else self._fork(commit, self.base)
        if not since:
            refuse(self._with_remedy(f"{self.name!r} has no parent to be compared with."))
        is_unfinished = commit == self._find("HEAD") and has_uncommitted_changes(self.root)
        return CommittedChange(since, commit, title, self.base is None and " " in parents, is_unfinished)

    def head(self) -> str:
        return self._commit(self.name)

    def history(self) -> list[CommittedChange]:
        return self.commits() or refuse(
            self._with_remedy(f"{self.name!r} has no parent to be compared with.")
        )

    def commits(self) -> list[CommittedChange]:
        """The commits that have one parent, newest first."""
        commit = self._commit(self.name)
        span = commit if self.base is None else f"{self._fork(commit, self.base)}..{commit}"
        options = "--no-merges", "--min-parents=1", f"--max-count={MAX_HISTORY}", "--format=%P %H %s"
        lines = self._ask("log", *options, span, "--")
        fields = (line.split(" ", 2) for line in lines.split("\n") if line)
        return [CommittedChange(since, commit, title) for since, commit, title in fields]

    @property
    def is_shallow(self) -> bool:
        return self._ask("rev-parse", "--is-shallow-repository") == "true"

    def _fork(self, commit: str, base: str) -> str:
        fork = self._ask("merge-base", self._commit(base), commit)
        if not fork:
            refuse(self._with_remedy(f"{self.name!r} shares no history with {base!r}."))
        if fork == commit:
            refuse(
                f"{base!r} already holds {self.name!r}, so there is no change between them. "
                "Name an earlier base, or none to judge that commit against its parent."
            )
        return fork

    def _commit(self, name: str) -> str:
        return self._find(name) or refuse(self._why_unknown(name))

    def _why_unknown(self, name: str) -> str:
        if name == "HEAD":
            return "This checkout has no commit yet."
        if self._find(f"origin/{name}"):
            return f"This checkout has no branch {name!r}. Did you mean 'origin/{name}'?"
        return self._with_remedy(f"{name!r} names no commit, branch or tag in this checkout.")

    def _find(self, name: str) -> str:
        # In `:/text`, a suffix would be read as part of the text.
        found = self._ask("rev-parse", "--quiet", "--verify", "--end-of-options", name)
        is_one = re.fullmatch(r"[0-9a-f]+", found)
        return self._ask("rev-parse", "--quiet", "--verify", f"{found}^{{commit}}") if is_one else ""

    def _with_remedy(self, what: str) -> str:
        return f"{what} {DEEPEN}" if self.is_shallow else what

    def _ask(self, *args: str) -> str:
        """Empty where git finds nothing."""
        done = git(self.root, "-c", "log.showSignature=false", *args)
        return "" if done.returncode else done.stdout.decode(errors="replace").rstrip("\n")


def read_revisions(commit: str, base: str | None) -> Revisions:
    """The range `a..b` stands for `b --base a`."""
    if ends := _RANGE.fullmatch(commit):
        if base is not None:
            refuse(f"The range {commit!r} names a base already. Give either a range or --base.")
        base, commit = ends[1] or "HEAD", ends[2] or "HEAD"
    return Revisions(checkout_root("prove"), commit, base)
