"""What every report is read into."""

import re
from collections import Counter
from dataclasses import dataclass, field
from hashlib import sha256
from posixpath import join, normpath
from typing import Literal

from flowkeeper.engine.protocol import Case

Outcome = Literal["passed", "failed", "error", "skipped"]

MAX_REPORT_BYTES = 30_000_000
MAX_CASES = 200_000
NAME_CHARACTERS = 500
MESSAGE_CHARACTERS = 2_000
COLOURS_AND_CONTROLS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")


class Unreadable(Exception):
    """The runner left no usable report. The message says why."""


def readable(text: str, limit: int) -> str:
    """Plain text that keeps its start and its end, where runners put the cause and the summary."""
    text = COLOURS_AND_CONTROLS.sub("", text).strip()
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}\n[{len(text) - limit:,} characters cut]\n{text[-(limit // 2) :]}"


def identifier(name: str) -> str:
    """Printable and bounded, and different for different names."""
    printable = COLOURS_AND_CONTROLS.sub(lambda control: ascii(control[0])[1:-1], name)
    if len(printable) <= NAME_CHARACTERS:
        return printable
    return f"{printable[:NAME_CHARACTERS]}...{sha256(printable.encode()).hexdigest()[:12]}"


@dataclass
class Results:
    workspace: str
    # Where the runner ran, relative to the workspace.
    folder: str = ""
    cases: dict[str, Case] = field(default_factory=dict)
    unloadable: dict[str, str] = field(default_factory=dict)
    # The runner died, and some tests never ran.
    cut_short: bool = False
    _seen: Counter[str] = field(default_factory=Counter)

    def add(
        self,
        name: str,
        outcome: Outcome,
        file: str = "",
        line: int | None = None,
        message: str = "",
        *,
        seconds: float = 0,
        hung: bool = False,
        may_skip_itself: bool = False,
    ) -> None:
        """Tests that share a name are numbered in the order given."""
        if len(self.cases) >= MAX_CASES:
            raise Unreadable(f"it reported more than the limit of {MAX_CASES:,} tests")
        name = unique = identifier(name)
        while unique in self.cases:
            self._seen[name] += 1
            unique = f"{name} #{self._seen[name] + 1}"
        self.cases[unique] = Case(
            outcome=outcome,
            file=file,
            line=line if file else None,
            message=self._brief(message),
            seconds=max(round(seconds, 1), 0.1) if 0 < seconds < 1e6 else 0,
            hung=hung,
            skips_itself=may_skip_itself and outcome == "skipped",
        )

    def cannot_load(self, name: str, message: str) -> None:
        self.unloadable[identifier(name)] = self._brief(message)

    def relative(self, path: str) -> str:
        """A runner's path as the repository's. Empty for one outside it."""
        full = normpath(join(self.workspace, self.folder, COLOURS_AND_CONTROLS.sub("", path)))
        return (
            full.removeprefix(f"{self.workspace}/") if path and full.startswith(f"{self.workspace}/") else ""
        )

    def _brief(self, message: str) -> str:
        return readable(
            message.replace(f"file://{self.workspace}/", "").replace(f"{self.workspace}/", ""),
            MESSAGE_CHARACTERS,
        )
