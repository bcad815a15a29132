"""The runs that the filters ask for, for the page and for the API."""

from dataclasses import dataclass

from sqlalchemy import Connection

from flowkeeper.console.board.filters import Filters, cursor
from flowkeeper.console.board.summaries import summary
from flowkeeper.console.board.teams import teams_of
from flowkeeper.console.context import RequestContext
from flowkeeper.github.teams import Membership
from flowkeeper.runs.summary import RunCounts, RunList
from flowkeeper.store import board, claims
from flowkeeper.store.board import Key, RunVersion, Search, View
from flowkeeper.store.database import snapshot

COUNTED: tuple[View, ...] = ("mine", "waiting", "running", "queued", "finished", "failed")
OVERVIEW: tuple[View, ...] = ("waiting", "running", "queued", "finished")
ROWS_IN_OVERVIEW = 6


@dataclass(frozen=True)
class Found:
    """All that a list depends on. Finding it reads no run's state, so a live page can ask often."""

    ids: list[str]
    run_versions: dict[str, RunVersion]
    places: dict[str, int | None]
    counts: RunCounts
    next: str | None
    teams: Membership


def stamp(context: RequestContext, filters: Filters) -> Found:
    teams = teams_of(context)
    with snapshot(context.bot.database) as connection:
        return _find(connection, context, filters, teams, grouped=True)


def listing(context: RequestContext, filters: Filters, *, grouped: bool = False) -> RunList:
    """With `grouped` and no state asked for, it has the first few of each phase."""
    teams = teams_of(context)
    with snapshot(context.bot.database) as connection:
        found = _find(connection, context, filters, teams, grouped=grouped)
        runs = sorted(board.load(connection, found.ids), key=lambda run: found.ids.index(run.id))
        claimed = claims.under_way(connection, runs)
    rows = [
        summary(context, run, found.run_versions[run.id], found.places[run.id], claimed[run.id], teams.teams)
        for run in runs
    ]
    return RunList(runs=rows, counts=found.counts, next=found.next, unchecked_teams=teams.unreadable)


def _find(
    connection: Connection, context: RequestContext, filters: Filters, teams: Membership, *, grouped: bool
) -> Found:
    repositories = [place.id for place in context.places(filters.repository)]
    number, after = filters.read(context)
    login, places = context.viewer.login.lower(), context.bot.stage_jobs.places()
    search = Search(connection, repositories, login, teams.teams, filters.flow, number, places)
    counts = {view: search.count(view) for view in COUNTED}

    def keys_of(view: View, most: int, after: Key | None = None) -> list[Key]:
        return search.queue(most, after) if view == "queued" else search.newest(view, most, after)

    if grouped and filters.view == "all":
        keys = [key for view in OVERVIEW if counts[view] for key in keys_of(view, ROWS_IN_OVERVIEW)]
        following = None
    else:
        keys = keys_of(filters.view, filters.limit + 1, after)
        keys, following = keys[: filters.limit], cursor(keys[-2]) if len(keys) > filters.limit else None
    ids = [key.id for key in keys]
    run_versions, own_places = board.run_versions(connection, ids), {each: places.get(each) for each in ids}
    return Found(ids, run_versions, own_places, RunCounts.model_validate(counts), following, teams)
