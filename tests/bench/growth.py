"""Each story through each interface, at its size and at a tenth of it."""

import tempfile
from functools import partial
from pathlib import Path

from flowkeeper.playground.github.payloads.issues import issue_json
from tests.bench.costs import beside_a_tenth, cost
from tests.bench.figures import at_most_more
from tests.bench.serving import default_service
from tests.bench.stories import STORIES, USUAL, Story
from tests.support import shop
from tests.support.act import pull_request_event
from tests.support.conversation import until
from tests.support.local_run import Checkout
from tests.support.signing_in import signed_in
from tests.support.step import open_shop

VIEWS = ["", "/diff", "/artifacts", "/transcripts", "/audit"]
PAGES = [*VIEWS, "/proof", "/task"]
# Most of a process is its libraries, which would hide any growth from a ratio.
MEMORY_TARGET, MEMORY_HELD = at_most_more(150), at_most_more(200)
FORMATS = ["pdf", "docx", "xlsx", "html"]


def through_the_service(bench, story):
    repo = bench.repo(story.files)
    story.instruct(repo.agents)
    subject, its_runs = story.open_subject(repo.target), f"FROM runs WHERE repository_id = {repo.id}"

    def after_saying(text, thread):
        """The cost of the run that this starts."""
        bench.settle()
        [(before,)] = bench.query(f"SELECT count(*) {its_runs}")
        spent = cost(lambda: (thread.comment(text), until(bench.is_quiet, 600)))
        assert bench.query(f"SELECT ending {its_runs}") == [("done",)] * (before + 1), repo.unread()[-1].body
        return spent

    yield "by a comment", after_saying(f"/flow {story.flow} --gates=auto {story.text}", subject)
    [(run_id,)] = bench.query(f"SELECT id {its_runs}")
    yield "then a question", after_saying("@flowkeeper What was changed?", subject)
    if story.flow == "bugfix":
        story.discuss(repo.pull.target)
        yield "then a review", after_saying("/flow review", repo.pull.target)
    with signed_in(bench) as browser:

        def read(root, paths):
            for path in paths:
                browser.get(f"{root}/{run_id}{path}").raise_for_status()

        exports = [f"/export?to={each}" for each in FORMATS]
        yield f"in {len(VIEWS)} API calls", cost(partial(read, "/api/runs", VIEWS))
        yield f"on {len(PAGES)} pages", cost(partial(read, "/runs", PAGES))
        yield f"in {len(FORMATS)} exports", cost(partial(read, "/api/runs", exports))


def as_a_step(folder, story):
    with open_shop(Path(tempfile.mkdtemp(dir=folder))) as team:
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
    with open_shop(folder := Path(tempfile.mkdtemp(dir=folder))) as team:
        story.instruct(team.agents)
        checkout = Checkout(folder, shop.FILES | story.files)
        checkout.environment |= team.env
        if story.proposed:
            checkout.git("switch", "-qc", "change")
            checkout.commit(story.proposed)

        def run():
            code, result = checkout.run(story.flow, story.text, "--gates=auto")
            assert code == 0, checkout.errors
            checkout.status(result["id"]).check_returncode()

        yield "on the command line", cost(run)


def _figures(interface, names):
    """A ratio that is out of line is far out, so each is measured once."""
    for title, story_of, size in (STORIES[name] for name in names):
        # A process may keep the memory that the large one took.
        small, large = dict(interface(story_of(size // 10))), dict(interface(story_of(size)))
        for way in large:
            what = f"{title.format(size)}, {way}"
            yield from beside_a_tenth(what, large[way], small[way], MEMORY_TARGET, MEMORY_HELD)


def measure(folder, _repeats, *names):
    assert set(names) <= set(STORIES), f"The cases are: {', '.join(STORIES)}."
    with default_service(folder / "service") as bench:
        # The first time loads libraries and templates.
        dict(through_the_service(bench, Story()))
        yield from _figures(partial(through_the_service, bench), names or USUAL)
    for interface in (as_a_step, in_a_terminal):
        yield from _figures(partial(interface, folder), names or USUAL)
