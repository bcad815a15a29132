"""Jobs for a preset's program, on the real runner, against a scripted model."""

from contextlib import contextmanager

from flowkeeper.engine.protocol import AgentConfig, Route
from flowkeeper.executors.vendors import presets
from flowkeeper.playground.model import ScriptedModel, in_turn
from flowkeeper.playground.model.server import VARIABLES
from flowkeeper.playground.server import serve_in_thread
from flowkeeper.settings import Settings
from tests.support.runner_project import Project

REAL_KEY = "the-operators-own-key-4821"


class Workshop:
    def __init__(self, folder, model, url, settings):
        self.project, self.model, self.url = Project(folder, "bubblewrap"), model, url
        self.settings = settings

    def route(self, model):
        return Route(model=model, key=REAL_KEY, url=self.url + VARIABLES[model.partition(":")[0]][2])

    def run(self, executor, models, script, agent_config=None, heartbeat=None, **spec):
        """A model is `provider:name`, or a Route."""
        self.model.script = script
        agent_config = AgentConfig(
            executor=executor,
            preset=presets.load(Settings(**self.settings))[executor].model_dump(mode="json"),
            routes=[self.route(model) if isinstance(model, str) else model for model in models],
            **agent_config or {},
        )
        spec = self.project.agent_spec("", **{"max_tokens": 10**6, "max_cost": 10} | spec)
        spec = spec.model_copy(update={"agent_config": agent_config})
        runner = self.project.runner(**self.settings)
        return runner.run(spec, self.project.bare, heartbeat or self.project.heartbeat)

    def assert_counted(self, usage):
        billed = self.model.billed
        assert (usage.calls, usage.input_tokens, usage.cached_tokens, usage.output_tokens) == (
            len(billed),
            sum(tokens.input for tokens in billed),
            sum(tokens.cached for tokens in billed),
            sum(tokens.output for tokens in billed),
        )


@contextmanager
def workshop_in(folder, **settings):
    model = ScriptedModel(in_turn("Done."), key=REAL_KEY)
    with serve_in_thread(model.app) as url:
        yield Workshop(folder, model, url, settings)
