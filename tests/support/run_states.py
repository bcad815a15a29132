"""A run in each state that its page tells apart, made by the engine. Names are long, as real ones are."""

from dataclasses import dataclass
from datetime import timedelta

from flowkeeper.engine import events, jobs
from flowkeeper.engine.check_failures import CheckFailure
from flowkeeper.engine.progress import Withheld
from flowkeeper.engine.protocol import JobError, Usage
from flowkeeper.engine.spec import Passage
from tests.support import agent_setup, subtasks
from tests.support.engine import World, custom_flow

LONG = "tests/integration/test_checkout.py::test_" + "the_total_includes_the_first_price_" * 4
STATES = {}


class LongNames(World):
    """It remembers its jobs as they were made, and their outcomes."""

    def __init__(self, **settings):
        super().__init__(**settings)
        self.history = []

    def finish(self, job, outcome=None):
        outcome = outcome or self.outcome(job)
        self.history.append((self.run, job, outcome))
        return super().finish(job, outcome)

    def suite(self, tree):
        report = super().suite(tree)
        return report.model_copy(update={"cases": {f"{LONG}{k}": each for k, each in report.cases.items()}})


@dataclass(frozen=True)
class State:
    make: object
    # By tab, what its page must say.
    says: dict


def state(overview, **tabs):
    def register(make):
        STATES[make.__name__.replace("_", "-")] = State(make, {"": overview, **tabs})
        return make

    return register


def settled(answers=None, **settings):
    world = LongNames(**settings)
    world.answers = answers or {}
    world.settle()
    return world


def after(world, kind, **fields):
    world.command(kind, **fields)
    return world


def at_agent(stage=None, **settings):
    world = LongNames(**settings)
    world.run_until("agent", stage)
    return world


def failing(kind, **problem):
    world = LongNames()
    world.finish(world.run_until(kind), JobError(**problem))
    world.settle()
    return world


@state("setting up", artifacts="No artifacts yet", transcripts="No agent has", proof="Not verified yet")
def setting_up():
    return LongNames()


@state("Waiting for a worker. This run is number 1 in the queue.")
def queued():
    return at_agent()


@state("number 2 in the queue")
def queued_behind():
    return at_agent()


@state("Working on", task="No agent has it yet", transcripts="Running")
def working():
    world = at_agent("fix", gates="auto")
    world.send(events.AddNote, text=f"Mind {LONG}.")
    return world


@state("Write b")
def in_subtasks():
    world = LongNames(flow="spread", files=subtasks.FILES)
    world.answers = {"split": [{"artifact": subtasks.plan_of("ab")}]}
    world.finish(world.run_until("agent", "build"))
    return world


@state("The Actions job")
def in_actions():
    world = at_agent(**custom_flow("- {id: think, agent: analyst, runsOn: actions}"))
    world.send(events.JobProgress, stage="think", url="https://github.example/job")
    return world


@state("can't work on this repository")
def without_access():
    world = at_agent()
    world.send(events.AccessChanged, repository="example/shop", installation=1, access_loss="suspended")
    return world


@state("own agent")
def external():
    return at_agent(**custom_flow("- {id: think, agent: analyst, runsOn: external}"))


@state("is the plan right?", artifacts="Superseded", task="Given to an agent")
def gate():
    world = settled({"analyze": [{"artifact": "A first guess."}, {"artifact": f"See {LONG}."}]})
    return after(world, events.Revise, text="Look again.")


@state("Approvals: 1 of 2.")
def gate_for_two():
    stage = "- {id: think, agent: analyst, gate: review, approvers: {count: 2, users: [maintainer, ada]}}"
    return after(settled(**custom_flow(stage)), events.Approve)


@state("Then: ", artifacts="critique")
def gate_after_the_critic():
    stages = (
        "- {id: think, agent: analyst, gate: ai, next: look, onFail: spare}\n"
        "- {id: spare, agent: analyst, runOnlyWhenJumpedTo: true, next: look}\n"
        "- {id: look, agent: analyst, gate: review, skippable: true, done: [It is right]}"
    )
    return settled(**custom_flow(stages))


@state("It has not been pushed.", held="before it is pushed", task="Not from a writer")
def hold():
    return settled(trusted=False, gates="auto")


@state("It has not been pushed.", held="The description of the change")
def hold_after_a_revision():
    return after(after(settled(trusted=False), events.Approve), events.Revise, text=f"Rename {LONG}.")


@state("makes this confidential work public", held="before it is made public", export="is confidential")
def disclose():
    return settled(flow="secfix", gates="auto")


@state("Send the answers")
def question():
    return settled({"analyze": [{"artifact": "QUESTION: Which currency?"}]})


@state("Sign the form.")
def human():
    return settled(**custom_flow("- {id: sign, actor: human, prompt: Sign the form.}"))


@state("the new tests pass before the fix")
def unreproduced():
    return settled({"reproduce": [{"change": "vacuous"}] * 9}, gates="auto")


