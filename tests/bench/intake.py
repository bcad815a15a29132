"""Deliveries a second, ignored and stored, beside Probot."""

import itertools
import json
import random

from tests.bench.figures import Figure, alternate, at_least, at_most
from tests.bench.load import burst
from tests.bench.probot import running_probot
from tests.bench.serving import default_service, wait_for
from tests.support.conversation import OTHER_WORK
from tests.support.downloads import webhook_examples

IGNORED, STORED, SUSTAINED, ISSUES = 10_000, 2_000, 30_000, 50
# In a hundred deliveries from a repository with CI, where no run is under way. These shares are a guess.
MIX = {
    "check_run.created": 22, "check_run.completed": 22, "check_suite.requested": 4,
    "check_suite.completed": 6, "workflow_run.requested": 8, "workflow_run.completed": 4, "status": 8,
    "push": 4, "issue_comment.created": 7, "issue_comment.edited": 3, "issues.opened": 2, "issues.edited": 1,
    "pull_request.assigned": 2, "pull_request.review_requested": 2, "pull_request_review.submitted": 2,
    "pull_request_review_comment.created": 3,
}  # fmt: skip


def _is_idle(payload):
    """An approval, or the end of a dispatched workflow, may matter to a run."""
    is_remark = payload.get("review", {"state": "commented"})["state"] == "commented"
    return is_remark and payload.get("workflow_run", {}).get("event") != "workflow_dispatch"


def _examples(repo, installation):
    """Real payloads by event and action, moved to the playground's repository."""
    found = {}
    for event, payload in webhook_examples():
        name = ".".join(filter(None, [event, payload.get("action")]))
        if name in MIX and _is_idle(payload):
            owner = payload["repository"]["owner"] | {"id": repo.owner.id, "login": repo.owner.login}
            moved = {"id": repo.id, "full_name": repo.full_name, "owner": owner}
            here = {"repository": payload["repository"] | moved, "installation": {"id": installation.id}}
            # A push to the default branch has its configuration read again.
            pushed = {"ref": "refs/heads/topic"} if event == "push" else {}
            found.setdefault(name, []).append(payload | here | pushed)
    return found


def _encoded(name, payload):
    return name.partition(".")[0], json.dumps(payload, separators=(",", ":")).encode()


def measure(folder, repeats):
    with default_service(folder) as bench, running_probot(bench.service.app) as probot:
        repo, secret = bench.repo(), bench.service.app.webhook_secret
        issues = [repo.target.open_issue("A question", "", by="maintainer") for _ in range(ISSUES)]
        examples, ids = _examples(repo, bench.hub.installations[0]), itertools.count(1)
        bodies = {name: [_encoded(name, each) for each in examples[name]] for name in MIX}
        seeded = random.Random(1)
        noise = [seeded.choice(bodies[name]) for name in seeded.choices(list(MIX), MIX.values(), k=IGNORED)]

        def commands(count=STORED):
            """By outsiders, so none is answered. Each is new, since a refused one's are not stored."""
            example = examples["issue_comment.created"][0]
            for issue in itertools.islice(itertools.cycle(issues), count):
                comment = example["comment"] | {"id": next(ids), "body": "/flow status"}
                issue = example["issue"] | {"number": issue.number}
                sender = example["sender"] | {"login": f"stranger{comment['id']}"}
                said = {"comment": comment, "issue": issue, "sender": sender}
                yield _encoded("issue_comment", example | said)

        def send(url, deliveries, status):
            result = burst(url, secret, list(deliveries))
            assert set(result.statuses) == {status}, result.statuses
            # GitHub's limits would spread their handling over minutes, and over the peer's turn.
            with bench.database.writing() as connection:
                connection.exec_driver_sql("UPDATE inbox SET delivery = NULL")
            wait_for(lambda: bench.query(OTHER_WORK) == [(0,)])
            return result

        ours = f"{bench.service.url}/webhook"
        ignoring = (lambda: send(ours, noise, 200), lambda: send(probot, noise, 200))
        storing = (lambda: send(ours, commands(), 202), lambda: send(probot, commands(), 200))
        # Node compiles as it runs.
        alternate(1, *ignoring)
        ignored, stored = alternate(repeats, *ignoring), alternate(repeats, *storing)
        assert bench.query("SELECT count(*) FROM inbox") == [(repeats * STORED,)]
        sustained = [send(ours, commands(SUSTAINED), 202)], [send(probot, commands(SUSTAINED), 200)]

    def figure(what, unit, sides, name, target):
        own, peer = ([getattr(each, name) for each in side] for side in sides)
        return Figure(what, unit, own, "Probot", peer, target)

    yield figure("Deliveries verified and ignored", "a second", ignored, "rate", at_least(3))
    yield figure("Deliveries verified and stored", "a second", stored, "rate", at_least(1.5))
    yield figure("Their 99th percentile", "ms", stored, "p99_ms", at_most(1))
    yield figure(f"{SUSTAINED:,} stored while they are handled", "a second", sustained, "rate", None)
    yield figure("Their 99th percentile", "ms", sustained, "p99_ms", None)
