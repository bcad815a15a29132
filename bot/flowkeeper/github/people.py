"""Who a user's token belongs to, and what they can reach. It spends that user's rate limit, not ours."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from math import ceil
from typing import Any

from flowkeeper.github.app import App
from flowkeeper.github.client import PAGE_SIZE, Client, NoAccess
from flowkeeper.github.models import User
from flowkeeper.github.repo import ignoring

# Someone is waiting for a page meanwhile.
PAGES_AT_ONCE = 5


class AsUser:
    def __init__(self, app: App, token: str) -> None:
        # With the App's throttle, one person's rate limit would hold everybody up.
        self._app, self._client, self._token = app, Client(app.settings), token

    def user(self) -> User:
        return User.model_validate(self._client.send("GET", "/user", self._token))

    def writable(self) -> dict[int, tuple[str, int]]:
        """The name and installation of each repository, of the owners that the operator serves."""
        found = {}
        for installation in self._served_installations():
            # It may have gone since it was listed.
            with suppress(NoAccess), ignoring(403, 404):
                for each in self._repositories(installation):
                    if each.get("permissions", {}).get("push"):
                        found[each["id"]] = (each["full_name"], installation)
        return found

    def can_read(self, installation: int, repository_id: int) -> bool:
        with suppress(NoAccess), ignoring(403, 404):
            return any(each["id"] == repository_id for each in self._repositories(installation))
        return False

    def _repositories(self, installation: int) -> list[Any]:
        return self._all(f"/user/installations/{installation}/repositories", "repositories")

    def _served_installations(self) -> Iterator[int]:
        for each in self._all("/user/installations", "installations"):
            # An enterprise has no login, and owns no repository.
            owner = (each["account"] or {}).get("login")
            if owner and not each.get("suspended_at") and self._app.serves(owner):
                yield each["id"]

    def _all(self, path: str, field: str) -> list[Any]:
        def page(number: int) -> Any:
            return self._client.send("GET", path, self._token, {"per_page": PAGE_SIZE, "page": number})

        first = page(1)
        with ThreadPoolExecutor(PAGES_AT_ONCE) as pool:
            rest = pool.map(page, range(2, ceil(first["total_count"] / PAGE_SIZE) + 1))
            return [item for each in (first, *rest) for item in each[field]]
