"""How far setup has come, as GitHub sees it."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

import structlog

from flowkeeper.github.app import App
from flowkeeper.github.client import GitHubError
from flowkeeper.server.setup.registration import (
    Delivery,
    Registration,
    deliveries,
    installations,
    look_up,
    webhook_url,
)


@dataclass(frozen=True)
class Progress:
    app: Registration
    # The webhook's URL, if it is not ours.
    elsewhere: str | None
    latest: Delivery | None
    is_installed: bool
    # Accounts that have installed the App, and are not served.
    unserved: list[str]


def progress_of(app: App, outdated: Collection[int] = ()) -> Progress:
    url = webhook_url(app) or "no address"
    telling = [each for each in deliveries(app) if each.id not in outdated and not each.came_too_early]
    owners = [each.account.login for each in installations(app) if each.account and not each.suspended_at]
    unserved = [owner for owner in owners if not app.serves(owner)]
    return Progress(
        app=look_up(app),
        elsewhere=None if url == f"{app.settings.base_url}/webhook" else url,
        latest=telling[0] if telling else None,
        is_installed=owners != unserved,
        unserved=unserved,
    )


def log_what_is_left(app: App) -> None:
    # The service itself reports a GitHub that doesn't answer.
    with suppress(GitHubError):
        progress, log = progress_of(app), structlog.get_logger()
        if not progress.is_installed:
            log.warning(f"The App has no repository to serve. Install it at {progress.app.install_url}")
        if progress.elsewhere:
            log.warning(
                f"GitHub sends webhooks to {progress.elsewhere}, not to {app.settings.base_url}/webhook."
                " To change that, run `flowkeeper setup`."
            )
