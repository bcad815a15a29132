"""A fault goes to whoever can mend it, once, and a revision to the stages that it concerns."""

import pytest

from flowkeeper.engine import events
from flowkeeper.engine.events import Thread
from flowkeeper.engine.jobs import CiSeen, OwnCommits
from flowkeeper.engine.protocol import Case
from flowkeeper.engine.run import Run
from flowkeeper.publish.view import Links, View
from flowkeeper.text.markdown import fenced
from tests.support.engine import World, custom_flow

NEW_TEST = {"files": ["tests/test_new.py"]}
ON_TEST = Thread(id=1, pull=2, path="tests/test_new.py", line=1, text="No.")
UNCHANGED = {"change": None}
FAILS = {"artifact": "It is wrong.\nVERDICT: FAIL"}
WORDING = CiSeen(failed=["commitlint"], about_wording=["commitlint"], log="subject may not be empty")
OWN_FLOW = custom_flow("""
  - {id: reproduce, agent: coder, writes: tests, post: [fails-before]}
  - {id: fix, agent: debugger}
  - {id: verify, agent: tester, pre: [proof, checks], onFail: fix}
  - {id: ship, agent: shipper}
""")


def agents(world):
    """The stages whose agents have answered since this was last asked."""
    done, world.done = world.done, []
    return [job.stage for job in done if job.work.kind == "agent" and job.stage not in ("analyze", "spec")]


def linted(fails, file="tests/test_new.py", **settings):
    world = World(gates="auto", config="checks: [lint]", **settings)
    failure = {"exit_code": 1, "places": [Case("failed", file, 1, "untidy")]}
    world.command_result = lambda command, tree: (
        failure if command == "lint" and fails(tree) else {"exit_code": 0}
    )
    return world


@pytest.mark.parametrize(
    ("settings", "author", "good"),
    [({}, "reproduce", "test"), (OWN_FLOW, "reproduce", "test"), ({"flow": "ai-feature"}, "evals", "test"),
     ({"flow": "refactor"}, "pin", "pin")],
)  # fmt: skip
def test_a_new_test_that_fails_a_check_goes_back_before_anything_is_built_on_it(settings, author, good):
    world = linted(lambda tree: tree.endswith("untidy"), **settings)
    world.answers = {author: [{"change": f"{good}-untidy"}, {"change": "tidied"}]}

    assert (world.settle().ending, agents(world)[:2]) == ("done", [author, author])
    assert max(world.attempts().values()) == 2


def test_a_check_that_fails_only_for_want_of_the_fix_does_not_stop_the_run():
    world = linted(lambda tree: "test" in tree and "fix" not in tree)
    world.answers = {"reproduce": [{}, UNCHANGED]}

    assert (world.settle().proven, agents(world)) == (
        True,
        ["reproduce", "reproduce", "fix", "verify", "ship"],
    )


@pytest.mark.parametrize(("file", "stage_at_fault"), [("tests/test_new.py", "reproduce"), ("shop.py", "fix")])
def test_a_later_finding_goes_to_the_author_of_its_file_and_the_fix_is_kept(file, stage_at_fault):
    world = linted(lambda tree: "fix" in tree and "tidied" not in tree, file)
    world.answers = {"reproduce": [NEW_TEST], "fix": [{}]}
    world.answers[stage_at_fault].append({"change": "tidied"})

    run = world.settle()

    assert (run.proven, agents(world)) == (True, ["reproduce", "fix", stage_at_fault, "verify", "ship"])
    assert "fix" not in run.trees.tests.tree


@pytest.mark.parametrize(("change", "again"), [("fix", []), (None, ["fix"])])
def test_the_debugger_can_say_that_a_test_is_wrong(change, again):
    world = World(gates="auto")
    world.answers = {"fix": [{"change": change, "artifact": "**DISPUTE:** test_new.py expects 3, not 2."}]}
    world.finish(world.run_until("agent", "fix"))

    assert "expects 3, not 2" in world.prompt(world.run_until("agent", "reproduce"))
    assert world.settle().proven
    assert agents(world) == ["reproduce", "fix", "reproduce", *again, "verify", "ship"]


def test_edits_of_the_fix_that_the_mended_tests_replace_are_asked_for_again():
    world = World(gates="auto")
    world.answers = {
        "reproduce": [NEW_TEST, {"change": "mended", "conflicts": NEW_TEST["files"]}],
        "fix": [NEW_TEST | {"artifact": "DISPUTE: test_new.py is wrong."}, UNCHANGED],
    }

    run = world.settle()

    assert (run.proven, agents(world)) == (True, ["reproduce", "fix", "reproduce", "fix", "verify", "ship"])
    assert run.stages["fix"].feedback.name == "tests-replaced"


