"""A job keeps nothing, so its summary gives the commands that an agent worked out."""

from tests.support.step import open_shop
from tests.support.undetected import FILES, TEST, proposing


def test_the_summary_has_the_lines_to_add(tmp_path):
    with open_shop(tmp_path) as team:
        team.create(project={path: text for path, text in FILES.items() if text})
        team.agents.plan("setup", say=proposing("touch .installed"))

        ended = team.step(flow="bugfix", task="Totals are wrong.")

    assert ended.outputs["status"] == "waiting" and "an agent is working them out" in ended.log
    assert "add them to" in ended.summary and f"test: {TEST}" in ended.summary
