"""Reading, searching and running. A tool's docstring and fields are what the model is told about it."""

import shlex
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from flowkeeper.executors.builtin.file_text import BYTES, lines_of
from flowkeeper.executors.builtin.write_checks import STAND_IN, Seen
from flowkeeper.executors.images import Image, as_image
from flowkeeper.sandbox.errors import TooLarge
from flowkeeper.sandbox.shell import Shell

MAX_FILE_BYTES = 5_000_000
MAX_OUTPUT = 24_000
MAX_LINE = 1000
MAX_FOUND_LINES = 200
MAX_FOUND_LINE = 300
SEARCH_SECONDS = 60
# Linux refuses an argument over 128 KiB.
MAX_COMMAND_BYTES = 100_000
SUCCEEDED = "[Exit status 0]"


class ToolError(Exception):
    """The message tells the model what to do instead."""


@dataclass(frozen=True)
class WithImages:
    """A result that is more than text."""

    text: str
    images: Sequence[Image]


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("it can't hold a NUL character")
    return text


Argument = Annotated[str, AfterValidator(_without_nul)]


class Action(BaseModel):
    # A misspelt option must not be taken for its default.
    model_config = ConfigDict(extra="forbid")

    @classmethod
    def name(cls) -> str:
        return cls.__name__.removesuffix("Tool").lower()

    @property
    @abstractmethod
    def subject(self) -> str:
        """What it acts on, for people who follow the run."""

    @abstractmethod
    def perform(self, shell: Shell, seen: Seen) -> str | WithImages: ...


class FileAction(Action):
    path: Argument = Field(description="Relative to the repository's root.")

    @property
    def subject(self) -> str:
        return self.path

    def load(self, shell: Shell, *, may_be_new: bool = False) -> bytes:
        return _if_text(self._content(shell, may_be_new=may_be_new))

    def _content(self, shell: Shell, *, may_be_new: bool = False) -> bytes:
        try:
            return shell.read(self.path, MAX_FILE_BYTES)
        except TooLarge:
            raise ToolError(f"The file is over {MAX_FILE_BYTES:,} bytes. Use a command on it.") from None
        except OSError as error:
            if may_be_new:
                return b""
            raise ToolError(f"{error}. Search without a pattern to list files.") from None


def _if_text(content: bytes) -> bytes:
    if b"\0" in content:
        raise ToolError(
            "The file is binary, or UTF-16. Use a command on it. For UTF-16, convert it with iconv,"
            " change the copy, and convert that back."
        )
    return content


class ReadTool(FileAction):
    """Show an image, a text file, or a range of its lines. Each line comes after its number and a tab.
    Bytes that aren't UTF-8 are shown in hex, as in caf⟦0xE9⟧; edit and write take them in that form."""

    start: int = Field(1, ge=1, description="The first line to show.")
    end: int | None = Field(None, ge=1, description="The last line to show.")

    def perform(self, shell: Shell, seen: Seen) -> str | WithImages:
        if image := as_image(self.path, content := self._content(shell)):
            if image.flaw:
                raise ToolError(f"The image is not shown: {image.flaw}.")
            return WithImages(image.description, [image])
        lines = lines_of(_if_text(content))
        seen.opened(self.path, content)
        if not lines:
            return "The file is empty."
        if not lines[self.start - 1 : self.end]:
            raise ToolError(f"That range is empty. The file has lines 1 to {len(lines)}.")
        return numbered(lines, self.start, self.end or len(lines))


class SearchTool(Action):
    """Find lines in the repository's files, as path:line:text. Without a pattern, list the files.
    Files that git ignores are left out."""

    pattern: Argument = Field("", description="A Perl-style regular expression. (?i) ignores case.")
    path: Argument = Field(".", description="A file, a folder, or a glob such as *.py or src/*.ts.")

    @property
    def subject(self) -> str:
        return self.pattern or self.path

    def perform(self, shell: Shell, seen: Seen) -> str:
        if self.pattern:
            finder = ["grep", "--untracked", "--no-color", "-nIP", "-e", self.pattern]
        else:
            finder = ["ls-files", "--cached", "--others", "--exclude-standard"]
        command = shlex.join(["git", "-c", "core.quotePath=false", *finder, "--", self.path or "."])
        done = shell.own_tools.run(
            f"{command} | head -n {MAX_FOUND_LINES + 1} | cut -b -{MAX_FOUND_LINE}",
            timeout=SEARCH_SECONDS,
            split_errors=True,
        )
        if done.timed_out:
            raise ToolError("The search took too long. Simplify the pattern, or narrow the path.")
        if not done.output:
            if done.errors:
                raise ToolError(done.errors[:MAX_LINE])
            return "Nothing found."
        found = done.output.removesuffix("\n").split("\n")
        shown = _fitting(found[:MAX_FOUND_LINES])
        if len(shown) < len(found):
            shown.append("[There are more. Narrow the pattern or the path.]")
        return "\n".join(shown)


class RunTool(Action):
    """Run a bash command at the repository's root, and get its output and exit status. Each call is a new
    shell with no terminal. Long output loses its middle, so filter it."""

    command: Argument
    timeout: int = Field(300, ge=1, le=3600, description="Seconds until it is killed.")

    @property
    def subject(self) -> str:
        return self.command

    def perform(self, shell: Shell, seen: Seen) -> str:
        if len(self.command.encode()) > MAX_COMMAND_BYTES:
            raise ToolError(f"The command is over {MAX_COMMAND_BYTES:,} bytes. Write a file and run that.")
        if found := STAND_IN.search(self.command) or BYTES.search(self.command):
            raise ToolError(
                f"Nothing was run. The command holds `{found[0]}`, which only stands for bytes in a tool's"
                " output. Change the file with edit, or spell the bytes out, as in $'\\xe9'."
            )
        done = shell.run(self.command, timeout=self.timeout, limit=MAX_OUTPUT)
        ending = f"Killed after {self.timeout} s" if done.timed_out else f"Exit status {done.exit_code}"
        return f"{done.output.rstrip()}\n[{ending}]".lstrip("\n")


def numbered(lines: list[str], start: int, end: int) -> str:
    wanted = lines[start - 1 : end]
    shown = _fitting([f"{number}\t{_clip(line)}" for number, line in enumerate(wanted[:MAX_OUTPUT], start)])
    if len(shown) < len(wanted):
        shown.append(f"[The file has {len(lines)} lines. Read on from line {start + len(shown)}.]")
    return "\n".join(shown)


def _clip(line: str) -> str:
    return line if len(line) <= MAX_LINE else f"{line[:MAX_LINE]}[{len(line) - MAX_LINE} more characters]"


def _fitting(lines: list[str]) -> list[str]:
    size = 0
    for count, line in enumerate(lines):
        size += len(line) + 1
        if size > MAX_OUTPUT:
            return lines[:count]
    return lines
