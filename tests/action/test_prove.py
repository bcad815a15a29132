"""The Action's `flow: prove`, with no model's key and a token that can only read."""

import json
import re

import pytest

from tests.support import shop
from tests.support.act import pull_request_event
from tests.support.step import open_shop

FIX = shop.GOOD_WORK["code"]
BREAKS_COUNT = FIX | {"shop.py": shop.FIXED.replace("len(prices)", "0")}


@pytest.fixture
def team(tmp_path):
    with open_shop(tmp_path) as opened:
        opened.env = {}
        opened.create(permissions={"contents": "read", "pull-requests": "read"})
        yield opened


def judge_fork(team, files, **options):
    fork = team.repo.fork(by="reporter")
    fork.commit("main", files, by="reporter")
    pull = team.repo.open_pull("main", by="reporter", fork=fork, **options)
    ended = team.step("pull_request", pull_request_event(pull), by="reporter", flow="prove")
    assert pull.comments == [] and "could not" not in ended.log and "No comment" not in ended.log
    return ended


def test_a_forks_fix_is_proven_and_its_unneeded_lines_are_marked(team):
    spare = {"shop.py": shop.FIXED + "\n\ndef spare():\n    return 1\n"}

    ended = judge_fork(team, FIX | spare | {".github/flowkeeper.yml": "test: exit 9"})

    assert (ended.code, ended.outputs["proof"], ended.outputs["reason"]) == (0, "proven", "")
    assert json.loads(ended.outputs["witnesses"]) == ["tests/test_total.py::Shop::test_total"]
    [unneeded] = json.loads(ended.outputs["unneeded"])
    assert "::warning file={},line={},".format(*unneeded.split(":")) in ended.log
    assert "**Proven.**" in ended.summary and "::error" not in ended.log


@pytest.mark.parametrize(
    ("title", "code", "status", "level"),
    [("Fix the total", 1, "failed", "error"), ("Count the first price", 0, "done", "warning")],
)
def test_a_broken_test_fails_the_step_only_for_a_claimed_fix(team, title, code, status, level):
    ended = judge_fork(team, BREAKS_COUNT, title=title)

    assert (ended.code, ended.outputs["status"], ended.outputs["proof"]) == (code, status, "not-proven")
    assert "test_count" in ended.outputs["reason"] and "test_count" in ended.outputs["broken"]
    assert re.search(f"^::{level} file=tests/test_count.py,", ended.log, re.M)
    assert re.search(f"^::{level} title=Flowkeeper::Not proven", ended.log, re.M)


def test_a_push_is_judged_by_its_last_commit_and_that_commits_words(team):
    idle = {"tests/test_total.py": shop.unit_test("total", "shop.total([]) == 0")}
    team.repo.commit("main", FIX | idle, message="Count the first price\n\nFixes #3.")

    ended = team.step(flow="prove")

    assert (ended.code, ended.outputs["proof"]) == (1, "not-proven")
