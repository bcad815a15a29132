"""One call to the provider: passes the reply on without the key, and pays for it whatever the caller does."""

import asyncio
import json
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import httpx
from starlette.types import Message, Send

from flowkeeper.engine.protocol import Usage
from flowkeeper.executors.gateway.clouds import AWS_STREAM, as_server_sent
from flowkeeper.executors.gateway.meter import Meter
from flowkeeper.executors.gateway.refusals import error_response

MAX_REPLY_BYTES = 64_000_000
# A model may think for minutes before its first word.
TIMEOUT = httpx.Timeout(900, connect=15)
PASSED_HEADERS = ("content-type", "retry-after", "retry-after-ms", "x-should-retry")
# A shorter key may well be a word in a model's answer, so it is struck only from errors.
SHORTEST_SECRET = 12
# For an error that comes after the status has said 200: what the status would have been.
LATE_STATUSES = {"rate_limit": 429, "context_length": 400, "invalid_": 400}
KEY_REFUSED = "The provider refused the gateway's key, or what it was used for."


@dataclass(frozen=True)
class ProviderFailure:
    """The provider gave no answer. 502 stands for a connection that failed, or a reply that broke off."""

    status: int
    text: str
    retry_after: str | None = None


@dataclass
class Relay:
    key: str | None
    meter: Meter
    # None for a call that is free.
    record: Callable[[Usage], None] | None
    watch: Callable[[ProviderFailure], None]
    # The caller didn't ask for the closing chunk with the usage, and may trip on its empty `choices`.
    drop_usage: bool
    send: Send
    # Said in place of a cloud's 404, for which the caller would give the remedy of the model's maker.
    not_found: str | None = None
    _owed: bool = False
    _started: bool = False

    async def run(self, request: httpx.Request) -> None:
        """A caller's hanging up doesn't end this: most providers give the usage last."""
        reply = None
        try:
            async with httpx.AsyncClient(verify=_trust(), timeout=TIMEOUT) as client:
                request.extensions["timeout"] = TIMEOUT.as_dict()
                self._owed = True
                reply = await client.send(request, stream=True)
                self._owed = reply.is_success
                kind = reply.headers.get("content-type", "")
                if reply.is_success and "text/event-stream" in kind:
                    await self._pass_stream(reply, _bounded(reply))
                elif reply.is_success and AWS_STREAM in kind:
                    reply.headers["content-type"] = "text/event-stream"
                    await self._pass_stream(reply, as_server_sent(_bounded(reply)))
                else:
                    await self._pass_whole(reply)
        except httpx.HTTPError as error:
            self._owed &= reply is not None or isinstance(error, httpx.ReadTimeout)
            await self._settle(whole=False)
            # The error's own text may quote a header, and so the key.
            message = f"The gateway's connection to the provider failed ({type(error).__name__})."
            self.watch(ProviderFailure(502, message))
            if not self._started:
                await self._answer(502, message)
        finally:
            await self._settle(whole=False)

    async def _pass_whole(self, reply: httpx.Response) -> None:
        content = self._hidden(b"".join([chunk async for chunk in _bounded(reply)]))
        status = reply.status_code
        if reply.is_success:
            self.meter.read(content)
            await self._settle(whole=True)
            self._report_late_error()
        elif status == 404 and self.not_found:
            await self._answer(400, self.not_found)
            return
        elif status in (401, 403) or status < 400:
            # Providers quote a part of a wrong key, which a search for the whole would miss.
            message = KEY_REFUSED if status >= 400 else "The provider's address redirects. Use the final one."
            self.watch(ProviderFailure(max(status, 400), message))
            await self._answer(max(status, 400), message)
            return
        else:
            content = self._hidden(content, shortest=1)
            self.watch(
                ProviderFailure(status, content.decode(errors="replace"), reply.headers.get("retry-after"))
            )
        await self._start(reply)
        await self._emit({"type": "http.response.body", "body": content})

    async def _pass_stream(self, reply: httpx.Response, chunks: AsyncIterator[bytes]) -> None:
        await self._start(reply)
        async for lines in _whole_lines(chunks):
            kept = [line for line in self._hidden(lines).splitlines(keepends=True) if self._read(line)]
            if self.meter.ended:
                # Before the caller can see the end, so that its next request meets the new total.
                await self._settle(whole=True)
            await self._emit({"type": "http.response.body", "body": b"".join(kept), "more_body": True})
        await self._settle(whole=self.meter.complete)
        self._report_late_error()
        await self._emit({"type": "http.response.body"})

    def _report_late_error(self) -> None:
        if self.meter.error:
            text = json.dumps(self.meter.error)
            status = next((status for word, status in LATE_STATUSES.items() if word in text), 502)
            self.watch(ProviderFailure(status, text))

    def _read(self, line: bytes) -> bool:
        """Meters the line, and says whether the caller gets it."""
        event = self.meter.read(line.removeprefix(b"data:")) if line.startswith(b"data:") else {}
        return not (self.drop_usage and event.get("usage") and not event.get("choices"))

    async def _settle(self, *, whole: bool) -> None:
        owed, self._owed = self._owed, False
        if owed and not self.meter.only_failed and (record := self.record):
            # Not a task, so a loop that shuts down waits for it and can't cancel it.
            loop = asyncio.get_running_loop()
            await asyncio.shield(loop.run_in_executor(None, lambda: record(self.meter.usage(whole=whole))))

    def _hidden(self, content: bytes, shortest: int = SHORTEST_SECRET) -> bytes:
        if not self.key or len(self.key) < shortest:
            return content
        return content.replace(self.key.encode(), b"[redacted]")

    async def _start(self, reply: httpx.Response) -> None:
        self._started = True
        headers = [
            (name.lower(), self._hidden(value))
            for name, value in reply.headers.raw
            if name.lower().decode() in PASSED_HEADERS
        ]
        # Keeps a reverse proxy in front of the service from holding a stream back.
        headers.append((b"x-accel-buffering", b"no"))
        await self._emit({"type": "http.response.start", "status": reply.status_code, "headers": headers})

    async def _answer(self, status: int, message: str) -> None:
        response = error_response(status, message)
        await self._emit({"type": "http.response.start", "status": status, "headers": response.raw_headers})
        await self._emit({"type": "http.response.body", "body": response.body})

    async def _emit(self, message: Message) -> None:
        # An ASGI server may raise this once the caller has gone.
        with suppress(OSError):
            await self.send(message)


@cache
def _trust() -> ssl.SSLContext:
    return httpx.create_ssl_context()


async def _bounded(reply: httpx.Response) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in reply.aiter_bytes():
        size += len(chunk)
        if size > MAX_REPLY_BYTES:
            raise httpx.DecodingError("The reply is too long.")
        yield chunk


async def _whole_lines(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Neither a key nor an event's data spans lines, so each is seen in one piece."""
    held: list[bytes] = []
    async for chunk in chunks:
        lines, end, rest = chunk.rpartition(b"\n")
        if end:
            yield b"".join([*held, lines, end])
            held.clear()
        held.append(rest)
    yield b"".join(held)
