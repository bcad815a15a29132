"""Each of the checks notices what it is there for."""

import pytest

from flowkeeper.github.credentials import EVENTS, PERMISSIONS
from flowkeeper.playground.github import Playground
from flowkeeper.playground.github.checks import CheckChange, CheckRun
from tests.chaos import verdict
from tests.chaos.agents import Bill
from tests.chaos.stories import BOT, Story, review


@pytest.fixture
def story(tmp_path):
    hub = Playground(tmp_path)
    hub.webhooks.hold()
    with hub.running():
        yield Story(hub, hub.register_app(hub.url, PERMISSIONS, EVENTS), "team1", review)


def bill(stage, stamp=None, published=()):
    return Bill(stage, "", False, stamp, frozenset(published))


def test_lost_repeated_and_pending_things_are_found(story):
    repo, pull = story.repo, story.repo.pulls[0]
    for _ in range(2):
        pull.comment("<!-- flowkeeper run notice-0 -->\nHello.", by=BOT)
        CheckRun(repo.check_suite(repo.site.apps[0], pull.head), CheckChange(name="a", external_id="run:a:0"))

    found = "\n".join(verdict.problems_of(story))

    for phrase in "still waiting", "too many", "times: comment", "times: check", "pending":
        assert phrase in found


@pytest.mark.parametrize(
    ("bills", "is_twice"),
    [
        ([bill("fix", "1"), bill("fix", "2"), bill("verify", "3", ["2"])], False),
        ([bill("fix", "1"), bill("fix", "2", ["1"])], True),
        ([bill("fix", "1"), bill("verify"), bill("fix")], True),
    ],
)
def test_only_finished_work_counts_as_paid_for_twice(story, bills, is_twice):
    story.bills = bills

    assert bool(list(verdict.paid_twice(story))) == is_twice
