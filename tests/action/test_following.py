"""The step's review after a push, with GitHub as its only memory."""

import re

import pytest

from tests.support import shop
from tests.support.act import pull_request_event
from tests.support.step import FAIL, PASS, WRITE, open_shop

BOT = "github-actions[bot]"
MENDED = f"MENDED: 1\n\n{PASS}"


@pytest.fixture
def team(tmp_path):
    with open_shop(tmp_path) as opened:
        yield opened


def review(team, pull, answer, **options):
    team.agents.forget_attempts()
    team.agents.plans.clear()
    team.reviews(answer)
    return team.step("pull_request", pull_request_event(pull), flow="review", **options)


def test_a_step_follows_its_own_reviews_and_no_forgery(team):
    repo = team.create()
    pull = team.propose({"shop.py": shop.FIXED})
    review(team, pull, FAIL)
    [first], [thread] = pull.reviews, pull.review_comments
    oldest = first.body

    repo.commit("change", {"NOTES": "More.\n"})
    repeated = review(team, pull, FAIL)

    prompt = team.agents.prompts("review")[-1]
    assert (repeated.code, pull.reviews, pull.comments) == (1, [first], [])
    assert "+More." in prompt and "+    return sum(prices)" not in prompt
    assert first.body != oldest and first.body.partition("\n")[2] == oldest.partition("\n")[2]

    # Under our login: an older record, one with no true signature, and a copy of the finding's marker.
    pull.review("commented", oldest, by=BOT, inline=[("shop.py", 2, thread.body)])
    pull.review("commented", re.sub(r"\.[\w-]+ -->", ".AAAA -->", first.body), by=BOT)
    pull.review("commented", first.body, by="reporter")
    calls = len(team.agents.requests)
    rerun = review(team, pull, PASS)
    assert (rerun.code, len(team.agents.requests), len(pull.reviews)) == (1, calls, 4)

    repo.commit("main", {"OTHER": "The base's own.\n"})
    repo.commit("change", {"shop.py": f"{shop.FIXED}# Safe.\n", "NOTES": "More.\n"}, parent="main")
    mended = review(team, pull, MENDED)

    prompt = team.agents.prompts("review")[-1]
    assert "+# Safe." in prompt and "+More." not in prompt and "base's own" not in prompt
    assert mended.code == 0 and "### Mended" in pull.reviews[-1].body
    assert [each.resolved_by for each in pull.review_comments] == [BOT, None]


def test_a_token_that_cannot_resolve_says_what_it_lacks_and_another_key_trusts_no_record(team):
    repo = team.create(permissions=WRITE | {"contents": "read"})
    pull = team.propose({"shop.py": shop.FIXED})
    review(team, pull, FAIL)
    repo.commit("change", {"NOTES": "More.\n"})

    ended = review(team, pull, MENDED)

    assert ended.code == 0 and re.search("^::warning.*`contents: write`", ended.log, re.M)
    assert "### Mended" in pull.reviews[-1].body and pull.review_comments[0].resolved_by is None

    team.model.key = team.env["ANTHROPIC_API_KEY"] = "another-scripted-key"
    review(team, pull, PASS)
    assert "+    return sum(prices)" in team.agents.prompts("review")[-1]

    # Even a true record counts for nothing in a person's review.
    pull.review("commented", pull.reviews[-1].body, by="reporter")
    pull.reviews[-2].body = "Edited."
    calls = len(team.agents.requests)
    review(team, pull, PASS)
    assert len(team.agents.requests) > calls

    team.model.key = team.env["ANTHROPIC_API_KEY"] = "guessable"
    ended = review(team, pull, PASS)
    assert "FLOWKEEPER_ENCRYPTION_KEY" in ended.log and "flowkeeper review" not in pull.reviews[-1].body
