"""The work that keeps failing in a viewer's repositories, which the board and a run's page show."""

from typing import NamedTuple

from flowkeeper.console.context import RequestContext
from flowkeeper.github.app import KEY_REFUSED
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
    # It holds up every repository, and is told to those who can write to one.
    everywhere = [
        Delay(task.queue, "GitHub", task.since, task.cause)
        for task in tasks
        if context.viewer.repos and not task.repository_id and task.cause.endswith(KEY_REFUSED)
    ]
    return (
        everywhere[:1]
        + [
            Delay(task.queue, repo.name + (f"#{task.number}" if task.number else ""), task.since, task.cause)
            for task in tasks
            if (repo := context.viewer.repos.get(task.repository_id or 0)) and run_id in (None, task.run_id)
        ][:MOST_SHOWN]
    )
