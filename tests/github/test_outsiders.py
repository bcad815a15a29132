from contextlib import suppress

import pytest

from flowkeeper.github.models import User
from flowkeeper.github.outsiders import FLOOD, LIST_SECONDS, Outsiders
from flowkeeper.github.repo import Repo, Unchecked
from flowkeeper.github.throttle import request_priority


@pytest.fixture
def repo(site):
    site.limits.requests_an_hour = 200
    repo = site.process()
    repo.app.outsiders = Outsiders(site.clock)
    with request_priority("command"):
        yield repo


def flood(repo, strangers, association="NONE"):
    for each in range(strangers):
        with suppress(Unchecked):
            assert not repo.check_sender(User(login=f"stranger{each}"), association)


@pytest.mark.parametrize(("association", "share"), [("NONE", 20), ("MEMBER", 100), ("", 100)])
def test_strangers_leave_a_reserve_and_a_new_writer_is_on_the_next_list(site, repo, association, share):
    flood(repo, 300, association)
    assert site.limits.used == share + 1 and repo.check_sender(User(login="maintainer"), "NONE")

    site.stage.repo.roles[site.hub.user("newcomer").login] = "write"
    with pytest.raises(Unchecked):
        repo.check_sender(User(login="Newcomer"), "NONE")
    site.advance(LIST_SECONDS)
    flood(repo, FLOOD)
    assert repo.check_sender(User(login="Newcomer"), "NONE")


def test_the_reserve_holds_however_many_repositories_are_flooded(site, repo):
    site.limits.requests_an_hour = 40
    site.hub.fail("GET", "/collaborators$", 404, times=999)
    assert repo.check_sender(User(login="maintainer"), "NONE")
    grant = repo.grant()

    for number in range(60):
        other = Repo(repo.app, repo.installation, 10**6 + number, repo.name)
        other.grant = lambda: grant
        flood(other, 3)

    assert site.limits.used <= 30 and repo.check_sender(User(login="maintainer"), "NONE")


def test_a_refusal_is_remembered_only_in_a_flood(site, repo):
    assert not any(repo.check_sender(User(login="stranger"), "NONE") for _ in range(100))
    assert site.limits.used == FLOOD


def test_the_list_answers_for_a_permission_that_cannot_be_read(site):
    site.hub.fail("GET", "/permission$", 403, times=99)

    assert [site.process().can_write(User(login=each)) for each in ("maintainer", "nobody")] == [True, False]
