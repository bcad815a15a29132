"""The states of run_states.py, and those that only comments and checks tell apart.

Each function yields worlds, and may go on with them.
"""

from datetime import timedelta
from typing import get_args

from flowkeeper.definitions.catalog import load_catalog
from flowkeeper.engine import events, jobs
from flowkeeper.engine.branch.upstream import LeftBehind
from flowkeeper.engine.check_failures import CheckFailure, CheckFailureName
from flowkeeper.engine.check_results import RUBRIC, CanFail, Reproduction, Scores, Survey
from flowkeeper.engine.earlier_reviews import Delta
from flowkeeper.engine.gates.rounds import close_round, open_round
from flowkeeper.engine.proof.evidence import Choice, SuiteSummary
from flowkeeper.engine.protocol import Case, CommandReport, JobError, Usage
from flowkeeper.engine.run import Spend
from flowkeeper.engine.runtimes import VersionUsed
from flowkeeper.engine.stages.failures import stop
from flowkeeper.engine.toolchain import Image, Linter, ServiceImage, Subproject, Suite, Toolchain
from flowkeeper.engine.trees import Accepted
from flowkeeper.engine.waits import AskedAgain
from flowkeeper.git.dropping import PROTECTED
from flowkeeper.message import Message
from tests.engine.test_follow_ups import called_mended, following_review, posted
from tests.engine.test_promises import world_of
from tests.support import agent_setup, finding_tests, run_states, subtasks
from tests.support.engine import World, custom_flow, report, snapshot
from tests.support.questions import answered, asking

STATES = []
# Those of them in which a person is waited for.
WAITS = []
NAMES = ["tests/test_a.py::test_one", "tests/test_a.py::test_two"]
CASE = Case("failed", "tests/test_a.py", 3, "Got 2.")
PYTEST = "pytest {TESTS} --junitxml={REPORT}"
FINDINGS = (
    "Close.\n\n- **Blocking** `shop.py:1-2`: It drops a price.\n- **Important** `shop.py:3`: It is slow."
    "\n- **Optional**: Rename it.\n\nVERDICT: FAIL"
)


def state(function):
    STATES.append(function)
    return function


def wait(function):
    WAITS.append(function)
    return state(function)


def changed(model, **fields):
    return model.model_copy(update=fields)


def settled(answers=None, **settings):
    world = World(**{"test": PYTEST, **settings})
    world.answers = {stage: list(each) for stage, each in (answers or {}).items()}
    world.settle()
    return world


def at_last_gate(**settings):
    world = settled(**settings)
    world.command(events.Approve)
    return world


def failure(name, names=NAMES, **fields):
    return CheckFailure(name=name, names=names, cases=[CASE] * len(names), log="1 failed", **fields)


def stopped(problem, at="agent", **settings):
    world = World(**settings)
    world.finish(world.run_until(at), problem)
    return world


def problem(cause, **fields):
    return JobError(cause=cause, message=Message("The job was cancelled."), log="Killed", **fields)


def each_flow():
    tools = {"lint": ["lint"], "audit": ["audit"], "scan": ["scan"]}
    for flow in load_catalog({}).flow_names:
        kind = "pull" if flow in ("fix-ci", "prove", "review") else "issue"
        yield world_of(flow, plan="Do it.", tools=tools, kind=kind, test=PYTEST)


@state
def those_that_the_console_tells_apart():
    return (each.make() for each in run_states.STATES.values())


@state
def each_flow_at_its_end():
    for world in each_flow():
        assert world.settle().ending == "done"
        yield world


@state
def reviews_that_follow():
    for delta in (Delta(ranges={"shop.py": [(1, 9)]}, patch="+x"), Delta()):
        world = following_review([posted(), posted("important", path="", id="old-1")], delta, "MENDED: 2")
        world.settle()
        yield world
    yield called_mended(finding_tests.FAILS)


