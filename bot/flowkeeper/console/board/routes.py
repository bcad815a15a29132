"""The board, its stream, and the same runs as JSON."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import Response

from flowkeeper.console.board.filters import Filters
from flowkeeper.console.board.listing import OVERVIEW, listing, stamp
from flowkeeper.console.context import RequestContext, SignedIn
from flowkeeper.console.delays import delays
from flowkeeper.console.errors import HttpError
from flowkeeper.console.live import live_parts
from flowkeeper.runs.summary import RunList
from flowkeeper.store import board

pages, api = APIRouter(), APIRouter()
Asked = Annotated[Filters, Query()]


@api.get("/runs")
def list_runs(context: SignedIn, filters: Asked) -> RunList:
    """Runs, newest first. With `state=queued`, in the queue's order."""
    return listing(context, filters)


@pages.get("/")
def show_board(context: SignedIn, filters: Asked) -> Response:
    chosen = context.repos(filters.repository)
    with context.bot.database.reading() as connection:
        flows = board.flows(connection, [repo.id for repo in chosen])
    form = {"filters": filters, "repos": context.repos(), "flows": sorted({*flows, filters.flow} - {""})}
    try:
        return context.page("board/page.html", error=None, **form | _list(context, filters))
    except HttpError as error:
        return context.page("board/page.html", error.status, error=error, **form)


@pages.get("/board/live")
async def follow_board(context: SignedIn, filters: Asked) -> Response:
    return await live_parts(
        context,
        lambda now: (stamp(now, filters), delays(now)),
        lambda now: {"board": now.renderer.html("board/list.html", viewer=now.viewer, **_list(now, filters))},
    )


def _list(context: RequestContext, filters: Filters) -> dict[str, object]:
    found = listing(context, filters, grouped=True)
    return {
        "filters": filters,
        "found": found,
        "delays": delays(context),
        "phases": OVERVIEW,
        "max_count": board.MAX_COUNT,
    }
