from tests.support import shop
from tests.support.act import pull_request_event
from tests.support.images import png
from tests.support.step import PASS, open_shop


def test_a_private_pull_requests_screenshot_reaches_the_reviewer_and_its_log_is_named(tmp_path):
    with open_shop(tmp_path) as team:
        repo = team.create()
        repo.private = True
        body = f"{repo.attach('shot.png', png()).markdown}\n\n{repo.attach('crash.log', b'Oops.').markdown}"
        pull = team.propose({"shop.py": shop.FIXED}, body=body)
        team.reviews(PASS)

        ended = team.step("pull_request", pull_request_event(pull), flow="review")

        assert (ended.code, team.agents.requests[0].images) == (0, [png()])
        assert "crash.log" in ended.summary and "crash.log" in ended.log
