"""Ordinary comments ignored, and commands stored, beside Probot."""

import itertools
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tests.bench.figures import Figure, alternate, at_least, up_to
from tests.bench.load import burst, requests_for
from tests.bench.probot import running_probot
from tests.bench.serving import Distance, default_service, wait_for
from tests.support.conversation import OTHER_WORK
from tests.support.downloads import webhook_examples

IGNORED_TARGET, IGNORED_HELD = at_least(2), at_least(1.6)
# The same process is handling them meanwhile. Probot only writes them.
STORED_TARGET, WRITERS_HELD, OUTSIDERS_HELD = at_least(1), at_least(0.3), at_least(0.4)
# In milliseconds. A command that was held back until the flood was over would take 2,000.
REACTION_TARGET = up_to(1000)

SECONDS, ISSUES, ROUND_TRIP = 2.2, 50, 0.1
REMARKS = [
    "Thanks, this looks good to me.",
    "The workflow failed again. Is `.github/workflows/ci.yml` out of date?",
    "I can reproduce it on 2.3, as @octocat said:\r\n\r\n```\r\nValueError: no such price\r\n```\r\n" * 5,
    "Could the release workflow wait for this? It\u2019s a stack overflow in <code>total</code> \U0001f440",
]


def _examples(event, repo, installation):
    """GitHub's own payloads, moved to the playground's repository."""
    for name, payload in webhook_examples():
        if (name, payload.get("action")) == (event, "created"):
            owner = payload["repository"]["owner"] | {"id": repo.owner.id, "login": repo.owner.login}
            moved = {"id": repo.id, "full_name": repo.full_name, "owner": owner}
            yield payload | {
                "repository": payload["repository"] | moved,
                "installation": {"id": installation.id},
            }


def _saying(example, text):
    said = example | {"comment": example["comment"] | {"body": text}}
    return json.dumps(said, separators=(",", ":"), ensure_ascii=False).encode()


def _commands(example, issues, senders):
    """Each is a new comment."""
    example = example | {
        "sender": example["sender"] | {"login": "SENDER"},
        "comment": example["comment"] | {"id": "ID"},
    }
    bodies = [
        _saying(example | {"issue": example["issue"] | {"number": issue.number}}, "/flow status")
        for issue in issues
    ]
    for number, body, sender in zip(itertools.count(10**6), itertools.cycle(bodies), senders):
        yield "issue_comment", body.replace(b"SENDER", sender.encode(), 1).replace(b'"ID"', b"%d" % number, 1)


class _Rivals:
    """The service and Probot, which are sent the same."""

    def __init__(self, bench, distance, probot, kept, senders):
        self.bench, self.distance, self.probot, self.kept = bench, distance, probot, kept
        self.repo, self.ours = bench.repo(), f"{bench.service.url}/webhook"
        issues = [self.repo.target.open_issue("A question", "", by="maintainer") for _ in range(ISSUES)]
        examples = list(_examples("issue_comment", self.repo, bench.hub.installations[0]))
        self.remarks = [("issue_comment", _saying(each, text)) for each in examples for text in REMARKS]
        self.commands = _commands(examples[0], issues, senders)
        # Node compiles as it runs.
        self.probot_stores()

    def _signed(self, url, deliveries):
        return requests_for(url, self.bench.service.app.webhook_secret, deliveries)

    def ignoring(self, url):
        result = burst(url, itertools.cycle(self._signed(url, self.remarks)), SECONDS)
        assert set(result.statuses) == {200}, result.statuses
        return result.rate

    def _storing(self, url, status, count_stored):
        before, result = count_stored(), burst(url, self._signed(url, self.commands), SECONDS)
        assert set(result.statuses) == {status}, result.statuses
        assert count_stored() - before >= result.statuses.total()
        return result.rate

    def probot_stores(self):
        self.kept.write_bytes(b"")
        return self._storing(self.probot, 200, lambda: self.kept.read_bytes().count(b"\n"))

    def we_store(self, meanwhile):
        with ThreadPoolExecutor() as thread:
            other = thread.submit(meanwhile)
            rate = self._storing(self.ours, 202, lambda: self.bench.query("SELECT count(*) FROM inbox")[0][0])
            other.result()
        # GitHub's limits would spread their handling over minutes, and over the peer's turn.
        with self.bench.database.writing() as connection:
            connection.exec_driver_sql("UPDATE inbox SET delivery = NULL")
            connection.exec_driver_sql("DELETE FROM outbox")
        wait_for(lambda: self.bench.query(OTHER_WORK) == [(0,)])
        return rate

    def milliseconds_to(self, path, began):
        answered = self.distance.answered
        first = wait_for(lambda: [at for _, called, at in answered if at > began and called.endswith(path)])
        return 1000 * (first[0] - began)


@contextmanager
def _rivals(folder, senders):
    distance, kept = Distance(), folder / "probot.jsonl"
    with default_service(folder, distance) as bench, running_probot(bench.service.app, kept) as probot:
        yield _Rivals(bench, distance, probot, kept, senders)


def _ignored(rivals, repeats):
    own, peer = alternate(
        repeats, lambda: rivals.ignoring(rivals.ours), lambda: rivals.ignoring(rivals.probot)
    )
    what = "Ordinary comments verified and ignored"
    yield Figure(what, "a second", own, "Probot", peer, IGNORED_TARGET, IGNORED_HELD)


def _of_a_writer(rivals, repeats):
    waits = []

    def note_first_check():
        waits.append(rivals.milliseconds_to("/permission", time.perf_counter()))

    rivals.distance.round_trip = ROUND_TRIP
    own, peer = alternate(repeats, lambda: rivals.we_store(note_first_check), rivals.probot_stores)
    what = "A writer's commands stored durably"
    yield Figure(what, "a second", own, "Probot, syncing each", peer, STORED_TARGET, WRITERS_HELD)
    what = "The first of them, to the check of its sender"
    yield Figure(what, "ms", waits, "One round trip", [1000 * ROUND_TRIP], REACTION_TARGET)


def _of_outsiders(rivals, repeats):
    """The worst case: GitHub's limits soon allow no more checks, so handling them waits for nothing."""
    reactions = []

    def command():
        began = time.perf_counter()
        comment = rivals.repo.pull.target.comment("/flow status")
        return rivals.milliseconds_to(f"/comments/{comment.id}/reactions", began)

    def command_in_the_flood():
        time.sleep(SECONDS - 2)
        reactions.append(command())

    rivals.repo.start()
    alone = [command() for _ in range(repeats)]
    own, peer = alternate(repeats, lambda: rivals.we_store(command_in_the_flood), rivals.probot_stores)
    what = "Commands stored durably, each from a new outsider"
    yield Figure(what, "a second", own, "Probot, syncing each", peer, STORED_TARGET, OUTSIDERS_HELD)
    yield Figure(
        "A maintainer's among them, to its reaction", "ms", reactions, "Alone", alone, REACTION_TARGET
    )


def measure(folder, repeats):
    with _rivals(folder / "writer", itertools.repeat("maintainer")) as rivals:
        yield from _ignored(rivals, repeats)
        yield from _of_a_writer(rivals, repeats)
    # A refused sender's next commands would not be stored.
    with _rivals(folder / "outsiders", (f"stranger{n}" for n in itertools.count())) as rivals:
        yield from _of_outsiders(rivals, repeats)
