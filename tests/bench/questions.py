"""From a question to its answer with an instant model, beside the time that GitHub takes meanwhile."""

import time

from flowkeeper.playground.model import Reply, call
from flowkeeper.playground.model.script import in_turn
from tests.bench.figures import Figure, at_most_more
from tests.bench.serving import Distance, default_service, wait_for

ROUND_TRIP = 0.1
# The first is measured once, and imports are slow on a disk that has not cached them.
TARGET, FIRST_HELD = at_most_more(2), at_most_more(3)
# The agent runs nothing of the project's, so this must not show in the figure.
SLOW_SETUP = {".github/flowkeeper.yml": "setup: [sleep 30]\n"}


def _waited_for_github(calls):
    """Only the round trips count as GitHub's, and those that overlap count once."""
    total, until = 0.0, 0.0
    for answered in sorted(at for _, _, at in calls):
        total, until = total + min(ROUND_TRIP, answered - until), answered
    return total


def measure(folder, repeats):
    distance = Distance()
    with default_service(folder, distance) as bench:
        bench.model.script = in_turn(Reply(calls=[call("read", path="shop.py")]), "At `shop.py:2`.")

        def ask(issue):
            bench.settle()
            distance.answered.clear()
            distance.round_trip, began = ROUND_TRIP, time.perf_counter()
            issue.comment("@flowkeeper Where is the total worked out?")
            posted = ("POST", f"/issues/{issue.number}/comments")
            [ended] = wait_for(
                lambda: [
                    at
                    for verb, path, at in distance.answered
                    if verb == posted[0] and path.endswith(posted[1])
                ]
            )
            distance.round_trip = 0
            assert "/shop.py#L2)" in issue.comments[-1].body, issue.comments[-1].body
            # The reaction is sent on the side, and nothing waits for it.
            calls = [each for each in distance.answered if each[2] <= ended and "/reactions" not in each[1]]
            return ended - began, _waited_for_github(calls)

        issues = [bench.repo(SLOW_SETUP).report_bug().target for _ in range(repeats + 1)]
        ours, theirs = ask(issues.pop())
        what = "A process's first question, which loads the model's libraries, to its answer"
        yield Figure(what, "s", [ours], "Its calls to GitHub", [theirs], TARGET, FIRST_HELD)
        for what in ("A repository's first question, to its answer", "A later question, to its answer"):
            ours, theirs = zip(*map(ask, issues), strict=True)
            yield Figure(what, "s", ours, "Its calls to GitHub", theirs, TARGET)
