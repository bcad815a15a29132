"""The real `flowkeeper serve`, with a playground that can be far away and that times every call."""

import asyncio
import time
from contextlib import contextmanager
from dataclasses import dataclass, field

from starlette.middleware import Middleware

from flowkeeper.playground.service import ServiceProcess
from tests.support.conversation import running_bench


@dataclass
class Distance:
    round_trip: float = 0
    # Each call's method and path, and when its answer came back.
    answered: list = field(default_factory=list)

    def around(self, app):
        async def delayed(scope, receive, send):
            await asyncio.sleep(self.round_trip)
            await app(scope, receive, send)
            if scope["type"] == "http":
                self.answered.append((scope["method"], scope["path"], time.perf_counter()))

        return delayed


@contextmanager
def default_service(folder, distance=None, **settings):
    """Every setting is the default, but that no CI is waited for: the playground's repositories have none."""
    middleware = [Middleware(distance.around)] if distance else []
    with running_bench(
        folder, middleware=middleware, process=ServiceProcess, recovery_seconds=60, **settings
    ) as bench:
        # Checking traffic against GitHub's description would take a core from the service.
        bench.hub.observers.clear()
        yield bench


def wait_for(condition, limit=600):
    """Looks seldom, so as to take no processor time from what is being measured."""
    deadline = time.monotonic() + limit
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return result
