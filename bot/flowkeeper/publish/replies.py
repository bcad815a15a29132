"""Posts the outbox's replies. Handlers only store them, so no command waits for a write to GitHub."""

import time

import structlog

from flowkeeper.github.app import App
from flowkeeper.github.client import DENIED, GitHubError, NoAccess, Refused
from flowkeeper.github.repo import Repo
from flowkeeper.publish.idempotent import answer_once
from flowkeeper.store import outbox
from flowkeeper.store.database import Database
from flowkeeper.store.writes import Writes

log = structlog.get_logger()

# Time for an operator to notice a 401 or 403, and to mend its cause.
KEPT_SECONDS = 12 * 3600


def is_worth_keeping(error: GitHubError, since: float) -> bool:
    """Whether an answer that has been due since then may yet get through."""
    if isinstance(error, NoAccess):
        # A suspension is meant to be lifted.
        return error.access_loss == "suspended"
    if isinstance(error, Refused):
        is_locked = "is locked" in str(error).lower()
        return error.status in DENIED and not is_locked and time.time() - since < KEPT_SECONDS
    return True


def post_replies(database: Database, app: App, thread: str) -> None:
    """Raises GitHubError when some are left to post later."""
    with database.reading() as connection:
        waiting = outbox.waiting(connection, thread)
    for reply_id, reply in waiting.items():
        repo = Repo(app, reply.installation, reply.repository_id, reply.repository)
        try:
            writes = Writes(database, reply.key)
            answer_once(repo, writes, "reply", reply.number, reply.body, reply.review_thread)
        except GitHubError as error:
            if is_worth_keeping(error, reply.stored_at):
                raise
            log.warning("reply refused", repository=repo.name, number=reply.number, error=str(error))
        with database.writing() as connection:
            outbox.remove(connection, reply_id)
