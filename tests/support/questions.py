"""A question's run in the make-believe world."""

from flowkeeper.engine.decide import start
from flowkeeper.engine.questions import Offer, Question
from flowkeeper.engine.toolchain import Toolchain
from tests.support.engine import World

OFFERS = [Offer(word="revise", does="Changes it.", needs_text=True), Offer(word="task", does="Makes it.")]
QUESTION = Question(thread=7, path="shop.py", line=2, site="https://github.example", offers=OFFERS)


def asking(*answers, setup=(), disclosure="public", question=QUESTION, mode="server", **settings):
    """The agent will give these answers in turn."""
    world = World(flow="ask", **settings)
    spec = world.run.spec
    flow = spec.flow.model_copy(update={"disclosure": disclosure})
    given = {"question": question, "flow": flow, "mode": mode, "toolchain": Toolchain(setup=list(setup))}
    world.run = start("run", spec.model_copy(update=given)).run
    world.answers["answer"] = [{"artifact": each} for each in answers]
    return world


def answered(*answers, **settings):
    world = asking(*answers, **settings)
    world.settle()
    return world
