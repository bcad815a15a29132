"""Writes the job's log, in which a runner obeys any line that looks like a workflow command."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from secrets import token_hex
from typing import Literal

from flowkeeper.engine.run import Run
from flowkeeper.publish.wording import render
from flowkeeper.service.desk import Claim
from flowkeeper.text.hazards import BREAK
from flowkeeper.text.secrets import redact
from flowkeeper.text.visible import reveal

# A runner reads `::` after any white space at a line's start, and `##[` anywhere.
_COMMAND = re.compile(r"^([^\S\n]*:)(?=:)|(##)(?=\[)", re.M)
_ESCAPED = re.compile(r"\\([\\`*_\[\]<>|~&$#+=.)-])")
ACTIVITIES = {"suite": "Running the tests", "command": "Running commands", "push": "Handing over"}


class JobLog:
    def __init__(self, secrets: Sequence[str]) -> None:
        self.secrets = secrets
        self._attempt: str | None = None

    def _inert(self, text: str) -> str:
        shown = reveal(redact(text.replace(BREAK, ""), self.secrets))
        return _COMMAND.sub(r"\g<0> ", "\n".join(shown.splitlines()))

    def say(self, text: str) -> None:
        print(self._inert(text), flush=True)

    def annotate(self, level: Literal["notice", "warning", "error"], text: str) -> None:
        data = self._inert(text).replace("%", "%25").replace("\n", "%0A")
        print(f"::{level} title=Flowkeeper::{data}", flush=True)

    @contextmanager
    def commands_off(self) -> Iterator[None]:
        """Also covers what doesn't come through `say`, such as a library's warning."""
        token = token_hex(16)
        print(f"::stop-commands::{token}", flush=True)
        try:
            yield
        finally:
            print(f"\n::{token}::", flush=True)

    def progress(self, run: Run) -> None:
        if run.current and not run.ending and run.attempt != self._attempt:
            self._attempt = run.attempt
            self.say(plain(render("terminal", "attempt", run=run)))

    @contextmanager
    def working(self, claim: Claim) -> Iterator[None]:
        if activity := ACTIVITIES.get(claim.job.work.kind):
            self.say(f"  {activity}")
        yield

    def pausing(self, run: Run) -> None:
        self.say(plain(render("terminal", "pausing", run=run)))


def plain(markdown: str) -> str:
    """One of our own sentences, for a log that shows no Markdown."""
    return _ESCAPED.sub(r"\1", markdown.replace("**", ""))
