"""What a review makes of the findings that earlier ones have posted."""

import pytest

from flowkeeper.engine import events, jobs
from flowkeeper.engine.check_results import FindingTest, PostedFinding
from flowkeeper.engine.checks.follow_ups import is_news, record_of
from flowkeeper.engine.decide import start
from flowkeeper.engine.earlier_reviews import Delta, EarlierReview, ReviewRecord
from tests.support.engine import World, snapshot
from tests.support.finding_tests import FAILS, PASSES, PATH, UNLOADED, ran

SAID = "The last price is left out of the total, so every cart is too cheap."
DELTA = Delta(ranges={"shop.py": [(1, 9)]}, patch="+x")


def posted(severity="blocking", **fields):
    usual = {"id": "old-0", "text": SAID, "found_at": "old", "commit": "", "path": "shop.py"}
    return PostedFinding(severity=severity, first=2, last=2, **usual | fields)


def following_review(findings, delta, answer, verdict="PASS", **settings):
    world = World(flow="review", kind="pull", **settings)
    spec = world.run.spec
    moved = [each.model_copy(update={"commit": spec.base.commit}) for each in findings]
    failed = any(each.severity == "blocking" and not each.is_dismissed for each in findings)
    record = ReviewRecord(head="old", since="older", findings=moved, failed=failed)
    earlier = EarlierReview(record=record, follows_push=True, delta=delta)
    spec = spec.model_copy(update={"earlier_review": earlier, "since": snapshot("since")})
    world.run = start("run", spec).run
    answer = {"artifact": f"Read it.\n\n{answer}\n\nVERDICT: {verdict}"}
    world.answers = {"review": [answer] * 2, "audit": [answer] * 2}
    return world


def called_mended(report):
    """The audit says so of a finding whose test then gives this report."""
    world = following_review([posted(test=FindingTest(path=PATH, code="check()"))], DELTA, "MENDED: 1")
    while job := next(iter(world.run.jobs.values()), None):
        if isinstance(job.work, jobs.AddTestWork):
            added = jobs.TestAdded(trees=[snapshot("with-test")])
            world.finish(job, added if report else jobs.TestAdded(objection="The path is taken."))
        else:
            is_test = isinstance(job.work, jobs.SuiteWork) and job.work.on.tree == "with-test"
            world.finish(job, report if is_test else None)
    return world


def reviewed(*args, **settings):
    world = following_review(*args, **settings)
    while world.run.jobs:
        job = next(iter(world.run.jobs.values()))
        if isinstance(job.work, jobs.LocateWork):
            world.finish(job, jobs.Located(ranges={path: [(1, 99)] for path in job.work.paths}))
        else:
            world.finish(job)
    return world


@pytest.mark.parametrize(
    ("earlier", "said", "is_new"),
    [
        (posted(), f"- **Blocking** `shop.py:7`: {SAID}", False),
        (posted(), "- **Blocking** `shop.py:2`: The last price is still left out of the total.", False),
        (posted(is_untouched=True), "- **Important** `shop.py:1-2`: Carts come out wrong.", False),
        (posted(is_untouched=True), "- **Blocking** `shop.py:2-8`: The new discount goes below zero.", True),
        (posted(is_untouched=True, is_dismissed=True), "- **Blocking** `shop.py:2`: It now crashes.", True),
        (posted(is_untouched=True, is_dismissed=True), "- **Optional** `shop.py:2`: Carts are off.", False),
        (posted(is_dismissed=True), f"- **Blocking** `shop.py:7`: {SAID}", True),
        (posted(), "- **Important** `shop.py:2`: It now prints a card's number.", True),
        (posted("optional", is_untouched=True), "- **Blocking** `shop.py:2`: It crashes on None.", True),
        (posted(), f"- **Blocking** `cart.py:2`: {SAID}", True),
        (posted(), "- **Optional** `shop.py:50`: This was there at the last review.", False),
        (posted(), "- **Blocking** `shop.py:50`: This caller breaks now.", True),
    ],
)
def test_only_what_is_new_is_posted(earlier, said, is_new):
    run = reviewed([earlier], DELTA, said).run

    assert len(run.check_results.findings.kept) == is_news(run) == is_new
    assert {each.id for each in record_of(run).findings} == {"old-0", *["run-0"] * is_new}


@pytest.mark.parametrize(
    ("said", "is_mended"),
    [
        ("MENDED: 1", True),
        ("**MENDED:** #7 and 1, since the slice is gone", True),
        ("All is well.", False),
        ("MENDED: none, though 1 is close", False),
        ("MENDED: 12", False),
        ("```\nMENDED: 1\n```", False),
        (f"MENDED: 1\n\n- **Blocking** `shop.py:4`: {SAID}", False),
    ],
)
def test_a_blocking_finding_fails_each_review_until_it_is_mended(said, is_mended):
    world = reviewed([posted()], DELTA, said)

    assert world.run.ending == ("done" if is_mended else "needs-changes")
    assert len(world.run.check_results.follow_up.mended) == is_mended != len(record_of(world.run).findings)
    assert ("MENDED" in world.shown()) == said.startswith("```")


@pytest.mark.parametrize(
    ("report", "is_open"),
    [
        (FAILS, True),
        (PASSES, False),
        (UNLOADED, False),
        (ran("failed", missing="total"), False),
        (None, False),
    ],
)
def test_a_finding_whose_test_still_fails_is_not_mended(report, is_open):
    world = called_mended(report)

    assert world.run.ending == ("needs-changes" if is_open else "done") and is_news(world.run)
    assert ("its test still fails" in world.shown()) == is_open
    assert [each.test.path for each in record_of(world.run).findings] == [PATH] * is_open


def test_a_follow_up_that_is_resumed_after_a_push_leaves_that_push_to_the_next():
    world = following_review([], DELTA, "All is well.")
    given = world.run.spec.base.commit
    world.command(events.Cancel)
    world.person_pushes("unread")
    world.command(events.Resume)

    assert record_of(world.run).head == given


def test_a_push_restarts_a_first_review_that_runs_no_checks():
    world = World(flow="review", kind="pull")
    flow = world.run.spec.flow
    changes = {"flow": flow.model_copy(update={"stages": flow.stages[1:]}), "since": snapshot("since")}
    world.run = start("run", world.run.spec.model_copy(update=changes)).run
    world.run_until("agent", "audit")
    world.person_pushes("more")
    world.send(events.BranchMoved, head=world.head)
    world.settle()

    read = [job.work.on.tree for job in world.done if job.work.kind == "agent"]
    assert (record_of(world.run).head, read[-2:]) == (world.head, ["base+more"] * 2)


def test_nothing_is_mended_on_the_commit_where_it_was_found():
    head = World(flow="review", kind="pull").run.spec.base.commit

    assert reviewed([posted(found_at=head)], None, "MENDED: 1").run.ending == "needs-changes"


def test_a_dismissed_finding_neither_returns_nor_blocks():
    run = reviewed([posted(is_dismissed=True)], DELTA, f"- **Blocking** `shop.py:2`: {SAID}", "FAIL").run

    assert (run.ending, run.check_results.findings.kept) == ("done", [])
    assert [each.is_dismissed for each in record_of(run).findings] == [True]


def test_a_verdict_that_no_finding_explains_is_not_lost_to_a_small_push():
    assert record_of(reviewed([], DELTA, "I don't like it.", "FAIL").run).is_unexplained
    assert not record_of(reviewed([posted()], DELTA, "As before.", "FAIL").run).is_unexplained