@state
def working():
    world = World()
    job = next(iter(world.run.jobs))
    for is_disk_full in (False, True):
        world.send(events.Queued, job=job, place=3, is_disk_full=is_disk_full)
        yield world
    world.run_until("agent")
    world.send(events.JobProgress, stage="analyze", url="https://github.example/job", activity="pytest")
    yield world
    yield World(flow="security")
    repair = "- {id: mend, agent: coder, runOnlyWhenJumpedTo: true}"
    yield World(**custom_flow(f"- {{id: build, pre: [{{run: make}}], onFail: mend}}\n{repair}"))
    world = World(gates="ai")
    world.run_until("agent", "ship")
    yield world


@wait
def gates_and_their_answers():
    world = settled(config="remindAfter: 1d\nexpireAfter: 1w")
    yield world
    for answer in (
        {"via": "review", "commit": "older", "review": 1},
        {"via": "review", "commit": world.head, "review": 2, "dismissed": True},
    ):
        world.command(events.Approve, **answer)
    world.command(events.Retry, round=0)
    for _ in ("a reminder", "the expiry"):
        world.send(events.Tick, at=world.run.wakes_at)
        yield world


@wait
def gates_with_approvers():
    for approvers in ("{users: [ann, bob], count: 2}", "{users: [ann, bob]}", "{count: 2}"):
        world = settled(config=f"approvers: {approvers}")
        yield world
        for actor in ("eve", "ann"):
            world.command(events.Approve, actor=actor)
        yield world


@state
def revisions():
    world = at_last_gate()
    threads = [events.Thread(id=n, pull=2, path="shop.py", line=3, text="Why?") for n in (7, 8)]
    world.answers["fix"] = [{"artifact": "Done.\nREPLY 7: It rounds now."}]
    world.send(events.Revise, text="Round it.", threads=threads, review=True)
    while world.run.jobs:
        if world.agents():
            yield world
        world.finish(next(iter(world.run.jobs.values())))
    yield world


@state
def what_a_round_says_has_changed():
    world = at_last_gate()
    world.command(events.Revise, text="Round it.")
    notice = next(each for each in reversed(world.run.notices) if each.kind == "gate")
    quiet = {"files": [], "in_code": False, "in_document": True, "is_description": False}
    for fields in (
        {"files": [], "in_document": True, "has_new_base": True},
        {"files": ["shop.py"]},
        quiet,
        quiet | {"has_code": False},
        quiet | {"is_description": True},
        quiet | {"in_document": None},
        quiet | {"in_document": False},
    ):
        changes = changed(notice.changes, **fields)
        world.run.say("thread-reply", changes=changes, path="other.py")
        world.run.notices.append(changed(notice, changes=changes))
    for why in get_args(AskedAgain):
        world.run.notices.append(changed(notice, round=changed(notice.round, asked_again=why)))
    yield world


@state
def notes_that_no_agent_reads():
    for world in (at_last_gate(), settled(flow="design")):
        world.send(events.AddNote, text="Mind the rounding.")
        yield world
        world.command(events.Approve, text="And the docs.")
        world.command(events.Approve, where=1)
        yield world
    for agent, gate in (("coder", "auto"), ("analyst", "auto"), ("analyst", "review")):
        world = World(**custom_flow(f"- {{id: only, agent: {agent}, gate: {gate}}}"))
        job = world.run_until("agent")
        world.send(events.AddNote, text="Too late.")
        world.finish(job)
        world.settle()
        yield world


@wait
def questions_and_stages_for_people():
    world = settled({"analyze": [{"artifact": "QUESTION: Which currency?"}]})
    yield world
    world.send(events.AddNote, text="Euros.")
    yield world
    world = settled({"analyze": [{"artifact": "QUESTION: Which currency?"}]})
    world.send(events.Approve)
    yield world
    sign = "- {id: sign, actor: human, prompt: Sign it., writes: all, post: [{run: 'false'}], onFail: sign}"
    world = settled(**custom_flow(f"- {{id: code, agent: coder, gate: review}}\n{sign}"))
    yield world
    world.command(events.Approve)
    yield world
    world.command(events.Approve, text="Signed.")
    yield world
    yield settled(flow="design")


