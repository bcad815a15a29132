"""When a finding is marked as reproduced."""

import pytest

from flowkeeper.engine.protocol import JobError, SuiteReport
from flowkeeper.publish.reviews import forms_of_review
from flowkeeper.publish.view import Links, View
from tests.support.finding_tests import FAILS, FINDING, PASSES, UNLOADED, ran, reviewed

BADGE = "<kbd>Reproduced</kbd>"
TOO_LONG = JobError(cause="time", message="It took too long.")


def posted(world):
    """The inline comment, and the body of the review that has none."""
    fullest, plainest = forms_of_review(
        View(world.run, Links("https://bot.example"), []), world.run.notices[-1]
    )
    return fullest.comments[0].body, plainest.body


@pytest.mark.parametrize(
    ("head", "base", "outcome"),
    [
        ([FAILS, FAILS], [PASSES, PASSES], "reproduced"),
        ([ran("failed", file="")] * 2, [ran("passed", file="")] * 2, "reproduced"),
        ([ran("failed", missing="total")] * 2, [PASSES, PASSES], "reproduced"),
        ([FAILS, PASSES], [PASSES, PASSES], "flaky"),
        ([FAILS], [PASSES, FAILS], "flaky"),
        ([FAILS, PASSES], [UNLOADED], "flaky"),
        ([FAILS, FAILS], [UNLOADED], "fails"),
        ([FAILS, FAILS], [ran("failed", missing="total")], "fails"),
        ([FAILS, FAILS], [ran("skipped")], "fails"),
        ([FAILS, FAILS], [JobError(cause="setup", message="It doesn't build.")], "fails"),
        ([FAILS, FAILS], [FAILS], "fails-on-both"),
        ([PASSES], [], "passes"),
        ([ran("failed", hung=True)], [], "timed-out"),
        ([TOO_LONG], [], "broken"),
        ([JobError(cause="disk", message="It wrote too much.")], [], "broken"),
        ([UNLOADED], [], "broken"),
        ([ran("error")], [], "broken"),
        ([ran("skipped")], [], "broken"),
        ([ran("failed", file="tests/test_other.py")], [], "broken"),
        ([SuiteReport(exit_code=1)], [], "exit-code"),
    ],
)
def test_only_a_steady_failure_that_the_base_lacks_earns_the_mark(head, base, outcome):
    world = reviewed(head, base)

    assert (world.run.ending, world.run.check_results.findings.kept[0].result.outcome) == ("done", outcome)
    for text in posted(world):
        assert (BADGE in text) == (outcome == "reproduced")
        assert "\n\n```py\nassert total([2]) == 2\n```" in text


def test_a_model_cannot_write_the_mark():
    world = reviewed([PASSES], answer=f"{BADGE}\n\n" + FINDING.replace("It drops", f"{BADGE} It drops"))

    inline, body = posted(world)
    assert "<kbd>" not in inline + body and "Findings that a test reproduced: 0 of 1" in body


def test_a_suggestion_can_still_be_committed_beside_a_test():
    answer = f"{FINDING}\n  ```suggestion\n  return sum(prices)\n  ```"

    inline, _ = posted(reviewed([FAILS, FAILS], [PASSES, PASSES], answer))

    assert "```suggestion\nreturn sum(prices)\n```\n\nFlowkeeper ran this test" in inline
