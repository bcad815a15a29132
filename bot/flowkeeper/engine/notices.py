"""Things that a run says once. `publish` has the words for each."""

from typing import Literal

from flowkeeper.engine.data import Data
from flowkeeper.engine.events import Echo
from flowkeeper.engine.versions import Changes, Remark
from flowkeeper.engine.waits import Round, Stop

NoticeKind = Literal[
    # The run's own news
    "gate", "hold", "unproven", "stop", "artifact", "ended", "withheld", "relocated", "stays-draft",
    "thread-reply", "review-request", "question", "human", "disclose", "reminder", "review",
    "base-conflict", "left-behind", "access-lost", "external", "superseded", "continued", "left-unread",
    # Replies to a command
    "status", "noted", "no-gate", "approved-earlier", "approved-dismissed", "needs-command", "has-ended",
    "is-running", "at-gate", "budget-cap", "unknown-stage", "not-skippable", "old-button",
    "not-an-approver", "approval-counted", "echo", "unread", "approved-with-note", "elsewhere",
]  # fmt: skip


class Notice(Data):
    kind: NoticeKind
    # The issue or pull request that it goes on.
    where: int
    to: list[str] = []
    stage: str | None = None
    text: str = ""
    # The job that made `text`, under whose key the whole of it is stored.
    source: str = ""
    round: Round | None = None
    stop: Stop | None = None
    thread: int | None = None
    # The file that the thread is about.
    path: str = ""
    changes: Changes | None = None
    # Notes that no agent will get.
    unread: list[Remark] = []
    echo: Echo | None = None
    # Made while the run was confidential, so only its kind may be shown in public.
    private: bool = False
