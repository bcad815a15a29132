"""A sandbox's connection, as the server that it takes for a registry."""

import ssl
from collections.abc import AsyncIterator
from dataclasses import dataclass

import h11
from anyio import EndOfStream
from anyio.abc import ByteStream
from anyio.streams.tls import TLSStream

from flowkeeper.sandbox.private_registries.upstream import Headers
from flowkeeper.sandbox.relay import CHUNK, Streams


@dataclass
class _Stream(ByteStream):
    """asyncio's own `start_tls` would lose what its reader has buffered."""

    streams: Streams

    async def receive(self, max_bytes: int = CHUNK) -> bytes:
        if data := await self.streams[0].read(max_bytes):
            return data
        raise EndOfStream

    async def send(self, item: bytes) -> None:
        self.streams[1].write(item)
        await self.streams[1].drain()

    async def send_eof(self) -> None:
        self.streams[1].write_eof()

    async def aclose(self) -> None:
        self.streams[1].close()


class InstallerConnection:
    def __init__(self, stream: ByteStream) -> None:
        self._stream = stream
        self._http = h11.Connection(h11.SERVER)
        self._has_body = True

    @classmethod
    async def accept(cls, client: Streams, tls: ssl.SSLContext | None) -> "InstallerConnection":
        if tls is None:
            return cls(_Stream(client))
        return cls(
            await TLSStream.wrap(
                _Stream(client), server_side=True, ssl_context=tls, standard_compatible=False
            )
        )

    async def requests(self) -> AsyncIterator[h11.Request]:
        while isinstance(request := await self._next_event(), h11.Request):
            self._has_body = request.method != b"HEAD"
            yield request
            if self._http.they_are_waiting_for_100_continue or self._http.our_state is h11.SEND_BODY:
                return
            async for _ in self.body():
                pass
            if self._http.our_state is not h11.DONE or self._http.their_state is not h11.DONE:
                return
            self._http.start_next_cycle()

    async def body(self) -> AsyncIterator[bytes]:
        if self._http.they_are_waiting_for_100_continue:
            await self._send(h11.InformationalResponse(status_code=100, headers=[]))
        while self._http.their_state is h11.SEND_BODY:
            if isinstance(event := await self._next_event(), h11.Data):
                yield bytes(event.data)

    async def respond(self, status: int, headers: Headers, body: AsyncIterator[bytes]) -> None:
        await self._send(h11.Response(status_code=status, headers=list(headers)))
        async for piece in body:
            if piece and self._has_body:
                await self._send(h11.Data(piece))
        await self._send(h11.EndOfMessage())

    async def say(self, status: int, text: str, kind: bytes = b"text/plain") -> None:
        content = f"{text}\n".encode()

        async def body() -> AsyncIterator[bytes]:
            yield content

        await self.respond(
            status, [(b"content-type", kind), (b"content-length", b"%d" % len(content))], body()
        )

    @property
    def has_responded(self) -> bool:
        return self._http.our_state is not h11.SEND_RESPONSE

    async def _next_event(self) -> object:
        while (event := self._http.next_event()) is h11.NEED_DATA:
            self._http.receive_data(await self._stream.receive())
        return event

    async def _send(self, event: h11.Event) -> None:
        await self._stream.send(self._http.send(event) or b"")
