"""Where a run's code comes from and goes to: a repository on GitHub, or a person's checkout."""

import itertools
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from flowkeeper.engine.jobs import Blocked, CiSeen, CiWork, Job, Moved, Pushed, PushWork, Swept
from flowkeeper.engine.run import Run
from flowkeeper.git import pushing
from flowkeeper.git.repository import Remote, Repository
from flowkeeper.publish.standing import description
from flowkeeper.text.markdown import defuse_plain
from flowkeeper.text.secrets import redact

# Branches that may hold an agent's unreviewed code.
OUR_BRANCHES = ("flow/", "flow-")


class Home(Protocol):
    @property
    def repository(self) -> Repository:
        """The host's own copy."""

    def remote(self, *, fresh: bool = False) -> Remote: ...

    def push(self, run: Run, job: Job, work: PushWork) -> Pushed | Blocked | Moved: ...

    def sweep(self, run: Run) -> Swept: ...

    def ci(self, run: Run, work: CiWork) -> CiSeen: ...


def branch_name(number: int, title: str) -> str:
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()
    words = re.findall(r"[a-z0-9]+", plain)[:6]
    return "flow/" + ("-".join([str(number), *words] if number else words)[:50].rstrip("-") or "task")


@dataclass(frozen=True)
class Pusher:
    """The git half of a push, which is the same for every home."""

    home: Home
    run: Run
    job: Job
    work: PushWork
    secrets: Sequence[str] = ()

    def commit(self, author: pushing.Author) -> str:
        return pushing.make_commit(
            self.home.repository,
            tree=self.work.work.tree,
            documents={path: redact(text, self.secrets) for path, text in self.work.documents.items()},
            parent=self.work.expected or self.run.branch.parent,
            message=self._message(),
            author=author,
            when=self.job.created_at,
        ).commit

    def push(self, commit: str) -> str | Blocked | Moved:
        """The branch's name, once it is at the commit."""
        name = self.run.branch.name or self._free_name(commit)
        try:
            pushing.push(self.home.repository, self.home.remote(), commit, name, self.work.expected)
        except pushing.Moved:
            return Moved()
        except pushing.PushRefused as refused:
            return Blocked(refusal=str(refused))
        return name

    def _free_name(self, commit: str) -> str:
        subject = self.run.charter.subject
        wanted = branch_name(subject.number, subject.title)
        taken = self.home.repository.remote_branches(self.home.remote(), "flow")
        # Git can't have both a branch `flow` and branches under it.
        wanted = wanted.replace("/", "-") if "flow" in taken else wanted
        names = itertools.chain([wanted], (f"{wanted}-{number}" for number in itertools.count(2)))
        # A branch that is already at our commit is ours, from before a crash.
        return next(name for name in names if taken.get(name, commit) == commit)

    def _message(self) -> str:
        trailer = f"Flowkeeper-Run: {self.run.id}"
        if self.work.hand_over:
            title, body = description(self.run, self.secrets)
            paragraphs = (part.strip() for part in body.split("\n\n"))
            summary = next(
                (part for part in paragraphs if part[:1].isalpha() or re.match(r"`[^`]", part)), ""
            )
            return "\n\n".join(filter(None, [title, defuse_plain(summary[:2000]), trailer]))
        if self.work.work.tree == self.run.branch.tree:
            return f"Add the {self.job.stage} stage's document for review\n\n{trailer}"
        return f"Keep unverified work from the {self.job.stage} stage\n\n{trailer}"


@dataclass(frozen=True)
class CheckoutHome:
    repository: Repository
    folder: str
    secrets: Sequence[str]

    def remote(self, *, fresh: bool = False) -> Remote:
        return Remote(self.folder)

    def push(self, run: Run, job: Job, work: PushWork) -> Pushed | Blocked | Moved:
        pusher = Pusher(self, run, job, work, self.secrets)
        commit = pusher.commit(pushing.Author("Flowkeeper", "flowkeeper@localhost"))
        landed = pusher.push(commit)
        return Pushed(branch=landed, head=commit) if isinstance(landed, str) else landed

    def sweep(self, run: Run) -> Swept:
        """A checkout has no reviews."""
        return Swept()

    def ci(self, run: Run, work: CiWork) -> CiSeen:
        """Nor has it any CI."""
        return CiSeen()
