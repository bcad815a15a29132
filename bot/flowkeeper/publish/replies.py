"""Posts the outbox's replies. Handlers only store them, so no command waits for a write to GitHub."""

import structlog

from flowkeeper.github.client import App, NoAccess, Refused
from flowkeeper.github.repo import Repo
from flowkeeper.publish.idempotent import comment_once
from flowkeeper.store import outbox
from flowkeeper.store.database import Database
from flowkeeper.store.writes import Writes

log = structlog.get_logger()


def post_replies(database: Database, app: App, thread: str) -> None:
    """Raises Unavailable when some are left to post later."""
    with database.reading() as connection:
        waiting = outbox.waiting(connection, thread)
    for reply_id, reply in waiting.items():
        repo = Repo(app, reply.installation, reply.repository_id, reply.repository)
        try:
            comment_once(repo, Writes(database, reply.key), "reply", reply.number, reply.body)
        except (Refused, NoAccess) as error:
            # A suspension is meant to be lifted.
            if isinstance(error, NoAccess) and error.access_loss == "suspended":
                raise
            log.warning("reply refused", repository=repo.name, number=reply.number, error=str(error))
        with database.writing() as connection:
            outbox.remove(connection, reply_id)
