"""Reads a request's body, within a limit."""

from starlette.types import Receive


async def read_body(receive: Receive, stated_length: bytes | str | None, limit: int) -> bytes | None:
    """None as soon as the body is known to be over the limit."""
    if int(stated_length or 0) > limit:
        return None
    chunks, length = [], 0
    while (message := await receive())["type"] == "http.request":
        chunks.append(message.get("body", b""))
        if (length := length + len(chunks[-1])) > limit:
            return None
        if not message.get("more_body"):
            return b"".join(chunks)
    return b""
