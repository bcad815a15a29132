"""A session with one MCP server in the sandbox. Whatever the server sends is untrusted."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import wait
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any, TypeVar

import anyio
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import ClientSession, MCPError, types
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from flowkeeper.executors.builtin.tools import ToolError
from flowkeeper.executors.step import CHECK_IN_SECONDS, AgentStep
from flowkeeper.sandbox.process import Spawned

T = TypeVar("T")

START_SECONDS = 60
CALL_SECONDS = 300
MAX_MESSAGE_BYTES = 10_000_000
MAX_PAGES = 20


class Link:
    """The session has a thread of its own, so it answers the server while other tools block the step's."""

    def __init__(
        self, step: AgentStep, portal: BlockingPortal, session: ClientSession, streams: "_Streams"
    ) -> None:
        self._step = step
        self._portal = portal
        self._session = session
        self._streams = streams

    def start(self) -> list[types.Tool]:
        """Greets the server, and returns its tools. Raises ToolError."""
        return self._await(self._start, START_SECONDS)

    def call(self, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
        """Raises ToolError."""
        return self._await(lambda: self._session.call_tool(tool, arguments), CALL_SECONDS)

    async def _start(self) -> list[types.Tool]:
        await self._session.initialize()
        tools: list[types.Tool] = []
        following = None
        for _ in range(MAX_PAGES):
            page = await self._session.list_tools(params=following)
            tools += page.tools
            if not page.next_cursor:
                return tools
            following = types.PaginatedRequestParams(cursor=page.next_cursor)
        raise ToolError(f"Its list of tools has over {MAX_PAGES} pages.")

    def _await(self, request: Callable[[], Awaitable[T]], seconds: float) -> T:
        self._streams.overflowed.clear()
        deadline = time.monotonic() + seconds
        future = self._portal.start_task_soon(request)
        try:
            while not wait([future], CHECK_IN_SECONDS).done:
                self._step.check_in()
                if self._streams.overflowed.is_set():
                    raise ToolError(f"The server's answer is over {MAX_MESSAGE_BYTES:,} bytes.")
                if time.monotonic() > deadline:
                    raise ToolError(f"The server didn't answer in {seconds} seconds.")
            return future.result()
        except (MCPError, RuntimeError) as error:
            raise ToolError("The server has stopped." if self._streams.is_closed else str(error)) from None
        except ValidationError:
            raise ToolError("The server's answer isn't valid MCP.") from None
        finally:
            # The session tells the server to drop a request that is cancelled.
            future.cancel()


@contextmanager
def link_to(process: Spawned, step: AgentStep) -> Iterator[Link]:
    streams = _Streams(process)
    with start_blocking_portal() as portal:
        opened = portal.wrap_async_context_manager(streams.session())
        session = opened.__enter__()
        try:
            yield Link(step, portal, session, streams)
        finally:
            # Passed through the session's task groups, the step's own ending would come out in a group.
            opened.__exit__(None, None, None)


class _Streams:
    """MCP's framing for standard streams: one JSON message on each line."""

    def __init__(self, process: Spawned) -> None:
        self._process = process
        self.overflowed = threading.Event()
        self.is_closed = False

    @asynccontextmanager
    async def session(self) -> AsyncIterator[ClientSession]:
        reader, writer = await asyncio.open_connection(
            sock=self._process.stream.dup(), limit=MAX_MESSAGE_BYTES
        )
        received, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
        outgoing, to_send = anyio.create_memory_object_stream[SessionMessage]()
        with received, incoming, outgoing, to_send:
            try:
                async with anyio.create_task_group() as pumps:
                    pumps.start_soon(self._read, reader, received)
                    pumps.start_soon(self._write, writer, to_send)
                    # Validating would run the server's own schemas and patterns on the host.
                    async with ClientSession(incoming, outgoing, validate_tool_results=False) as session:
                        yield session
                    pumps.cancel_scope.cancel()
            finally:
                writer.transport.abort()

    async def _read(
        self, reader: asyncio.StreamReader, received: ObjectSendStream[SessionMessage | Exception]
    ) -> None:
        async with received:
            with suppress(asyncio.IncompleteReadError, OSError, anyio.BrokenResourceError):
                while True:
                    line = await self._line(reader)
                    # Many servers also print a banner or a log there.
                    with suppress(ValidationError):
                        message = types.jsonrpc_message_adapter.validate_json(line, by_name=False)
                        await received.send(SessionMessage(message))
            self.is_closed = True

    async def _line(self, reader: asyncio.StreamReader) -> bytes:
        """Empty in place of one that is too long."""
        fits = True
        while True:
            try:
                line = await reader.readuntil()
                return line if fits else b""
            except asyncio.LimitOverrunError as overrun:
                await reader.readexactly(overrun.consumed)
                if fits:
                    self.overflowed.set()
                fits = False

    async def _write(
        self, writer: asyncio.StreamWriter, to_send: ObjectReceiveStream[SessionMessage]
    ) -> None:
        async for each in to_send:
            # The reader reports a server that has gone.
            with suppress(OSError):
                writer.write(each.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")
                await writer.drain()
