"""The versions of Python, Node, Go and Rust that a project asks for, and those that it got."""

from typing import Annotated

from pydantic import Field

from flowkeeper.definitions.config import ToolName
from flowkeeper.engine.data import Data, Sentence

MAX_VERSIONS_USED = 100


class VersionChoice(Data):
    # In Python's notation, whatever the tool. Empty: any.
    range: str = ""
    # What it must be besides: an implementation, a line of releases or a channel.
    label: str = ""


class VersionRequest(Data):
    # Empty: it is only a guess, and nothing is installed for it.
    file: str
    # As it was written.
    text: str
    # Any one of them will do. With none, the text could not be read.
    choices: list[VersionChoice]
    # For a pin: what the manifest allows, should the pin be out of reach.
    allowed: list[VersionChoice] = []
    # Rust's components, with a target as `rust-std-TARGET`.
    parts: list[str] = []


class Runtime(Data):
    """A tool that commands use in a folder and below it."""

    tool: ToolName
    folder: str = ""
    request: VersionRequest | None = None
    # The main project's commands use it, so a job stops if the version doesn't exist.
    is_needed: bool = True


class VersionUsed(Data):
    tool: ToolName
    # As in "Python 3.12.1". Empty: the sandbox has none.
    name: Annotated[str, Field(max_length=100)]
    folder: Annotated[str, Field(max_length=4096)] = ""
    # Why it is not the one that was asked for, and the remedy.
    problem: Annotated[Sentence, Field(max_length=10_000)] = ""
    # With a problem: it is only another patch of a pinned release, or the main project doesn't use it.
    is_harmless: bool = False
    # A download failed, and may succeed later.
    may_come: bool = False