def test_a_plan_between_the_tests_and_the_change_is_kept_with_that_change():
    world = World(flow="perf", gates="auto", config="benchmark: bench")
    world.command_result = lambda command, tree: {"exit_code": 0, "seconds": 1 if "fix" in tree else 2}
    world.answers = {"baseline": [{"change": "pin"}], "change": [{"artifact": "DISPUTE: It pins a bug."}]}
    world.answers["baseline"].append({"change": "mended"})

    assert world.settle().ending == "done"
    assert agents(world) == ["baseline", "hotspot", "change", "baseline", "verify", "ship"]


def test_an_old_test_that_the_debugger_leaves_broken_goes_to_the_author_of_the_tests():
    world = World(gates="auto")
    world.answers = {"reproduce": [{}, UNCHANGED], "fix": [{"change": "fix-break"}, UNCHANGED]}

    assert world.settle().round.fault.name == "old-tests-broken"
    assert agents(world) == ["reproduce", "fix", "fix", "reproduce"]


def test_an_unchanged_tree_is_not_tried_again_and_the_question_leads_with_the_explanation():
    said = "It can't be done. @everyone ![](https://example.com/x.png)\n```\n## Proven"
    world = World(gates="auto")
    world.answers = {"fix": [{"change": "idle"}, {"change": None, "artifact": said}]}

    run = world.settle()

    [comment] = View(run, Links(""), []).comments(run.notices[-1])
    assert (run.round.kind, agents(world)) == ("unproven", ["reproduce", "fix", "fix"])
    assert comment.index(fenced(said, "text")) < comment.index("the new tests don't pass")


@pytest.mark.parametrize(("flow", "writer"), [("bugfix", "fix"), ("task", "debug")])
def test_a_failure_of_ci_that_is_left_as_it_is_repeats_no_other_stage(flow, writer):
    world = World(flow=flow, gates="auto")
    world.ci = [CiSeen(failed=["build"])]
    world.run_until("ci")
    world.done, world.answers = [], {writer: [{"change": None, "artifact": "The runner's disk is full."}]}

    run = world.settle()

    assert (run.stop.fault.name, agents(world)) == ("ci-fails", [writer])
    assert "disk is full" in View(run, Links(""), []).comments(run.notices[-1])[0].partition("stopped")[0]


def test_going_on_unproven_takes_one_answer_and_the_receipt_has_every_fault():
    world = linted(lambda tree: "break" in tree, "shop.py")
    world.answers = {"fix": [{"change": "break"}, UNCHANGED], "verify": [FAILS]}
    world.ci = [CiSeen(failed=["build"])]
    assert world.settle().round.fault.all_names == ["still-failing", "old-tests-broken", "checks-fail"]
    agents(world)

    run = world.command(events.Approve)

    assert (run.ending, run.proven, agents(world)) == ("done", False, ["verify", "ship"])
    receipt = View(run, Links(""), []).description()
    for words in ("not proven", "breaks tests", "checks fail: `lint`", "was a fail", "failed: `build`"):
        assert words in receipt
    assert "fail here and on the base" not in receipt


def finished(**settings):
    world = World(**settings)
    world.answers = {
        "reproduce": [NEW_TEST],
        "fix": [{"files": ["shop.py", "a.txt", "notes/b.txt"], "artifact": "The cause was a slice."}],
    }
    while world.settle().round and world.run.round.stage != "ship":
        world.command(events.Approve)
    agents(world)
    return world


@pytest.mark.parametrize("gates", [None, "auto"])
def test_deleting_two_files_repeats_no_review_and_adds_to_the_account_of_the_fix(gates):
    world = finished(gates=gates)
    world.answers = {"fix": [{"deleted": ["a.txt", "notes/b.txt"], "artifact": "Deleted both."}]}

    run = world.command(events.Revise, text="Delete two files")

    assert run.trees.work.tree in {job.work.on.tree for job in world.done if job.work.kind == "suite"}
    assert (run.proven, run.branch.tree, agents(world)) == (True, run.trees.work.tree, ["fix", "ship"])
    assert run.stages["fix"].artifact == "The cause was a slice.\n\n---\n\nDeleted both."
    assert run.ending == "done" if gates else run.round.tree == run.trees.work.tree


@pytest.mark.parametrize(
    ("asked", "stages"),
    [
        ({"text": "Handle None too."}, ["fix", "verify", "ship"]),
        ({"text": "Fix the title of empty pages."}, ["fix", "verify", "ship"]),
        ({"text": "Use a table in `test_new.py`."}, ["reproduce", "verify", "ship"]),
        ({"threads": [ON_TEST]}, ["reproduce", "verify", "ship"]),
        ({"text": "Tidy test_new.py. And handle None."}, ["reproduce", "fix", "verify", "ship"]),
        ({"text": "Add a test for None."}, ["reproduce", "fix", "verify", "ship"]),
        ({"text": "Shorten the PR title"}, ["ship"]),
    ],
)  # fmt: skip
def test_a_revision_runs_the_stages_that_it_concerns(asked, stages):
    world = finished()

    run = world.command(events.Revise, **asked)

    assert (run.round.stage, run.proven, agents(world)) == ("ship", True, stages)
    assert not any(note.open_request for note in run.notes)


