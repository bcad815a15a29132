"""Ordinary comments ignored, and commands stored, beside Probot."""

import itertools
import json
import time
from concurrent.futures import ThreadPoolExecutor

from tests.bench.figures import Figure, alternate, at_least, up_to
from tests.bench.load import burst, requests_for
from tests.bench.probot import running_probot
from tests.bench.serving import Distance, default_service, wait_for
from tests.support.conversation import OTHER_WORK
from tests.support.downloads import webhook_examples

IGNORED_TARGET, IGNORED_HELD = at_least(2), at_least(1.6)
# The same process is handling them meanwhile, which takes about half of its time. Probot only writes them.
STORED_TARGET, STORED_HELD = at_least(1), at_least(0.4)
# In milliseconds. A command that was held back until the flood was over would take 2,000.
REACTION_TARGET = up_to(1000)

SECONDS, ISSUES = 2.5, 50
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


def _commands(example, issues):
    """By outsiders, so none is answered. Each has a new sender, since a refused one's are not stored."""
    example = example | {"sender": example["sender"] | {"login": "STRANGER"}}
    bodies = [
        _saying(example | {"issue": example["issue"] | {"number": issue.number}}, "/flow status")
        for issue in issues
    ]
    for number, body in enumerate(itertools.cycle(bodies)):
        yield "issue_comment", body.replace(b"STRANGER", b"stranger%d" % number)


def measure(folder, repeats):
    distance, kept = Distance(), folder / "probot.jsonl"
    with default_service(folder, distance) as bench, running_probot(bench.service.app, kept) as probot:
        repo, secret, ours = bench.repo(), bench.service.app.webhook_secret, f"{bench.service.url}/webhook"
        repo.start()
        issues = [repo.target.open_issue("A question", "", by="maintainer") for _ in range(ISSUES)]
        examples = list(_examples("issue_comment", repo, bench.hub.installations[0]))
        remarks = [("issue_comment", _saying(each, text)) for each in examples for text in REMARKS]
        commands, reactions = _commands(examples[0], issues), []

        def ignoring(url):
            result = burst(url, itertools.cycle(requests_for(url, secret, remarks)), SECONDS)
            assert set(result.statuses) == {200}, result.statuses
            return result.rate

        def storing(url, status, count_stored):
            before, result = count_stored(), burst(url, requests_for(url, secret, commands), SECONDS)
            assert set(result.statuses) == {status}, result.statuses
            assert count_stored() - before >= result.statuses.total()
            return result.rate

        def command_of_the_maintainer():
            time.sleep(SECONDS - 2)
            began = time.perf_counter()
            path = f"/comments/{repo.pull.target.comment('/flow status').id}/reactions"
            reacted = wait_for(lambda: [at for _, called, at in distance.answered if called.endswith(path)])
            return 1000 * (reacted[0] - began)

        def we_store():
            with ThreadPoolExecutor() as thread:
                reaction = thread.submit(command_of_the_maintainer)
                rate = storing(ours, 202, lambda: bench.query("SELECT count(*) FROM inbox")[0][0])
                reactions.append(reaction.result())
            # GitHub's limits would spread their handling over minutes, and over the peer's turn.
            with bench.database.writing() as connection:
                connection.exec_driver_sql("UPDATE inbox SET delivery = NULL")
            wait_for(lambda: bench.query(OTHER_WORK) == [(0,)])
            return rate

        def probot_stores():
            kept.write_bytes(b"")
            return storing(probot, 200, lambda: kept.read_bytes().count(b"\n"))

        # Node compiles as it runs.
        ignoring(probot)
        own, peer = alternate(repeats, lambda: ignoring(ours), lambda: ignoring(probot))
        what = "Ordinary comments verified and ignored"
        yield Figure(what, "a second", own, "Probot", peer, IGNORED_TARGET, IGNORED_HELD)
        at_rest = [command_of_the_maintainer() for _ in range(repeats)]
        own, peer = alternate(repeats, we_store, probot_stores)
    what = "Commands stored durably"
    yield Figure(what, "a second", own, "Probot, syncing each", peer, STORED_TARGET, STORED_HELD)
    yield Figure(
        "A maintainer's among them, to its reaction", "ms", reactions, "Alone", at_rest, REACTION_TARGET
    )
