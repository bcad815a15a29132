import subprocess

import pytest

from flowkeeper.engine.protocol import AgentConfig, AgentSpec, Guidance
from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.executors.agent_config import agent_config_for
from flowkeeper.executors.run import run_agent
from flowkeeper.playground.model import ScriptedModel, in_turn
from flowkeeper.playground.server import serve_in_thread
from flowkeeper.settings import Settings
from tests.support.shell import shell_in

MODELS = {
    "anthropic": "claude-sonnet-5-6",
    "openai": "gpt-6.2-sol",
    "openai-responses": "gpt-6.2-sol",
    "google": "gemini-4-argon",
    "openrouter": "anthropic/claude-sonnet-5.6",
    "ollama": "qwen3:8b",
}
SPEC = AgentSpec(
    origin="HEAD",
    commit="HEAD",
    base="HEAD",
    toolchain=Toolchain(),
    seconds=300,
    stage="fix",
    role="debugger",
    attempt=1,
    instructions="You fix bugs.",
    prompt="Stage: fix (attempt 1)\n\nFix it.",
    artifact="fix.md",
    tools=["read", "search", "edit", "run"],
    writes="all",
    max_tokens=10_000_000,
    max_calls=50,
    max_cost=100,
)


class Bench:
    """A repository in the real sandbox, a scripted model, and the engine's end of the heartbeat."""

    def __init__(self, folder, shell, model, url, monkeypatch):
        self.folder, self.shell, self.model, self.url = folder, shell, model, url
        self.progress, self.notes, self.cancel = [], [], False
        self._monkeypatch = monkeypatch
        self.use("openai")

    def use(self, provider, name=None):
        for variable, value in self.model.environment(self.url, provider).items():
            self._monkeypatch.setenv(variable, value)
        self.settings = Settings(model=f"{provider}:{name or MODELS[provider]}")

    def heartbeat(self, progress):
        self.progress.append(progress)
        return Guidance(notes=self.notes, cancel=self.cancel)

    def run(self, script, **spec):
        self.model.script = script
        agent_config = agent_config_for(self.settings, "balanced").model_copy(update=spec.pop("extras", {}))
        return self._run(agent_config, spec)

    def _run(self, agent_config, spec):
        return run_agent(
            SPEC.model_copy(update={"agent_config": agent_config, **spec}), self.shell, self.heartbeat
        )

    def play(self, *answers, **spec):
        return self.run(in_turn(*answers), **spec)

    def tool(self, call, **spec):
        """What the model is told when it makes this call."""
        assert self.play(call, "Done.", **spec).artifact == "Done."
        return self.model.requests[-1].results[0]

    def command(self, command, **spec):
        return self._run(AgentConfig(executor="command", command=command), spec)

    def put(self, path, content):
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file


@pytest.fixture(scope="module")
def served():
    model = ScriptedModel(in_turn("Done."))
    with serve_in_thread(model.app) as url:
        yield model, url


@pytest.fixture
def bench(served, tmp_path, monkeypatch):
    model, url = served
    model.requests.clear()
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    with shell_in(tmp_path) as shell:
        yield Bench(tmp_path, shell, model, url, monkeypatch)


@pytest.fixture(params=["anthropic", "openai", "openai-responses", "google"])
def each_protocol(request, bench):
    bench.use(request.param)


@pytest.fixture(params=MODELS)
def each_provider(request, bench):
    bench.use(request.param)
    return request.param