@wait
def subtasks_for_a_writers_own_agent():
    stages = subtasks.FLOW.partition("stages:\n")[2].replace("true", "true, runsOn: external")
    world = World(**custom_flow(stages), gates="auto", trusted=False, config="remindAfter: 1d")
    world.answers["split"] = [{"artifact": subtasks.plan_of(["one", "two"])}]
    world.run_until("agent", "build")
    yield world
    for job in world.agents():
        world.send(events.Claimed, job=job.key, by="ann", activity="Reading")
        yield world
    world.finish(job, world.answer(job, files=["two.txt"], left_out={"ci.yml": PROTECTED}))
    yield world


@wait
def holds():
    world = settled(trusted=False, gates="auto")
    yield world
    world.command(events.Approve, via="review", commit=world.head, review=1)
    world.command(events.Approve)
    yield world
    world = at_last_gate(trusted=False)
    yield world
    world.command(events.Approve)
    yield world
    for lines in (1_000, 10_000):
        world = World(kind="fork", gates="auto")
        world.finish(world.run_until("diff"), jobs.Diffed(patch=f"+{'x' * 60}\n" * lines))
        yield world


@wait
def confidential_runs():
    world = settled({"assess": [{"artifact": "QUESTION: Is it public?"}]}, flow="secfix")
    while world.run.round:
        yield world
        world.command(events.Approve)
    yield world
    world = settled(flow="secfix", gates="auto")
    world.command(events.Approve, text="And the docs.")
    yield world
    world = settled(flow="secfix", gates="strict")
    yield world
    world.send(events.Cancel)
    yield world
    yield settled(flow="security")
    for cause in ("model", "model-busy"):
        yield stopped(problem(cause), flow="security")
    files = custom_flow("- {id: look, agent: analyst, runsOn: external}\ndisclosure: private")
    world = World(**files)
    world.run_until("agent")
    yield world


@wait
def decisions():
    unproven = {
        "reproduce": [{"change": "vacuous", "artifact": "## Questions for the reporter\n\nWhen?"}] * 9
    }
    for answers in (unproven, {"reproduce": [{"change": None}] * 9}, {"fix": [{"change": "edit"}] * 9}):
        for command in (events.Cancel, events.Approve):
            world = settled(answers, gates="auto")
            yield world
            world.command(command)
            yield world
    for name in ("doubt-disputed", "checks-fail"):
        world = at_last_gate()
        close_round(world.run)
        open_round(world.run, "unproven", "It is right as it is.", "", failure(name))
        world.settle()
        yield world
        world.command(events.Approve)
        yield world


@wait
def stops():
    for cause in get_args(JobError.model_fields["cause"].annotation):
        yield stopped(JobError(cause=cause, message="Another program's words.", log="Killed"))
    yield stopped(problem("time"), at="suite")
    world = World()
    for _ in ("a budget", "the operator's cap"):
        job = world.run_until("agent")
        world.finish(job, world.answer(job, cost=10, problem=problem("cost")))
        yield world
        world.send(events.Resume)
    yield world
    world = settled()
    world.send(events.Retargeted, target="release")
    yield world


@state
def endings():
    world = settled()
    world.send(events.AccessChanged, repository="example/shop", installation=1, access_loss="removed")
    yield world
    yield settled(gates="auto", kind="pull")
    yield settled(gates="auto", kind="checkout")
    yield settled(gates="auto", flow="fast", test=None, config="checks: ['true']")
    world = settled()
    world.send(events.Closed, number=2, merged=True)
    yield world
    world = World(gates="auto", flow="plan")
    world.run.spec = changed(world.run.spec, plan_path="docs/plans/a.md")
    job, saved = world.run_until("agent", "plan"), Accepted(snapshot=snapshot("base+plan"), changed=["a.md"])
    world.finish(job, changed(world.answer(job), change=saved))
    world.settle()
    yield world
    world = World(gates="auto", **custom_flow(subtasks.FLOW.partition("stages:\n")[2]))
    world.answers["split"] = [{"artifact": subtasks.plan_of(["one", "two"])}]
    world.settle()
    yield world


