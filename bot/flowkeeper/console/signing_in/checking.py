"""Keeps what someone may see as GitHub has it now. One thread in the cluster asks at a time."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from flowkeeper.github.client import GitHubError, Unavailable
from flowkeeper.github.models import User
from flowkeeper.github.oauth import Declined, OAuth, UserTokens
from flowkeeper.github.people import AsUser
from flowkeeper.github.repo import ignoring
from flowkeeper.server.wiring import Bot
from flowkeeper.store import sessions
from flowkeeper.store.encryption import seal, unseal
from flowkeeper.store.sessions import TRUST_SECONDS, Kind, Pass, SignIn

# Asking a little early, in the background, means that someone who is active never waits.
RECHECK_SECONDS = 45
PAUSE_AFTER_FAILURE = 5
POLL_SECONDS = 0.1


def checked_pass(bot: Bot, secret: str, kind: Kind) -> Pass | None:
    """Raises Unavailable when GitHub's last word is too old, and it gives no new one."""
    while True:
        with bot.database.reading() as connection:
            found = sessions.find(connection, secret, kind)
        if found is None or found.sign_in.age < RECHECK_SECONDS:
            return found
        check = _Check(bot, found)
        if found.sign_in.age < TRUST_SECONDS:
            if check.claim():
                threading.Thread(target=check.run, daemon=True).start()
            return found
        if check.claim():
            check.run()
        elif found.sign_in.failure and found.sign_in.next_check > time.time():
            raise Unavailable(found.sign_in.failure)
        else:
            time.sleep(POLL_SECONDS)


@dataclass(frozen=True)
class _Check:
    bot: Bot
    shown: Pass

    def claim(self) -> bool:
        """A refresh token works once, so two who used it would end the sign-in."""
        if self.shown.sign_in.next_check > time.time():
            return False
        with self._editing() as sign_in:
            is_unchanged = sign_in == self.shown.sign_in
            if sign_in and is_unchanged:
                sign_in.next_check, sign_in.failure = time.time() + 3 * self.bot.settings.github_timeout, ""
        return is_unchanged

    def run(self) -> None:
        try:
            if identified := self._identify():
                github, user = identified
                self._record(user, github.writable())
            else:
                self._end()
        except GitHubError as error:
            pause = max(PAUSE_AFTER_FAILURE, error.wait if isinstance(error, Unavailable) else 0)
            with self._editing() as sign_in:
                if sign_in:
                    sign_in.next_check, sign_in.failure = time.time() + pause, str(error)

    def _identify(self) -> tuple[AsUser, User] | None:
        """None when the authorisation has been revoked, or has lapsed."""
        tokens = UserTokens.model_validate_json(unseal(self.shown.key, self.shown.sign_in.sealed_tokens))
        with ignoring(401):
            github = AsUser(self.bot.app, tokens.access_token)
            return github, github.user()
        if not tokens.refresh_token or not (renewed := self._renew(tokens.refresh_token)):
            return None
        github = AsUser(self.bot.app, renewed.access_token)
        return github, github.user()

    def _renew(self, refresh_token: str) -> UserTokens | None:
        try:
            tokens = OAuth(self.bot.settings, self.bot.credentials).refresh(refresh_token)
        except Declined as declined:
            # Any other cause, such as a mistyped client secret, must not end everybody's tokens.
            if declined.code == "bad_refresh_token":
                return None
            raise
        with self._editing() as sign_in:
            if sign_in:
                sign_in.sealed_tokens = seal(self.shown.key, tokens.model_dump_json())
        return tokens

    def _record(self, user: User, writable: dict[int, tuple[str, int]]) -> None:
        with self.bot.database.writing() as connection, sessions.editing(connection, user.id) as person:
            person.login = user.login
            if sign_in := person.sign_ins.get(self.shown.sign_in_id):
                sign_in.writable, sign_in.checked_at, sign_in.next_check = writable, time.time(), 0

    def _end(self) -> None:
        with self.bot.database.writing() as connection:
            now = sessions.find(connection, self.shown.secret, self.shown.kind)
            # If our claim ran out, another may have renewed the tokens meanwhile.
            if now and now.sign_in.sealed_tokens == self.shown.sign_in.sealed_tokens:
                sessions.revoke(connection, now.person.id, list(now.sign_in.sealed_keys))

    @contextmanager
    def _editing(self) -> Iterator[SignIn | None]:
        """None once it has ended."""
        database, person_id = self.bot.database, self.shown.person.id
        with database.writing() as connection, sessions.editing(connection, person_id) as person:
            yield person.sign_ins.get(self.shown.sign_in_id)
