"""The work that keeps failing in a viewer's repositories, which the board and a run's page show."""

from typing import NamedTuple

from flowkeeper.console.context import RequestContext
from flowkeeper.store import failing_tasks

MOST_SHOWN = 5


class Delay(NamedTuple):
    queue: str
    # As in `owner/name#12`.
    subject: str
    since: float
    cause: str


def delays(context: RequestContext, run_id: str | None = None) -> list[Delay]:
    with context.bot.database.reading() as connection:
        tasks = failing_tasks.lasting(connection)
    return [
        Delay(task.queue, repo.name + (f"#{task.number}" if task.number else ""), task.since, task.cause)
        for task in tasks
        if (repo := context.viewer.repos.get(task.repository_id or 0)) and run_id in (None, task.run_id)
    ][:MOST_SHOWN]
