"""Which of the teams that runs wait for the viewer is in."""

import time
from functools import lru_cache

from flowkeeper.console.context import RequestContext
from flowkeeper.console.viewer import WritableRepo
from flowkeeper.github.app import App
from flowkeeper.github.client import GitHubError
from flowkeeper.github.repo import Repo
from flowkeeper.github.teams import Membership, membership
from flowkeeper.store import board

# This only sorts the board. An approval asks GitHub afresh.
REMEMBERED_SECONDS = 300


def teams_of(context: RequestContext) -> Membership:
    """An installation can look only into its own organisation's teams."""
    with context.bot.database.reading() as connection:
        awaited = board.awaited_teams(connection)
    by_owner = {repo.name.partition("/")[0].lower(): repo for repo in context.repos()}
    period = int(time.time() / REMEMBERED_SECONDS)
    answers = {
        team: _is_member(context.bot.app, repo, context.viewer.login, team, period)
        for team in awaited
        if (repo := by_owner.get(team.partition("/")[0]))
    }
    return Membership(
        teams=[team for team, answer in answers.items() if answer],
        unreadable=[team for team, answer in answers.items() if answer is None],
    )


@lru_cache(maxsize=4096)
def _is_member(app: App, repo: WritableRepo, login: str, team: str, _period: int) -> bool | None:
    """The board is still of use while GitHub is down."""
    try:
        found = membership(Repo(app, repo.installation, repo.id, repo.name), login, [team])
    except GitHubError:
        return None
    return None if found.unreadable else bool(found.teams)
