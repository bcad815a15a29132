"""Bounded output."""

from collections.abc import Callable


class Output:
    """Keeps the start and the end of a stream, in memory that doesn't grow with it."""

    def __init__(
        self, limit: int, head_share: float = 0.5, reader: Callable[[bytes], None] | None = None
    ) -> None:
        """`reader` is shown all of it."""
        self.size = 0
        self._reader = reader
        self._head_limit = int(limit * head_share)
        self._tail_limit = limit - self._head_limit
        self._head = bytearray()
        self._tail = bytearray()

    def add(self, chunk: bytes) -> None:
        if self._reader:
            self._reader(chunk)
        self.size += len(chunk)
        room = self._head_limit - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        del self._tail[: max(0, len(self._tail) - self._tail_limit)]

    @property
    def cut(self) -> int:
        return self.size - len(self._head) - len(self._tail)

    @property
    def content(self) -> bytes:
        gap = f"\n[{self.cut:,} bytes cut]\n".encode() if self.cut else b""
        return b"".join([self._head, gap, self._tail])

    @property
    def text(self) -> str:
        return self.content.decode(errors="replace")
