"""Runs an ASGI app on loopback beside the caller's own code."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.types import ASGIApp

from flowkeeper.serving import serving


@contextmanager
def serve_in_thread(asgi_app: ASGIApp, port: int = 0) -> Iterator[str]:
    """Serve on 127.0.0.1 and yield the base URL. Port 0 picks a free port."""
    with socket.create_server(("127.0.0.1", port)) as listener, serving(asgi_app, listener) as url:
        yield url
