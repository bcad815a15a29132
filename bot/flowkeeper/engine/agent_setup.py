"""What is known of an agent's search for the setup and test commands, where detection has failed."""

from typing import Literal

from flowkeeper.definitions.config import Commands
from flowkeeper.definitions.format import Command, Format
from flowkeeper.definitions.role import Role
from flowkeeper.engine.data import Data, Sentence, Snapshot
from flowkeeper.engine.runtimes import Runtime
from flowkeeper.engine.toolchain import Toolchain

MAX_ATTEMPTS = 3
# For each attempt. The tokens are for all, and stand in for dollars when a price is unknown.
MAX_CALLS, MAX_SECONDS, MAX_TOKENS = 30, 1200, 1_500_000


class ProposedCommands(Format):
    setup: Commands = []
    test: Command


class SetupResult(Data):
    """Kept for later runs. It has the last commands to be accepted, and why the last search failed."""

    run: str
    toolchain: Toolchain | None = None
    failure: Sentence = ""


class SetupSearch(Data):
    """In the spec of a run whose repository leaves a command to detection."""

    # A digest of the manifests and of the configuration. A result is kept under it.
    manifests: str
    # The trusted commit.
    on: Snapshot
    # None: this run calls no model, and can only use a kept result.
    role: Role | None
    dollars: float
    # The installers whose registries may be reached.
    installers: list[str] = []
    # The versions that the project asks for, which the agent's sandbox has too.
    runtimes: list[Runtime] = []
    # Those of the spec's warnings that are about the detected commands.
    warnings: list[Sentence] = []
    # An earlier run's, under the same key.
    failed: SetupResult | None = None


class Candidate(Data):
    """An agent's commands, with what the host has made to check them."""

    # As the configuration would give them.
    toolchain: Toolchain
    # The agent's setup and the tests once more. The last command prints the tracked files that have changed.
    rerun: list[str]
    # The trusted commit with its tests made to fail, and with its source emptied. Real results differ there.
    spoilt: dict[Literal["tests", "source"], Snapshot]


def with_commands(toolchain: Toolchain, chosen: Toolchain) -> Toolchain:
    """All that doesn't follow from `setup` and `test` stays."""
    names = (
        "setup", "build", "test", "suites", "env", "test_paths", "detected", "needs", "setup_inputs",
        "runtimes", "chosen_by", "registries_only",
    )  # fmt: skip
    return toolchain.model_copy(update={name: getattr(chosen, name) for name in names})
