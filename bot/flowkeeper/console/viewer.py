"""Who a request is from, and what they may see."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from fastapi import Request

from flowkeeper.console.errors import HttpError
from flowkeeper.console.rendering import renderer_for
from flowkeeper.console.signing_in.checking import checked_pass
from flowkeeper.console.signing_in.cookies import SESSION
from flowkeeper.github.client import Unavailable
from flowkeeper.server.wiring import Bot
from flowkeeper.store import sessions
from flowkeeper.store.sessions import Kind

# A token's last use is known to within this, so that few requests write.
USE_SECONDS = 60


@dataclass(frozen=True)
class WritableRepo:
    """A repository that the App is installed on."""

    id: int
    name: str
    installation: int


@dataclass(frozen=True)
class Viewer:
    id: int
    login: str
    # Where they have write access, by id. Nothing of any other repository may reach them.
    repos: Mapping[int, WritableRepo]
    # A personal token may be in an agent's hands, so it answers no gate.
    via: Kind


def identify(request: Request) -> Viewer:
    bot: Bot = request.app.state.bot
    t, (secret, kind) = renderer_for(request).t, _credential(request)
    try:
        found = checked_pass(bot, secret, kind) if secret else None
    except Unavailable as error:
        message = t("Your access can't be checked just now, so nothing is shown. {cause}", cause=str(error))
        raise HttpError(503, message) from None
    if found is None and kind == "token":
        address = f"{bot.settings.base_url}/tokens"
        raise HttpError(401, t("This token is unknown, expired or revoked. Make one at {url}", url=address))
    if found is None:
        raise HttpError(401, t("Sign in, or send a personal token."))
    if kind == "token" and (found.used_at or 0) < time.time() - USE_SECONDS:
        with bot.database.writing() as connection:
            sessions.note_use(connection, found.id)
    repos = {key: WritableRepo(key, *where) for key, where in found.sign_in.writable.items()}
    return Viewer(found.person.id, found.person.login, repos, kind)


def token_in(request: Request) -> str | None:
    """With one, cookies count for nothing. It opens no page, so it can't make or list tokens."""
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" and request.scope["path"].startswith("/api/") else None


def _credential(request: Request) -> tuple[str, Kind]:
    token = token_in(request)
    return (SESSION.read(request), "session") if token is None else (token, "token")
