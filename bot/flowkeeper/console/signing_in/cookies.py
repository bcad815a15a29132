"""The cookies of signing in. On https, their prefix stops a neighbouring host from setting them."""

import re
from dataclasses import dataclass

from fastapi import Request, Response

from flowkeeper.store.pruning import DAY

_OURS = re.compile(r"\w{64,100}", re.ASCII)


@dataclass(frozen=True)
class Cookie:
    name: str
    seconds: int

    def read(self, request: Request) -> str:
        value = request.cookies.get(self._full_name(request), "")
        return value if _OURS.fullmatch(value) else ""

    def write(self, request: Request, response: Response, value: str) -> None:
        """An empty value removes it."""
        name, age = self._full_name(request), self.seconds if value else 0
        response.set_cookie(name, value, age, secure=_is_https(request), httponly=True, samesite="lax")

    def _full_name(self, request: Request) -> str:
        return f"__Host-{self.name}" if _is_https(request) else self.name


def _is_https(request: Request) -> bool:
    """The request itself comes from a proxy, as plain HTTP."""
    base_url: str = request.app.state.bot.settings.base_url
    return base_url.startswith("https:")


SESSION = Cookie("flowkeeper_session", 14 * DAY)
# Ties GitHub's answer to the browser that asked.
ATTEMPT = Cookie("flowkeeper_attempt", 3600)
