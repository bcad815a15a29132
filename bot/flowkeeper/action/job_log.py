"""Writes the job's log, in which a runner obeys any line that looks like a workflow command."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from secrets import token_hex
from typing import Literal

from flowkeeper.engine.run import Run
from flowkeeper.jobs.claims import Claim
from flowkeeper.publish.annotations import Annotation
from flowkeeper.publish.log_lines import LogLines
from flowkeeper.publish.wording import render
from flowkeeper.text.markdown import plain
from flowkeeper.text.visible import inert

# A runner reads `::` after any white space at a line's start, and `##[` anywhere.
_COMMAND = re.compile(r"^([^\S\n]*:)(?=:)|(##)(?=\[)", re.M)
ACTIVITIES = {"suite": "Running the tests", "command": "Running commands", "push": "Handing over"}


class JobLog:
    def __init__(self, secrets: Sequence[str]) -> None:
        self.secrets = secrets
        self._log_lines = LogLines()
        self._doing: tuple[str | None, str] = None, ""

    def _inert(self, text: str) -> str:
        return _COMMAND.sub(r"\g<0> ", "\n".join(inert(text, self.secrets).splitlines()))

    def say(self, text: str) -> None:
        print(self._inert(text), flush=True)

    def annotate(self, level: Literal["notice", "warning", "error"], text: str) -> None:
        print(f"::{level} title=Flowkeeper::{self._escaped(text)}", flush=True)

    def mark(self, place: Annotation) -> None:
        file = self._escaped(place.path).replace(":", "%3A").replace(",", "%2C")
        where = f"file={file},line={place.start_line},endLine={place.end_line}"
        level = "error" if place.annotation_level == "failure" else place.annotation_level
        print(f"::{level} {where},title=Flowkeeper::{self._escaped(place.message)}", flush=True)

    def _escaped(self, text: str) -> str:
        return self._inert(text).replace("%", "%25").replace("\n", "%0A")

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
        for line in self._log_lines.since_last(run):
            self.say(plain(line))

    @contextmanager
    def working(self, claim: Claim) -> Iterator[None]:
        activity = ACTIVITIES.get(claim.job.work.kind)
        if activity and self._doing != (claim.job.stage, activity):
            self._doing = claim.job.stage, activity
            self.say(f"  {activity}")
        yield

    def pausing(self, run: Run) -> None:
        self.say(plain(render("terminal", "pausing", run=run)))
