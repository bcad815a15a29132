"""Where a run's code comes from and goes to: a repository on GitHub, or a person's checkout."""

import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from flowkeeper.caching import cached_property
from flowkeeper.definitions.config import DEFAULT_PREFIX, RepoConfig
from flowkeeper.engine.jobs import Blocked, CiSeen, CiWork, Job, Moved, Pushed, PushWork, Swept
from flowkeeper.engine.run import Run
from flowkeeper.git import checkout, lfs_transfer, pushing
from flowkeeper.git.committing import FLOWKEEPER
from flowkeeper.git.objects import folders_of
from flowkeeper.git.program import GitError, RemoteDown, SignInRefused
from flowkeeper.git.repository import GitRemote, Repository
from flowkeeper.git.source import Source
from flowkeeper.github.client import Denied
from flowkeeper.remotes.commit_messages import message_for
from flowkeeper.settings import Settings
from flowkeeper.text.secrets import redact


class NotServed(Exception):
    def __init__(self, owner: str) -> None:
        super().__init__(
            f"This Flowkeeper does not serve {owner}. Its operator can set FLOWKEEPER_ALLOWED_OWNERS."
        )
        self.owner = owner


class Remote(Protocol):
    @property
    def repository(self) -> Repository:
        """The host's own copy."""

    def git_remote(self, *, after_failure: bool = False) -> GitRemote: ...

    def denial_may_pass(self, work: str) -> bool:
        """Counts a 401 or 403 that git got for this piece of work. False once they have gone on too long."""

    def source(self, run: Run) -> Source: ...

    def admit(self) -> None:
        """Raises NotServed where nothing may be spent."""

    def push(self, run: Run, job: Job, work: PushWork) -> Pushed | Blocked | Moved: ...

    def sweep(self, run: Run) -> Swept: ...

    def ci(self, run: Run, work: CiWork) -> CiSeen: ...


def wait_out_denial(remote: Remote, work: str, error: Exception) -> None:
    """Raises Denied if git got a 401 or 403 that may pass."""
    if isinstance(error, SignInRefused | pushing.PushDenied) and remote.denial_may_pass(work):
        remote.git_remote(after_failure=True)
        raise Denied(str(error)) from None


def branch_name(number: int, title: str, prefix: str = DEFAULT_PREFIX) -> str:
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()
    words = re.findall(r"[a-z0-9]+", plain)[:6]
    return prefix + ("-".join([str(number), *words] if number else words)[:50].rstrip("-") or "task")


def possible_branch(remote: Remote, wanted: str) -> tuple[str, dict[str, str]]:
    """The name in a form that the remote can hold, and the heads of the branches that are named like it."""
    taken = remote.repository.remote_branches(remote.git_remote(), wanted.partition("/")[0])
    # Git can't have both a branch `flow` and branches under it.
    return wanted if taken.keys().isdisjoint(folders_of(wanted)) else wanted.replace("/", "-"), taken


def is_our_branch(name: str, config: RepoConfig) -> bool:
    """Such a branch may hold an agent's unreviewed code. So may one from before the prefix was set."""
    prefixes = DEFAULT_PREFIX, config.branch_prefix
    return name.startswith((*prefixes, *(prefix.replace("/", "-") for prefix in prefixes)))


@dataclass(frozen=True)
class Pusher:
    """The git half of a push, which is the same for every remote."""

    remote: Remote
    run: Run
    job: Job
    work: PushWork
    author: pushing.Author
    secrets: Sequence[str] = ()

    @property
    def parent(self) -> str:
        replaced = self.work.replaces
        return replaced.parent if replaced else self.work.expected or self.run.branch.parent

    def commit(self) -> str:
        return pushing.make_commit(
            self.remote.repository,
            tree=self.work.work.tree,
            documents={path: redact(text, self.secrets) for path, text in self.work.documents.items()},
            parent=self.parent,
            message=message_for(self.run, self.job, self.work, self.author, self.secrets),
            author=self.author,
            # If a first push lands unheard, a later job must make the same commit to know the branch again.
            when=self.job.created_at if self.work.expected else self.run.spec.started_at,
            merges=self.work.second_parent,
        ).commit

    def push(self, commit: str) -> str | Blocked | Moved:
        """The branch's name, once it is at the commit."""
        try:
            lfs_transfer.send(
                self.remote.source(self.run),
                self.remote.repository,
                self.run.spec.origin,
                self.parent,
                self.work.work.tree,
            )
        except RemoteDown:
            raise
        except GitError as error:
            self._wait_out(error)
            return Blocked(refusal=f"The change's LFS files could not be uploaded. {error}")
        # A branch that is already at our commit is ours, from before a crash.
        name = self.run.branch.name or next(name for name, head in self.names() if head in (None, commit))
        try:
            self.move(name, commit)
        except pushing.BranchElsewhere:
            return Moved()
        except pushing.PushRefused as refused:
            self._wait_out(refused)
            return Blocked(refusal=str(refused))
        return name

    def _wait_out(self, error: Exception) -> None:
        wait_out_denial(self.remote, f"{self.run.id} {self.job.key}", error)

    def move(self, branch: str, commit: str) -> None:
        remote, work = self.remote, self.work
        pushing.push(
            remote.repository,
            remote.git_remote(),
            commit,
            branch,
            work.expected,
            replaces=bool(work.replaces),
        )

    def names(self) -> Iterator[tuple[str, str | None]]:
        """The names that a new branch could have, each with its head if it is taken."""
        spec = self.run.spec
        wanted = branch_name(spec.subject.number, spec.subject.title, spec.config.branch_prefix)
        wanted, taken = possible_branch(self.remote, wanted)
        names = itertools.chain([wanted], (f"{wanted}-{number}" for number in itertools.count(2)))
        return ((name, taken.get(name)) for name in names)


@dataclass(frozen=True)
class CheckoutRemote:
    repository: Repository
    folder: str
    secrets: Sequence[str]
    settings: Settings

    def denial_may_pass(self, work: str) -> bool:
        return False

    def git_remote(self, *, after_failure: bool = False) -> GitRemote:
        return GitRemote(self.folder)

    def source(self, run: Run) -> Source:
        return self._source

    @cached_property
    def _source(self) -> Source:
        return Source.of_checkout(self.settings, Path(self.folder))

    def admit(self) -> None:
        """The keys are the person's own."""

    def push(self, run: Run, job: Job, work: PushWork) -> Pushed | Blocked | Moved:
        author = checkout.author(Path(self.folder)) or FLOWKEEPER
        pusher = Pusher(self, run, job, work, author, self.secrets)
        commit = pusher.commit()
        landed = pusher.push(commit)
        return Pushed(branch=landed, head=commit) if isinstance(landed, str) else landed

    def sweep(self, run: Run) -> Swept:
        """A checkout has no reviews."""
        return Swept()

    def ci(self, run: Run, work: CiWork) -> CiSeen:
        """Nor has it any CI."""
        return CiSeen()
