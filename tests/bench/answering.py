"""How soon a comment gets its reaction, and an approval the next model call, with GitHub 100 ms away."""

import time

import httpx

from flowkeeper.playground.model import Reply, call
from tests.bench.figures import Figure, alternate, at_most_more, seconds
from tests.bench.serving import Distance, default_service, wait_for
from tests.support.conversation import STAGE_WORK

ROUND_TRIP, STAGES, THINKING_SECONDS = 0.1, 20, 3


def _two_round_trips(bench):
    """The author's access, and then a comment's reaction or an approval's look at the branch."""
    with httpx.Client(trust_env=False) as client:
        client.get(f"{bench.hub.api_url}/app")
        return 1000 * seconds(lambda: [client.get(f"{bench.hub.api_url}/app") for _ in range(2)])


def _to_reaction(folder, repeats):
    distance = Distance()
    with default_service(folder, distance, workers=STAGES) as bench:
        repos, at_work = [bench.repo() for _ in range(STAGES)], set()
        issues = [repo.report_bug().target for repo in repos]

        def work_on(request):
            at_work.add(request.instructions)
            return Reply(calls=[call("read", path="shop.py")], delay=THINKING_SECONDS)

        bench.model.script = work_on
        for issue in issues:
            issue.comment("/flow bugfix")
        wait_for(lambda: len(at_work) == STAGES and bench.query(STAGE_WORK) == [(STAGES,)])
        distance.round_trip, turns = ROUND_TRIP, iter(issues * repeats)

        def comment():
            issue = next(turns)
            began = time.perf_counter()
            path = f"/comments/{issue.comment('/flow note Mind the rounding.').id}/reactions"
            reacted = wait_for(lambda: [at for _, called, at in distance.answered if called.endswith(path)])
            # Its reply is not to hold up the next comment.
            time.sleep(1)
            return 1000 * (reacted[0] - began)

        ours, theirs = alternate(4 * repeats, comment, lambda: _two_round_trips(bench))
        assert bench.query(STAGE_WORK) == [(STAGES,)]
        # The model's server complains if it is stopped in mid-answer.
        bench.service.kill()
        time.sleep(THINKING_SECONDS)
    what = f"Comment to reaction, while {STAGES} stages run"
    return Figure(what, "ms", ours, "Two round trips", theirs, at_most_more(50))


def _to_model_call(folder, repeats):
    distance = Distance()
    with default_service(folder, distance) as bench:
        script, called = bench.model.script, []
        bench.model.script = lambda request: called.append(time.perf_counter()) or script(request)

        def approve():
            repo = bench.repo()
            repo.start()
            called.clear()
            distance.round_trip, began = ROUND_TRIP, time.perf_counter()
            repo.pull.target.comment("/flow approve")
            took = wait_for(lambda: called)[0] - began
            distance.round_trip = 0
            repo.pull.comment("/flow cancel")
            distance.round_trip = ROUND_TRIP
            return 1000 * took

        ours, theirs = alternate(3 * repeats, approve, lambda: _two_round_trips(bench))
    what = "Approval to the next stage's first model call"
    return Figure(
        what, "ms", ours, "The two calls that it needs", theirs, at_most_more(150), at_most_more(200)
    )


def measure(folder, repeats):
    yield _to_reaction(folder / "reaction", repeats)
    yield _to_model_call(folder / "approval", repeats)