@state
def reviews():
    for flow, stages in (("review", ("review", "audit")), ("security", ("hunt", "verify"))):
        answers = {stage: [{"artifact": FINDINGS}] * 3 for stage in stages}
        world = World(flow=flow, kind="pull", private=True)
        world.answers, world.run.trees = answers, changed(world.run.trees, base=snapshot("older"))
        world.settle()
        yield world
    run, found = world.run, world.run.check_results.findings
    run.check_results.findings = changed(found, kept=[changed(found.kept[0], located=False)])
    run.spend[run.stages["verify"].source] = Spend(model="another", usage=Usage())
    run.say("review")
    yield world
    yield settled(flow="review", kind="pull", test=None)
    yield settled(flow="check", kind="pull", config="checks: ['false']")
    stages = (f"- {{id: {name}, pre: [{{run: 'false'}}], continueOnFail: true}}\n" for name in ("a", "b"))
    yield settled(**custom_flow("".join(stages)))


@state
def findings_with_tests():
    fails, passes = finding_tests.FAILS, finding_tests.PASSES
    world = finding_tests.reviewed([fails, fails], [passes, passes])
    found = world.run.check_results.findings
    for outcome in get_args(Reproduction.model_fields["outcome"].annotation):
        result = Reproduction(outcome=outcome, detail=Message("the project has no test command"))
        world.run.check_results.findings = changed(found, kept=[changed(found.kept[0], result=result)])
        yield world


@state
def verdicts_on_a_change():
    judged = {"flow": "prove", "kind": "pull"}
    world = World(**judged)
    world.send(events.Cancel)
    yield world
    yield stopped(problem("setup"), at="suite", **judged)
    yield stopped(problem("time"), at="suite", **judged)
    world = World(**judged)
    job = world.run_until("split")
    world.finish(job, changed(world.outcome(job), sources=[]))
    world.settle()
    yield world
    world = World(**judged)
    world.suite = lambda tree: report(old="passed", **{"new": "passed"} if "test" in tree else {})
    world.settle()
    yield world
    world.run.spec = changed(world.run.spec, claims_fix=True)
    yield world
    for name in ("no-new-test", "cannot-run", "exit-codes-only"):
        world.run.proof = changed(world.run.proof, fault=failure(name))
        yield world


@state
def the_repositorys_ci():
    for seen in (
        jobs.CiSeen(expected=True),
        jobs.CiSeen(pending=["build"]),
        jobs.CiSeen(failing_on_base=["build"], rerun=[1]),
    ):
        world = World(gates="auto", ci_start_seconds=60)
        world.ci = [seen] * 9
        world.settle()
        yield world
        world.command(events.Tick, at=world.now + timedelta(days=1))
        yield world
    world.run.ci.outcome, world.run.ci.seen = "failed", jobs.CiSeen(failed=["build"])
    yield world


@state
def a_branch_that_is_in_the_way():
    world = at_last_gate()
    run = world.run
    for standing in ([], ["ann"]):
        run.say("relocated", to=standing, text="protected branch hook declined")
    for kind, text in (("superseded", "3"), ("continued", "3"), ("base-conflict", "a.py\nb.py")):
        run.say(kind, text=text)
    for reason in get_args(LeftBehind.model_fields["reason"].annotation):
        run.say("left-behind", to=["maintainer"], text=f"{reason}\nci.yml")
    for run.branch.own in (True, False):
        run.say("stays-draft", to=["maintainer"], text="ann")
        yield world


@state
def protected_paths():
    """Beside other changes, and alone."""
    for tree in ("base+fix1", "base"):
        world = World(gates="auto", **custom_flow("- {id: code, agent: coder, post: [lint]}"))
        change = Accepted(
            snapshot=snapshot(tree),
            changed=["shop.py"] * (tree != "base"),
            proposed=snapshot(f"{tree}+workflow"),
            withheld_patch="+on: push",
            dropped={".github/ci.yml": PROTECTED},
        )
        world.finish(world.run_until("agent"), jobs.Answered(artifact="Done.", change=change))
        world.settle()
        yield world


