"""Deletes a comment's first try, where GitHub stored it so late that we had sent it again."""

import time
from collections.abc import Sequence

import structlog

from flowkeeper.github.app import App
from flowkeeper.github.client import GitHubError
from flowkeeper.github.models import Comment
from flowkeeper.github.repo import Repo
from flowkeeper.github.throttle import request_priority
from flowkeeper.publish.idempotent import REPEATED, Repeated, all_marked
from flowkeeper.store import missed
from flowkeeper.store.database import Database
from flowkeeper.store.pruning import DAY
from flowkeeper.store.writes import Writes

log = structlog.get_logger()


@request_priority("progress")
def delete_duplicates(database: Database, app: App) -> None:
    """Each thread is read at intervals that double, for a day."""
    now = time.time()
    with database.reading() as connection:
        due = missed.due_cursors(connection, REPEATED, now, Repeated)
    for each in due:
        try:
            _keep_one(database, Repo(app, each.installation, each.repository_id, each.repository), each)
        except GitHubError as error:
            log.warning("duplicates could not be deleted", repository=each.repository, error=str(error))
        with database.writing() as connection:
            if (age := now - each.at) > DAY:
                missed.discard_cursor(connection, each.bookmark)
            else:
                missed.put_cursor(connection, each.bookmark, now + age, each)


def _keep_one(database: Database, repo: Repo, repeated: Repeated) -> None:
    number, in_thread = repeated.number, repeated.in_thread
    comments: Sequence[Comment] = repo.review_comments(number) if in_thread else repo.comments(number)
    writes = Writes(database, repeated.scope)
    copies = {each.id for each in all_marked(repo, writes, repeated.key, comments)}
    # The recorded one is the one that is edited and linked to. Without it, another may be all that is left.
    if (kept := writes.get(repeated.key).id) in copies:
        for comment in copies - {kept}:
            (repo.delete_review_comment if in_thread else repo.delete_comment)(comment)