@state("fix.md See the diff Open the artifact I could not mend it.", proof="Fix not proven")
def unproven():
    return settled({"fix": [{"change": "break", "artifact": "I could not mend it."}] * 9}, gates="auto")


def unproven_for(name):
    world = unproven()
    world.run.round.fault = CheckFailure(name=name, names=[LONG])
    return world


@state("Drop the tests")
def disputed():
    return unproven_for("doubt-disputed")


@state("Accept the findings")
def linted():
    return unproven_for("checks-fail")


@state("fail without the change too")
def already_red():
    return unproven_for("already-red")


@state("Waiting for the repository's CI")
def waiting_for_ci():
    world = LongNames(gates="auto")
    world.ci = [jobs.CiSeen(pending=[LONG])]
    world.settle()
    return world


@state("<b>402")
def stopped():
    return failing("agent", cause="model", message="No credit.", log=f"<b>402 {LONG}")


@state("Resume with one more budget")
def at_a_limit():
    return settled({"analyze": [{"cost": 11}]}, gates="auto")


@state("no further budget")
def at_the_cap():
    return after(settled({"analyze": [{"cost": 21}]}, gates="auto"), events.Resume)


@state("goes on by itself")
def paused():
    return failing("agent", cause="daily-cost", message="Today's budget is spent.")


@state("release")
def retargeted():
    return after(after(settled(), events.Retargeted, target="release"), events.Approve)


@state("The fix is proven", proof="Fix proven", diff="no longer stored")
def done():
    return settled(gates="auto")


@state("Changes left out by policy", artifacts="For protected paths")
def done_but_for_protected_paths():
    world = done()
    ship, work = world.run.state, world.run.trees.work
    ship.dropped = {f".github/{LONG}{number}": "a protected path" for number in range(22)}
    ship.withheld = Withheld(patch="+on: push", source=ship.source, on=work, proposed=work)
    return world


@state("$8.50", task="was not fetched")
def nearly_spent():
    world = settled({"analyze": [{"cost": 8.5}]})
    world.run.missing = [f"The submodule {LONG} was not fetched."]
    return world


@state("exit status 1")
def failed_command():
    return settled(**custom_flow("- {id: try, pre: [{run: 'true'}, {run: 'false'}]}"))


@state("Done", proof="exit status 1")
def failing_on_the_base_too():
    return settled(gates="auto", config="checks: ['false']")


@state("Done", proof="Judged commit")
def judged():
    return settled(flow="prove", kind="pull")


@state("Done", proof="Checks passed")
def checked():
    return settled(flow="check", config="checks: ['true']")


@state("Changes are needed", proof="Checks failed")
def failed_tests():
    world = LongNames(flow="check")
    world.suite = lambda tree: LongNames.suite(world, "base+break")
    world.settle()
    return world


@state("Changes are needed", proof="Checks failed")
def failed_lint():
    return settled(flow="check", tools={"lint": ["false"]})


@state("Done", proof="no stage that verifies")
def small():
    sizes = "- {id: think, agent: analyst}\n- {id: more, agent: analyst}\nsizes: {small: {skip: [more]}}"
    unpriced = {"think": [{"usage": Usage(calls=1, unpriced=True)}]}
    return settled(unpriced, size="small", gates="auto", **custom_flow(sizes))


@state("merged", export="Merged")
def merged():
    world = after(settled(), events.Approve)
    return after(world, events.Closed, number=2, merged=True)


@state("merged after the run had ended", export="Merged")
def merged_later():
    return done()


@state("Cancelled by maintainer", proof="ended before", artifacts="left no artifacts", task="No agent got it")
def cancelled():
    world = at_agent()
    world.send(events.AddNote, text="Too late.")
    return after(world, events.Cancel)


@state("was closed")
def closed():
    return after(settled(), events.Closed, number=1)


@state("Expired")
def expired():
    world = settled()
    world.now += timedelta(days=400)
    return after(world, events.Tick)


@state("reproduce")
def not_reproduced():
    return after(unreproduced(), events.Cancel)


@state("without a proven fix")
def not_proven():
    return after(unproven(), events.Cancel)


@state("No pip.")
def cannot_start():
    return failing("suite", cause="setup", message="No pip.", log="not found")


@state("Setup", transcripts="Setup")
def seeking_setup():
    world = agent_setup.searching(kind_of_world=LongNames)
    world.finish(agent_setup.next_job(world), agent_setup.answer(refusal="It is no command."))
    return world


@state("Answer", task="a comment")
def answered():
    world = settled({"answer": [{"artifact": "At `shop.py:2`."}]}, flow="ask")
    own = Passage(source="thread", author="flowkeeper[bot]", text="It is slow.", trusted=False, is_own=True)
    world.run.spec = world.run.spec.model_copy(update={"task": [own]})
    return world


@state("No such model.")
def unanswered():
    world = LongNames(flow="ask")
    world.finish(world.agents()[0], JobError(cause="model", message="No such model."))
    return world