@state
def receipts_with_everything_to_report():
    world = at_last_gate()
    run, tree = world.run, world.run.trees.work.tree
    lists = dict.fromkeys(("failing_on_base", "unloadable", "flaky", "removed"), NAMES)
    suite = SuiteSummary(passed=3, exit_code=1, cut_short=True, **lists)
    lists = dict.fromkeys(("rewritten", "broken", "naming_additions"), NAMES) | {"unneeded": ["shop.py:3"]}
    run.doubts, run.contributors = ["test_a.py", "test_b.py"], ["ann"]
    run.proof = changed(run.proof, suite=suite, untried_parts=2, doubts_run=["test_a.py"], **lists)
    lists = dict.fromkeys(("passed", "failing_on_base", "linted", "relaxed"), NAMES)
    run.checked = changed(run.checked, not_run={"mypy": "no network"}, waived=failure("checks-fail"), **lists)
    run.missing = [Message("The run has ended.")]
    run.versions_used = [
        VersionUsed(tool="node", name="Node 22.1.0"),
        VersionUsed(tool="node", name="Node 20.1.0", folder="web", problem=Message("The image lacks it.")),
    ]
    own = {"setup": ["npm ci"], "build": ["make"], "test": "node --test {TESTS}"}
    toolchain = Toolchain(
        **own,
        suites=[Suite(name="web", **own)],
        checks=["make lint"],
        linters=[Linter(name="ruff"), Linter(name="black", is_guess=True)],
        detected="Node",
        image=Image(name="node:22", digest=f"sha256:{'0' * 64}", devcontainer=".devcontainer.json"),
        service_images=[
            ServiceImage(
                image=Image(name="redis:8", digest=f"sha256:{'1' * 64}"), check_seconds=1, ready_seconds=1
            )
        ],
    )
    run.spec = changed(run.spec, toolchain=toolchain, warnings=run.missing)
    yield world
    parts = [Subproject(path="api", toolchain=toolchain), Subproject(path="web", toolchain=Toolchain())]
    run.spec = changed(run.spec, toolchain=Toolchain(projects=parts))
    run.evidence.choice = Choice(trees=run.trees, projects=["api"], tested=["api"])
    run.proof = changed(run.proof, fault=failure("still-failing"), suite_fault=failure("tests-fail"))
    run.spend["unpriced"] = changed(next(iter(run.spend.values())), usage=Usage(unpriced=True))
    yield world
    run.proof, run.check_results.can_fail = None, CanFail(tree=tree, tests=None)
    old = CommandReport(command="audit", exit_code=1, advisories=["CVE-1"])
    after = [changed(old, exit_code=code, advisories=[]) for code in (0, 2, 127)]
    run.check_results.surveys = {"audit": Survey(tree=tree, before=[old] * 3, after=after)}
    for exit_code, points in ((0, RUBRIC), (1, RUBRIC | {"code": 10}), (1, dict.fromkeys(RUBRIC, 1))):
        run.checked = changed(run.checked, suite=SuiteSummary(passed=None, exit_code=exit_code))
        run.check_results.scores = Scores(tree=tree, points=points)
        yield world


@state
def questions():
    for mode in ("server", "local"):
        yield answered(*["At `gone.py:1`.\nCOMMAND: /flow task Mend it."] * 2, mode=mode)
    world = asking()
    world.finish(world.agents()[0], JobError(cause="model", message=Message("The run has ended.")))
    yield world
    world = asking()
    world.send(events.Cancel)
    yield world
    world = answered("Yes.", private=True, disclosure="private")
    world.send(events.MadePublic)
    yield world


@state
def searches_for_the_setup():
    world = agent_setup.searching()
    for _ in range(3):
        yield world
        refused = agent_setup.answer(artifact="```\ntest: []\n```", refusal="It is no command.")
        world.finish(agent_setup.next_job(world), refused)
    yield world
    world = agent_setup.settle(agent_setup.searching())
    yield world
    world.command(events.Approve)
    yield world


def with_each_fault():
    """As a stop and as a decision. Some faults read differently when they name nothing."""
    world = at_last_gate()
    may_name_nothing = ("new-tests-pass", "tests-failing", "blocking-findings", "no-change")
    for fault in (
        *map(failure, get_args(CheckFailureName)),
        *(failure(name, []) for name in may_name_nothing),
        failure("tests-fail", also=failure("checks-fail")),
    ):
        world.run.waits, world.run.notices = [], []
        open_round(world.run, "unproven", "", "", fault)
        yield world
        stop(world.run, fault)
        yield world
