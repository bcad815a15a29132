"""Whose deliveries are taken in. Anyone can install a public App, so telling must cost no request."""

import time

from flowkeeper.github.app import App
from flowkeeper.github.models import User
from flowkeeper.store import missed
from flowkeeper.store.database import Database


class Owners:
    """The App's owner is stored, so every process knows it, even one that starts while GitHub is down."""

    def __init__(self, app: App, app_id: int, database: Database) -> None:
        self._app, self._database, self._name = app, database, f"owner of {app_id}"
        self._last_read: User | None = None

    def learn(self) -> None:
        owner = self._app.read_owner()
        if owner != self._stored():
            with self._database.writing() as connection:
                missed.put_cursor(connection, self._name, time.time(), owner)
            self._last_read = owner

    def may_serve(self, account: User | None) -> bool:
        """True in doubt. `App.serves` has the last word before anything is spent."""
        if account is None:
            return True
        if self._app.listed_owners:
            return self._app.serves(account.login)
        if self._last_read and account.id == self._last_read.id != 0:
            return True
        if (owner := self._stored()) is None:
            return True
        # An account keeps its id when it is renamed, and anyone can then take its old login.
        return account.id == owner.id if account.id else account.login.lower() == owner.login.lower()

    def serves(self, account: User | None) -> bool:
        """For a delivery that may have been stored in doubt. Raises GitHubError."""
        if not (self._app.listed_owners or self._stored()):
            self.learn()
        return self.may_serve(account)

    def _stored(self) -> User | None:
        with self._database.reading() as connection:
            self._last_read = missed.get_cursor(connection, self._name, User)
        return self._last_read
