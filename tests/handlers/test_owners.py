from unittest.mock import Mock

from flowkeeper.github.models import User
from flowkeeper.handlers.owners import Owners
from flowkeeper.store.database import Database


def test_only_the_present_owners_account_is_served_whatever_it_is_called(tmp_path):
    app, first, second = Mock(listed_owners=[]), User(login="first", id=1), User(login="second", id=2)
    owners = Owners(app, 7, Database(f"sqlite:///{tmp_path / 'owners.db'}"))
    app.read_owner.return_value = first
    assert owners.serves(first) and owners.serves(User(login="renamed", id=1))
    assert not owners.serves(User(login="first", id=3))

    app.read_owner.return_value = second
    owners.learn()

    assert owners.serves(second) and not owners.serves(first)
