"""Keeps the parts of a page up to date, by server-sent events. static/console.js is the other end."""

import json
from collections.abc import AsyncIterator, Callable, Mapping

import anyio
from sse_starlette import EventSourceResponse
from starlette.concurrency import run_in_threadpool

from flowkeeper.console.context import RequestContext
from flowkeeper.console.errors import HttpError

# A run may be changed by another machine, so only the database knows.
POLL_SECONDS = 0.5


def live_parts(
    context: RequestContext,
    stamp: Callable[[RequestContext], object],
    parts: Callable[[RequestContext], Mapping[str, str]],
) -> EventSourceResponse:
    """`parts` gives the HTML inside elements, by their ids. It is asked when the cheap `stamp` changes."""
    last_stamp: object = object()
    sent: dict[str, str] = {}

    def changes() -> dict[str, str]:
        nonlocal last_stamp
        now = context.again()
        if (latest := (stamp(now), set(now.viewer.repos))) == last_stamp:
            return {}
        last_stamp = latest
        changed = {name: html for name, html in parts(now).items() if sent.get(name) != html}
        sent.update(changed)
        return changed

    async def events() -> AsyncIterator[dict[str, str]]:
        while True:
            try:
                changed = await run_in_threadpool(changes)
            except HttpError:
                yield {"event": "refused", "data": "{}"}
                return
            if changed:
                yield {"data": json.dumps(changed)}
            await anyio.sleep(POLL_SECONDS)

    return EventSourceResponse(events())
