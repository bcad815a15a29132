"""Where the App is installed."""

from contextlib import suppress
from functools import partial

from flowkeeper.github.client import App, NoAccess, paged
from flowkeeper.github.models import RepositoryInfo
from flowkeeper.github.repo import ignoring


def installation_ids(app: App) -> list[int]:
    return [each["id"] for each in paged(partial(app.send_as_app, "GET", "/app/installations"))]


def repositories_of(app: App, installation: int) -> list[RepositoryInfo]:
    """A suspended or deleted installation has none."""
    with suppress(NoAccess), ignoring(403, 404):
        path, scope = (
            f"/app/installations/{installation}/access_tokens",
            {"permissions": {"metadata": "read"}},
        )
        token = app.send_as_app("POST", path, scope)["token"]
        listed = paged(partial(app.send, "GET", "/installation/repositories", token), "repositories")
        return list(map(RepositoryInfo.model_validate, listed))
    return []
