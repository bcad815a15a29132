"""Keeps a credential that a registry repeats, as in an error page, from reaching the sandbox."""

import json
import zlib
from collections.abc import AsyncIterator, Iterator
from urllib.parse import quote

from flowkeeper.definitions.private_registry import PrivateRegistry
from flowkeeper.sandbox.relay import CHUNK


class Echoed(Exception):
    """The answer holds the credential, or can't be searched for it."""


class EchoFilter:
    def __init__(self, registry: PrivateRegistry) -> None:
        self._forms = {
            spelling.encode()
            for form in registry.secret_forms
            for spelling in (form, quote(form), quote(form, safe=""), json.dumps(form)[1:-1])
        }
        self._overlap = max(map(len, self._forms), default=1)

    def check(self, data: bytes) -> None:
        if any(form in data for form in self._forms):
            raise Echoed

    async def checked(self, body: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        """The end of each piece waits for the next, with which it may make a secret."""
        held = b""
        async for piece in body:
            self.check(held := held + piece)
            yield held[: -self._overlap]
            held = held[-self._overlap :]
        yield held


async def gunzipped(body: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """In small pieces, however much the body expands."""
    unpacker = zlib.decompressobj(wbits=31)

    def pieces(data: bytes) -> Iterator[bytes]:
        while piece := unpacker.decompress(data, CHUNK):
            yield piece
            data = unpacker.unconsumed_tail

    async for data in body:
        for piece in pieces(data):
            yield piece
