"""How a project is set up, tested and linted."""

import re
from typing import Annotated

from pydantic import Field

from flowkeeper.definitions.flow import SurveyStep
from flowkeeper.definitions.images import DIGEST, ImageName
from flowkeeper.engine.data import Data
from flowkeeper.engine.runtimes import Runtime


class Image(Data):
    """A container image, as it was when a run began."""

    # With its tag, if it was given one.
    name: ImageName
    digest: Annotated[str, Field(pattern=f"^{DIGEST}$")]
    # The run may use the operator's credential for it.
    signs_in: bool = False
    # The dev container's file, if that is what named it.
    devcontainer: str = ""

    @property
    def pinned(self) -> str:
        return f"{self.name}@{self.digest}"


class ServiceImage(Data):
    image: Image
    # A host name for the loopback.
    name: str | None = None
    env: dict[str, str] = {}
    # Each in place of the image's own.
    entrypoint: list[str] = []
    command: list[str] = []
    # The service's own port, by the one that commands use.
    ports: dict[int, int] = {}
    # A line of shell that succeeds in the image once the service can answer.
    check: str = ""
    check_seconds: int
    ready_seconds: int


class Suite(Data):
    """Tests beside the main ones: another language's, or another folder's. Its commands run from the root."""

    # Its tests' ids begin with this.
    name: str
    # None: it was left out, because there are too many.
    test: str | None
    # Where this fails, or a program is missing, its tests count as unloadable and the job goes on.
    setup: list[str] = []
    setup_inputs: list[str] | None = None
    needs: list[str] = []
    build: list[str] = []
    env: dict[str, str] = {}


class Linter(Data):
    """A formatter or linter that the project uses. Its commands run in `folder`, on the changed `{FILES}`."""

    name: str
    folder: str = ""
    # Globs from that folder: the kinds of file that it takes, and where. With no `within`, anywhere.
    files: list[str] = ["*"]
    within: list[str] = []
    excludes: list[str] = []
    # Run once on the base, with the network. If it fails, the tool is named as not run.
    install: str = ""
    # Rewrites the files, after each stage that writes.
    fix: str = ""
    # Fails, or rewrites a file, when it finds something.
    check: str = ""
    # Files of the repository that its commands name, beside the usual configuration files.
    settings: list[str] = []
    checks_types: bool = False
    # Its findings count though it exits with 0.
    counts_warnings: bool = False
    is_hook: bool = False
    # Nothing says that the project uses this formatter, so it applies only if `install` finds the base clean.
    is_guess: bool = False


class ChosenByAgent(Data):
    """Commands that no person has reviewed. What the repository has configured is not among them."""

    setup: list[str] | None = None
    test: str | None = None
    model: str
    run: str

    @property
    def commands(self) -> dict[str, object]:
        return self.model_dump(include={"setup", "test"}, exclude_none=True)


class Toolchain(Data):
    """How a project is set up and tested: the repository's config, with the gaps filled by detection."""

    # The sandbox's root. None: the host's own system.
    image: Image | None = None
    setup: list[str] = []
    # Run before the tests, on the tree under test.
    build: list[str] = []
    test: str | None = None
    suites: list[Suite] = []
    format: list[str] = []
    checks: list[str] = []
    linters: list[Linter] = []
    # Commands, which start once the images are ready.
    services: list[str] = []
    service_images: list[ServiceImage] = []
    env: dict[str, str] = {}
    hosts: list[str] = []
    test_paths: list[str] = []
    # What detection found, for people: "Python, uv, pytest". Empty when the config gave every command.
    detected: str = ""
    chosen_by: ChosenByAgent | None = None
    # Setup reaches only `hosts` and these installers' registries. None: any public address.
    registries_only: list[str] | None = None
    # Programs that the commands need on the sandbox's PATH.
    needs: list[str] = []
    runtimes: list[Runtime] = []
    # Globs of the files that setup reads. None: unknown, so it runs again on every other tree.
    setup_inputs: list[str] | None = None
    # The commands of the steps `lint`, `audit` and `scan`. One whose program is missing exits with 127.
    tools: dict[SurveyStep, list[str]] = {}
    # In a monorepo. The commands above are then those that all its projects share.
    projects: list["Subproject"] = []


class Subproject(Data):
    path: str
    uses: list[str] = []
    # As seen from its folder.
    toolchain: Toolchain


def command_name(command: str) -> str:
    """A built-in command is a small script, which a closing comment names."""
    return command.rpartition(" # ")[2]


def without_comment(test: str) -> str:
    """A test command may close with a comment that names its runner, which only Flowkeeper reads."""
    return re.sub(r" # [^'\"\n]*\Z", "", test)
