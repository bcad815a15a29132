"""Keeps the parts of a page up to date, by long polling. static/console.js is the other end.

Each answer ends as soon as it has news, since some proxies and tunnels hold a stream back until it does.
"""

from collections.abc import Callable, Mapping
from hashlib import blake2s

import anyio
from fastapi.responses import JSONResponse, Response
from starlette.concurrency import run_in_threadpool

from flowkeeper.console.context import RequestContext
from flowkeeper.console.errors import SEEN_HEADER

# A run may be changed by another machine, so only the database knows.
POLL_SECONDS = 0.5
# Well within the time that proxies give an answer.
WAIT_SECONDS = 20


async def live_parts(
    context: RequestContext,
    stamp: Callable[[RequestContext], object],
    parts: Callable[[RequestContext], Mapping[str, str]],
) -> Response:
    """`parts` gives the HTML inside elements, by their ids. It is asked when the cheap `stamp` changes.

    The page sends back the digests that it was last given, so any process can answer it.
    """
    seen = context.request.headers.get(SEEN_HEADER, "").split()

    def changes(now: RequestContext) -> dict[str, str]:
        nonlocal seen
        if (latest := _digest(stamp(now), sorted(now.viewer.repos))) in seen:
            return {}
        current = {_digest(*part): part for part in parts(now).items()}
        changed = dict(part for digest, part in current.items() if digest not in seen)
        seen = [latest, *current]
        return changed

    deadline = anyio.current_time() + WAIT_SECONDS
    changed = await run_in_threadpool(changes, context)
    while not changed and anyio.current_time() < deadline:
        if context.bot.has_stopped or await context.request.is_disconnected():
            break
        await anyio.sleep(POLL_SECONDS)
        changed = await run_in_threadpool(lambda: changes(context.again()))
    return JSONResponse({"parts": changed, "seen": " ".join(seen)})


def _digest(*values: object) -> str:
    return blake2s(repr(values).encode(), digest_size=8).hexdigest()