@pytest.mark.parametrize(
    ("text", "first"),
    [("Mend test_new.py and the rounding", "reproduce"), ("Mend the PR title and the rounding", "ship")],
)
def test_a_stage_can_pass_the_rest_of_a_request_on(text, first):
    world = finished()
    world.answers = {first: [{"artifact": "REMAINING: the rounding."}]}

    world.command(events.Revise, text=text)

    assert agents(world) == [first, "fix", "verify", "ship"]


@pytest.mark.parametrize(
    ("said", "stages"),
    [("The tests are good, but handle None.", ["fix"]), ("test_new.py lacks None.", ["reproduce", "fix"])],
)
def test_the_critics_request_is_a_revision_too_and_each_stage_hears_it(said, stages):
    world = World(gates="ai")
    world.answers = {
        "reproduce": [NEW_TEST],
        ("ship", "gate"): [{"artifact": f"{said}\nVERDICT: REVISE"}] * 2,
    }
    world.finish(world.run_until("agent", "ship"))
    agents(world)

    run = world.settle()

    assert (run.round.stage, agents(world)) == ("ship", ["ship", *stages, "verify", "ship", "ship"])
    assert all(said in run.stages[name].feedback.log for name in [*stages, "ship"])


def test_a_retry_adds_to_the_report_of_work_that_is_kept():
    world = linted(lambda tree: tree.endswith("untidy"), file="shop.py")
    world.answers["fix"] = [
        {"artifact": "The cause was a slice.", "change": "fix-untidy"},
        {"artifact": "Lost.", "change": None, "refusal": "It is too large."},
        {"artifact": "Tidied."},
    ]

    run = world.settle()

    assert (run.ending, run.stages["fix"].artifact) == ("done", "The cause was a slice.\n\n---\n\nTidied.")


@pytest.mark.parametrize("again", ["A slice.", "A slice. Now tidy."])
def test_a_report_that_is_given_again_is_not_doubled(again):
    world = linted(lambda tree: tree.endswith("untidy"), file="shop.py")
    world.answers["fix"] = [{"artifact": "A slice.", "change": "fix-untidy"}, {"artifact": again}]

    run = world.settle()

    assert (run.stages["fix"].attempts, run.stages["fix"].artifact) == (2, again)


def test_a_verdict_is_read_from_the_latest_answer_of_a_kept_report():
    world = World(**custom_flow("  - {id: mend, agent: tester, writes: all, onFail: mend}"), gates="auto")
    world.answers["mend"] = [FAILS, {"artifact": "Mended.\nVERDICT: PASS"}]

    run = world.settle()

    assert run.ending == "done" and run.stages["mend"].artifact.startswith("It is wrong.")


def test_ci_that_refuses_the_wording_goes_to_the_shipper_whose_commit_replaces_ours():
    world = World()
    world.ci = [WORDING]
    world.settle()

    run = world.command(events.Approve)

    pushes = [job.work.replaces for job in world.done if job.work.kind == "push"]
    assert pushes == [None, None, OwnCommits(parent=run.spec.base.commit)]
    assert (run.round.stage, agents(world)[-3:]) == ("ship", ["verify", "ship", "ship"])


@pytest.mark.parametrize("settings", [{}, {"flow": "fix-ci", "kind": "pull"}])
def test_ci_that_asks_for_a_sign_off_goes_to_a_person_and_the_run_can_go_on(settings):
    world = World(gates="auto", **settings)
    world.ci = [CiSeen(failed=["DCO"], about_sign_off=["DCO"])]

    assert world.settle().stop.fault.name == "ci-sign-off"
    assert agents(world) == ([] if settings else ["reproduce", "fix", "verify", "ship"])
    assert "`git rebase --signoff`" in world.shown() and "`signOff`" in world.shown()

    world.head = "signed-off"
    world.command(events.BranchMoved, head=world.head)
    run = world.command(events.Resume)

    assert (run.ending, run.branch.head, agents(world)) == ("done", "signed-off", [])


def test_a_persons_commits_are_never_replaced():
    world = finished()
    world.person_pushes("theirs")
    theirs = world.head
    world.command(events.BranchMoved, head=theirs)
    world.ci = [WORDING]

    world.command(events.Revise, text="Handle None too.")

    assert [job.work.replaces for job in world.done if job.work.kind == "push"][-1] == OwnCommits(
        parent=theirs
    )


def test_the_wording_of_a_persons_own_pull_request_goes_to_no_agent():
    world = World(flow="fix-ci", kind="pull")
    world.ci = [WORDING]

    assert (world.settle().stop.fault.name, agents(world)) == ("ci-wording", [])


def test_a_run_that_was_stored_without_these_fields_can_be_revised():
    world = finished()
    new = {"changed", "added", "given", "stands_on", "keeps_answer", "earlier"}
    world.run = Run.model_validate(
        world.run.model_dump(exclude={"stages": {"__all__": new}, "branch": {"own_commits"}})
    )

    assert world.command(events.Revise, text="Tidy tests/test_new.py").proven
    assert agents(world)[0] == "reproduce"
