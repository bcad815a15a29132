"""Runs an ASGI app beside the caller's own code."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp


class _ThreadServer(uvicorn.Server):
    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.startup_ended = threading.Event()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        try:
            await super().startup(sockets)
        finally:
            self.startup_ended.set()


@contextmanager
def serving(asgi_app: ASGIApp, listener: socket.socket) -> Iterator[str]:
    """Serve on a socket that listens on 127.0.0.1, and yield the base URL."""
    config = uvicorn.Config(
        asgi_app,
        log_config=None,
        access_log=False,
        ws="none",
        date_header=False,
        # Closing an idle connection would now and then meet a request that is on its way.
        timeout_keep_alive=3600,
        timeout_graceful_shutdown=2,
    )
    config.load()
    server = _ThreadServer(config)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    thread = threading.Thread(target=server.run, args=([listener],), name=url, daemon=True)
    thread.start()
    server.startup_ended.wait()
    try:
        if not server.started:
            raise RuntimeError(f"The server for {url} did not start; its log has the cause.")
        yield url
    finally:
        server.should_exit = True
        thread.join()
