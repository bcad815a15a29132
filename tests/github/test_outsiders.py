from flowkeeper.github.models import User
from flowkeeper.github.outsiders import FLOOD, LIST_SECONDS, Outsiders


def flooded(site, strangers, association="NONE"):
    repo = site.process()
    repo.app.outsiders = Outsiders(site.clock)
    assert not any(repo.can_write(User(login=f"stranger{each}"), association) for each in range(strangers))
    return repo


def test_thousands_of_strangers_cost_one_list_and_a_new_writer_is_on_the_next(site):
    repo = flooded(site, 3000)
    assert site.limits.used == FLOOD + 1 and repo.can_write(User(login="maintainer"))

    site.stage.repo.roles[site.hub.user("newcomer").login] = "write"
    site.advance(LIST_SECONDS)
    assert repo.can_write(User(login="Newcomer"))


def test_members_without_access_leave_writers_their_reserve(site):
    site.limits.requests_an_hour = 60
    repo = flooded(site, 1000, "MEMBER")

    assert site.limits.used <= 31 and repo.can_write(User(login="maintainer"))


def test_the_reserve_holds_where_github_will_not_list_the_writers(site):
    site.limits.requests_an_hour = 60
    site.hub.fail("GET", "/collaborators$", 404, times=99)
    repo = flooded(site, 1000)

    assert site.limits.used <= 31 and repo.can_write(User(login="maintainer"), "MEMBER")


def test_the_list_answers_for_a_permission_that_cannot_be_read(site):
    site.hub.fail("GET", "/permission$", 403, times=99)

    assert [site.process().can_write(User(login=each)) for each in ("maintainer", "nobody")] == [True, False]
