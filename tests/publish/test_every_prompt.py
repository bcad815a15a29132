"""Renders every sentence that agents are told. For a new one, add to `worlds` or `with_much_to_tell`."""

import re
from dataclasses import replace
from itertools import product

from flowkeeper.definitions.config import RepoConfig
from flowkeeper.engine import events
from flowkeeper.engine.attachments import Attachment
from flowkeeper.engine.check_results import FindingTest
from flowkeeper.engine.earlier_reviews import Delta
from flowkeeper.engine.progress import Withheld
from flowkeeper.engine.protocol import CommandReport
from flowkeeper.engine.questions import OtherRun
from flowkeeper.engine.run import Note
from flowkeeper.engine.spec import Passage
from flowkeeper.engine.toolchain import Linter, Subproject, Toolchain
from flowkeeper.git.dropping import PROTECTED
from flowkeeper.jobs.claims import notes_since
from flowkeeper.jobs.facts import ChangeSoFar, Facts
from flowkeeper.jobs.known_results import Failures, KnownResults, KnownTest
from flowkeeper.jobs.spec import spec_for
from flowkeeper.publish.view import Links
from flowkeeper.publish.wording import render
from flowkeeper.settings import Settings
from flowkeeper.toolchains.selecting import OneTest
from tests.engine.test_follow_ups import following_review, posted
from tests.engine.test_promises import world_of
from tests.support import agent_setup, subtasks
from tests.support.catalogue import FOR_AGENTS, refuse
from tests.support.engine import World, custom_flow, snapshot
from tests.support.message_states import at_last_gate, changed, each_flow, failure
from tests.support.questions import QUESTION, asking
from tests.support.sentences import Said

TEST = KnownTest("test_a", "Got 2.", "test_a.py:3", OneTest("pytest test_a.py", True))
FAILURES = Failures([TEST, replace(TEST, output="", rerun=OneTest("pytest", False))], [TEST], count=9)
CHECKS = [CommandReport(command="lint", exit_code=1)] * 4
FACTS = (
    Facts(KnownResults(passing_on_base=3), ChangeSoFar(listing="shop.py", scratch=["try.py"])),
    Facts(
        KnownResults(FAILURES, FAILURES, FAILURES, 3, CHECKS, TEST),
        ChangeSoFar(diff="+x"),
        instructions={"api/AGENTS.md": "Be brief."},
        other_instructions=["web/AGENTS.md"],
        changelogs=["CHANGELOG.md"],
        commits="Add it",
        file_map="shop.py",
        excerpts={"crash.log": "Oops."},
    ),
)
STAGES = """
  - {id: lint, pre: [{run: 'false'}], continueOnFail: true}
  - {id: split, agent: planner, pre: [{run: make}], post: [subtasks], done: [Small., {run: make}], gate: ai}
  - {id: build, agent: coder, subtasks: true, runsOn: external}
  - {id: score, agent: reviewer, post: [findings, rubric]}
"""
PLAN = subtasks.plan_of(["one", "two"]).replace("[two.txt]", "[two.txt], needs: [one]")


def worlds():
    yield from each_flow()
    state = render("questions", "state_of_run", run=at_last_gate().run, links=Links(""))
    other = OtherRun(
        flow="bugfix",
        state=state,
        documents={"run.patch": "+x", "run-plan.md": "x" * 9000, "run-task.md": "Mend it."},
    )
    world = asking(setup=["make"], question=changed(QUESTION, run=other, is_on_finding=True))
    own = Passage(source="thread", author="flowkeeper[bot]", text="It is slow.", trusted=False, is_own=True)
    world.run.spec = changed(world.run.spec, task=[own])
    yield world
    earlier = [posted(), posted(id="old-1", is_dismissed=True)]
    for delta in (Delta(ranges={"a.py": []}, patch="+x"), Delta(ranges={"a.py": [(1, 2)] * 21}), Delta()):
        yield following_review(earlier, delta, "", gates="strict")
    yield world_of("perf", config="benchmark: ./time-it\nlanguage: ar", trusted=False)
    world = World(gates="auto")
    world.answers = {
        "analyze": [{"artifact": "QUESTION: Which currency?"}] * 9,
        "fix": [{"change": "edit"}, {"change": None, "refusal": "It adds a key."}],
        "verify": [{"artifact": "It is wrong.\nVERDICT: FAIL"}],
    }
    yield world
    world = World(gates="auto")
    world.answers["fix"] = [{"artifact": "Done.\nDISPUTE: test_new.py expects the bug."}]
    yield world
    world = World(**custom_flow(STAGES))
    world.answers["split"] = [{"artifact": PLAN}]
    yield world
    world = World(flow="review", kind="pull")
    world.run.trees = changed(world.run.trees, base=snapshot("older"))
    yield world
    world = at_last_gate()
    thread = events.Thread(id=7, pull=2, path="shop.py", line=3, text="Why?")
    world.send(events.Revise, text="Round it.", threads=[thread])
    yield world


