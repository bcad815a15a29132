"""The board, its stream, and the same runs as JSON."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import Response

from flowkeeper.console.board.filters import Filters
from flowkeeper.console.board.listing import OVERVIEW, listing, stamp
from flowkeeper.console.live import live_parts
from flowkeeper.console.trouble import Trouble
from flowkeeper.console.visit import Visit, Visitor
from flowkeeper.service.run_summary import RunList
from flowkeeper.store import board

pages, api = APIRouter(), APIRouter()
Asked = Annotated[Filters, Query()]


@api.get("/runs")
def list_runs(visit: Visitor, filters: Asked) -> RunList:
    """Runs, newest first. With `state=queued`, in the queue's order."""
    return listing(visit, filters)


@pages.get("/")
def show_board(visit: Visitor, filters: Asked) -> Response:
    chosen = visit.places(filters.repository)
    with visit.bot.database.reading() as connection:
        flows = board.flows(connection, [place.id for place in chosen])
    form = {"filters": filters, "places": visit.places(), "flows": sorted({*flows, filters.flow} - {""})}
    try:
        return visit.page("board/page.html", trouble=None, **form | _list(visit, filters))
    except Trouble as trouble:
        return visit.page("board/page.html", trouble.status, trouble=trouble, **form)


@pages.get("/board/live")
def follow_board(visit: Visitor, filters: Asked) -> Response:
    visit.places(filters.repository)
    filters.read(visit)
    return live_parts(
        visit,
        lambda now: stamp(now, filters),
        lambda now: {"board": now.look.html("board/list.html", viewer=now.viewer, **_list(now, filters))},
    )


def _list(visit: Visit, filters: Filters) -> dict[str, object]:
    found = listing(visit, filters, grouped=True)
    return {"filters": filters, "found": found, "phases": OVERVIEW, "max_count": board.MAX_COUNT}
