"""A browser's session, from GitHub's answer to signing out."""

import secrets
import time

from flowkeeper.console.signing_in.cookies import SESSION
from flowkeeper.github.oauth import UserTokens
from flowkeeper.github.people import AsUser
from flowkeeper.server.wiring import Bot
from flowkeeper.store import sessions
from flowkeeper.store.encryption import seal
from flowkeeper.store.sessions import SignIn

# For one person. The oldest gives way.
MAX_SESSIONS = 100


def begin(bot: Bot, tokens: UserTokens) -> str:
    """The session's secret. Raises GitHubError."""
    github, key = AsUser(bot.app, tokens.access_token), secrets.token_hex(32)
    user, writable = github.user(), github.writable()
    sealed = seal(key, tokens.model_dump_json())
    sign_in = SignIn(sealed_tokens=sealed, writable=writable, checked_at=time.time())
    with bot.database.writing() as connection:
        if surplus := sessions.of_person(connection, user.id, "session")[MAX_SESSIONS - 1 :]:
            sessions.revoke(connection, user.id, [each.id for each in surplus])
        with sessions.editing(connection, user.id) as person:
            person.login, person.sign_ins[secrets.token_hex(8)] = user.login, sign_in
            return sessions.issue(connection, user.id, sign_in, key, "session", SESSION.seconds)


def is_open(bot: Bot, secret: str) -> bool:
    with bot.database.reading() as connection:
        return sessions.find(connection, secret, "session") is not None


def end(bot: Bot, secret: str) -> None:
    """It asks nothing of GitHub, so it works in an outage."""
    if is_open(bot, secret):
        with bot.database.writing() as connection:
            if found := sessions.find(connection, secret, "session"):
                sessions.revoke(connection, found.person.id, [found.id])