def with_much_to_tell(run, job):
    """All at once, as no real run has it."""
    run = run.model_copy(deep=True)
    linters = [
        Linter(name="ruff", check="ruff {FILES}", fix="ruff"),
        Linter(name="a", check="a", is_hook=True),
    ]
    projects = [Subproject(path="api", toolchain=Toolchain())]
    run.spec = changed(
        run.spec,
        toolchain=Toolchain(linters=linters, format=["black ."], projects=projects),
        conventions="Be brief.",
        remembered={".github/flowkeeper/rules/cents.md": "Keep money in whole cents."},
        contributing={"CONTRIBUTING.md": "Add a test."},
        pull_template="## Why",
        plan_file="docs/plan.md",
        finding_test=FindingTest(path="test_first.py", code="assert False"),
    )
    run.doubts, run.passed_over, run.upstream.conflicts = ["test_doubt.py"], ["fix"], ["shop.py"]
    run.branch.reword, run.left_out = True, {"ci.yml": (job.stage, PROTECTED)}
    run.notes.append(Note(author="ann", text="", questions=["Which?"]))
    log = Attachment(address="https://github.com/log", name="crash.log", trusted=False)
    shot = changed(log, name="shot.png", trusted=True, is_image=True)
    run.attachments = [log, shot, changed(log, name="big.log", problem="too-large")]
    if run.proof:
        run.proof = changed(run.proof, unneeded=["shop.py:3"], fault=failure("tests-fail"))
    first, own = next(iter(run.stages.values())), run.state_of(job)
    first.withheld = Withheld(patch="+x", source="", on=run.trees.work, proposed=run.trees.work)
    own.artifact, own.earlier, own.ignored = "x" * 20_001, "Before.", ["build"]
    own.added = ["test_first.py"]
    own.dropped = {f"{number}.yml": PROTECTED for number in range(21)}
    own.feedback = changed(failure("tests-fail"), log="y" * 20_001)
    return run


def told(world):
    settings, run = Settings(agent_command="agent"), world.run
    for job in world.agents():
        for seen, facts in product((run, with_much_to_tell(run, job)), FACTS):
            spec = spec_for(settings, seen.seen_by(job), job, job.work, restore_patch="+x", facts=facts)
            yield from (spec.instructions, spec.prompt, *notes_since(seen, 0))
    for fault in (None, failure("refused")) if run.round else ():
        yield render("prompt", "received", run.state, fault, run=run)
        yield render("prompt", "received", changed(run.state, questions=[]), fault, run=run)


def about_the_setup():
    world = agent_setup.searching()
    world.finish(agent_setup.next_job(world), agent_setup.answer(refusal="It is no command."))
    for given in ({}, {"setup": []}, {"test": "make test"}):
        yield render("prompt", "setup_search", world.run.setup, RepoConfig(**given), Toolchain(**given))
    kept = agent_setup.settle(agent_setup.searching()).run.setup.result
    world = agent_setup.searching(kept=kept, **custom_flow("- {id: look, agent: analyst, runsOn: external}"))
    yield "nobody has reviewed them" in world.prompt(agent_setup.next_job(world))


def test_every_sentence_is_rendered_and_no_placeholder_is_left(monkeypatch):
    said, texts = Said(monkeypatch), set()
    assert all(about_the_setup())
    for world in worlds():
        while world.run.jobs or world.run.round:
            texts.update(told(world))
            if world.run.jobs:
                world.finish(next(iter(world.run.jobs.values())))
            else:
                world.send(events.Approve, round=world.run.round.number)

    # A prompt explains {FILES}, and any placeholder that it quotes by itself.
    left = {name for text in texts for name in re.findall(r".{0,40}(?<!`)\{(?!FILES)[A-Z_]+\}", text)}
    refuse([*said.never(f"{name}.md" for name in FOR_AGENTS), *(f"Left unfilled: {name}" for name in left)])
