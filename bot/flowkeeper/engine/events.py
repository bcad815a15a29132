"""What can happen to a run. A person's event has been authorised before it gets here."""

from datetime import datetime
from typing import Literal

from flowkeeper.engine.attachments import Attachment
from flowkeeper.engine.data import Data, Sentence
from flowkeeper.engine.jobs import Outcome
from flowkeeper.engine.runtimes import VersionUsed


class Event(Data):
    at: datetime


class JobDone(Event):
    job: str
    outcome: Outcome
    # What its workspace lacked. None: it had no workspace.
    missing: list[Sentence] | None = None
    versions: list[VersionUsed] = []


class VersionsChosen(Event):
    """Ahead of a job's end, so that people are warned before its agent has spent anything."""

    versions: list[VersionUsed]


class Attached(Event):
    """The host has stored these, or has found that it can't."""

    attachments: list[Attachment]


class ImagesRefused(Event):
    # By an attachment's name, the model that didn't take it.
    models: dict[str, str]


class RoundPosted(Event):
    """People can now see the round. `at` is GitHub's time on its comment."""

    round: int
    comment: int | None = None


class ReviewsChanged(Event):
    """Anyone approved, or a review was dismissed."""

    review: int
    commit: str | None
    dismissed: bool = False


class BranchMoved(Event):
    head: str | None


class Retargeted(Event):
    target: str


class Closed(Event):
    number: int
    merged: bool = False


class CiChanged(Event):
    commit: str


class JobProgress(Event):
    """A runner elsewhere has a stage."""

    stage: str | None = None
    url: str
    activity: str = ""


class Claimed(Event):
    """A writer's own agent has an external job or, with nobody as `by`, has it no longer."""

    job: str
    by: str | None
    activity: str = ""


class Queued(Event):
    """A job waits for a worker or, with no place, has got one."""

    job: str
    place: int | None
    is_disk_full: bool = False


class Tick(Event):
    pass


class MadePublic(Event):
    """The repository was private when the run began."""


class BaseMoved(Event):
    """Someone pushed to the branch that the change is meant for."""


# Why the App can't work on a repository.
AccessLoss = Literal["suspended", "archived", "removed"]


class AccessChanged(Event):
    """Where the repository is now, and what keeps the App from it."""

    repository: str
    installation: int
    access_loss: AccessLoss | None = None


class Echo(Event):
    """A command came from the console. It is quoted on GitHub, where its comment would have been."""

    actor: str
    by_token: bool
    where: int
    line: str
    text: str


class Command(Event):
    # The same act always has the same key, however often it is delivered.
    key: str
    actor: str
    # The issue or pull request to reply on, and the review thread there, if it was given in one.
    where: int = 0
    thread: int | None = None
    text: str = ""
    # Of the teams that the run names as approvers, those that the actor is in.
    teams: list[str] = []
    # For a button: the latest round when it was made.
    round: int | None = None
    # Sent with a personal token, so its words may be an agent's.
    by_token: bool = False


class Approve(Command):
    via: Literal["command", "review", "button", "note"] = "command"
    comment: int | None = None
    # A review's id and commit, and whether it has been dismissed since.
    review: int | None = None
    commit: str | None = None
    dismissed: bool = False


class Thread(Data):
    """An inline review comment. `id` is that of the comment that began its thread."""

    id: int
    pull: int
    path: str
    line: int | None
    text: str


class Revise(Command):
    review: bool = False
    threads: list[Thread] = []


class AddNote(Command):
    pass


class Status(Command):
    pass


class Resume(Command):
    pass


class Retry(Command):
    """`text` names the stage, and may go on with a hint. Empty means the current stage."""

    @property
    def stage(self) -> str:
        return "".join(self.text.lower().split()[:1]).strip("`'\".,:")

    @property
    def hint(self) -> str:
        return "".join(self.text.split(maxsplit=1)[1:])


class Skip(Command):
    pass


class Cancel(Command):
    pass
