"""Carries connections that the host accepts on a sandbox's loopback."""

import asyncio
import socket
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, contextmanager, suppress

MAX_CONNECTIONS = 128
CHUNK = 1 << 18

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]
Handler = Callable[[Streams], Awaitable[None]]


@contextmanager
def serving(listener: socket.socket, handle: Handler) -> Iterator[None]:
    """Takes the listener over. It and its connections are closed soon after the block ends."""
    ours, theirs = socket.socketpair()
    taken = socket.socket(fileno=listener.detach())
    threading.Thread(target=lambda: asyncio.run(_serve(taken, handle, theirs)), daemon=True).start()
    with ours:
        yield


def to_host_port(port: int) -> Handler:
    async def forward(client: Streams) -> None:
        await relay(client, await asyncio.open_connection("127.0.0.1", port))

    return forward


def to_socket(connect: Callable[[], socket.socket]) -> Handler:
    async def forward(client: Streams) -> None:
        await relay(client, await asyncio.open_connection(sock=await asyncio.to_thread(connect)))

    return forward


async def relay(client: Streams, server: Streams) -> None:
    with closing(server[1]):
        upload = asyncio.create_task(copy(client[0], server[1]))
        try:
            await copy(server[0], client[1])
        finally:
            upload.cancel()


async def _serve(listener: socket.socket, handle: Handler, until_closed: socket.socket) -> None:
    with listener, until_closed:
        listener.setblocking(False)
        until_closed.setblocking(False)
        accepting = asyncio.create_task(_accept(listener, handle))
        await asyncio.get_running_loop().sock_recv(until_closed, 1)
        accepting.cancel()
        await asyncio.wait([accepting])


async def _accept(listener: socket.socket, handle: Handler) -> None:
    # Further connections wait in the listener's queue, where they use none of our descriptors.
    room = asyncio.Semaphore(MAX_CONNECTIONS)
    async with asyncio.TaskGroup() as clients:
        while await room.acquire():
            connection, _ = await asyncio.get_running_loop().sock_accept(listener)
            clients.create_task(_attend(connection, handle)).add_done_callback(lambda _: room.release())


async def _attend(connection: socket.socket, handle: Handler) -> None:
    with suppress(OSError, EOFError, asyncio.LimitOverrunError):
        client = await asyncio.open_connection(sock=connection)
        with closing(client[1]):
            await handle(client)


async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while chunk := await reader.read(CHUNK):
            writer.write(chunk)
            await writer.drain()
        if not writer.is_closing() and writer.can_write_eof():
            writer.write_eof()
    except OSError:
        writer.close()
