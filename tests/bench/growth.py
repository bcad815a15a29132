"""Each story through each interface, at its size and at a tenth of it."""

import subprocess
import sys
import tempfile
from pathlib import Path

from flowkeeper.playground.github.payloads.issues import issue_json
from tests.bench.costs import beside_a_tenth, cost
from tests.bench.figures import at_most_more
from tests.bench.serving import default_service
from tests.bench.stories import STORIES
from tests.support import shop
from tests.support.act import pull_request_event
from tests.support.local_run import Checkout
from tests.support.signing_in import signed_in
from tests.support.step import open_shop

VIEWS = ["", "/diff", "/artifacts", "/transcripts", "/audit"]
PAGES = [*VIEWS, "/proof", "/task"]
# Most of a process is its libraries, which would hide any growth from a ratio.
MEMORY = at_most_more(150)
FORMATS = ["pdf", "docx", "xlsx", "html"]


class ColdCheckout(Checkout):
    """Starting up is part of what is measured."""

    def call(self, *args):
        command = [sys.executable, "-m", "flowkeeper", *args]
        pipes = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        return subprocess.run(command, cwd=self.root, env=self.environment, **pipes)


def through_the_service(folder, story):
    with default_service(folder) as bench:
        bench.repo().start()
        repo = bench.repo(story.files)
        story.instruct(repo.agents)
        subject = story.open_subject(repo.target)
        bench.settle()

        def run():
            subject.comment(f"/flow {story.flow} --gates=auto {story.text}")
            bench.settle()

        yield "by a comment", cost(run)
        [(run_id, ending)] = bench.query(f"SELECT id, ending FROM runs WHERE repository_id = {repo.id}")
        assert ending == "done", repo.status
        with signed_in(bench) as browser:

            def reading(root, paths):
                return lambda: [browser.get(f"{root}/{run_id}{path}").raise_for_status() for path in paths]

            exports = [f"/export?to={each}" for each in FORMATS]
            for what, read in [
                (f"in {len(VIEWS)} API calls", reading("/api/runs", VIEWS)),
                (f"on {len(PAGES)} pages", reading("/runs", PAGES)),
                (f"in {len(FORMATS)} exports", reading("/api/runs", exports)),
            ]:
                # Templates and converters are loaded on first use.
                read()
                yield what, cost(read)


def as_a_step(folder, story):
    with open_shop(folder) as team:
        story.instruct(team.agents)
        subject = story.open_subject(team.create(story.files))
        event = ["pull_request", pull_request_event(subject)] if story.proposed else None
        event = event or ["issues", {"issue": issue_json(subject)}]

        def run():
            ended = team.step(*event, flow=story.flow, task=story.text, gates="auto")
            assert ended.outputs["status"] == "done", ended.log

        yield "as the Action's step", cost(run)


def in_a_terminal(folder, story):
    """There is no issue to have comments."""
    if story.comments:
        return
    with open_shop(folder) as team:
        story.instruct(team.agents)
        checkout = ColdCheckout(folder, shop.FILES | story.files)
        checkout.environment |= team.env
        if story.proposed:
            checkout.git("switch", "-qc", "change")
            checkout.commit(story.proposed)

        def run():
            code, result = checkout.run(story.flow, story.text, "--gates=auto")
            assert code == 0, checkout.errors
            checkout.status(result["id"]).check_returncode()

        yield "on the command line", cost(run)


def measure(folder, _repeats):
    """A ratio that is out of line is far out, so each is measured once."""

    def costs(interface, story):
        return dict(interface(Path(tempfile.mkdtemp(dir=folder)), story))

    for title, (story_of, size) in STORIES.items():
        for interface in (through_the_service, as_a_step, in_a_terminal):
            large, small = costs(interface, story_of(size)), costs(interface, story_of(size // 10))
            for way in large:
                yield from beside_a_tenth(f"{title.format(size)}, {way}", large[way], small[way], MEMORY)
