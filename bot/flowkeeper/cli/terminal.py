"""Shows a local run, and asks at its gates. Only the result goes to standard output."""

import json
import select
import sys
import termios
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from functools import cached_property

from rich.console import Console
from rich.live import Live
from rich.markdown import Markdown
from rich.spinner import Spinner
from rich.text import Text

from flowkeeper.engine import events
from flowkeeper.engine.run import Run
from flowkeeper.publish.phrases import phrases
from flowkeeper.publish.standing import stage_status
from flowkeeper.publish.wording import render
from flowkeeper.service.desk import Claim
from flowkeeper.text.secrets import redact
from flowkeeper.text.visible import reveal

Answer = tuple[type[events.Command], str]
ANSWERS: dict[str, type[events.Command]] = {
    **dict.fromkeys(("a", "approve", "y", "yes"), events.Approve),
    **dict.fromkeys(("r", "revise"), events.Revise),
    **dict.fromkeys(("c", "cancel"), events.Cancel),
}
SHOWN_NOTICES = ("artifact", "withheld", "approved-earlier", "budget-cap")


class Terminal:
    def __init__(self, *, json: bool, asks: bool, secrets: Sequence[str]) -> None:
        self._json, self._asks, self._secrets = json, asks, secrets
        self._errors, self._output = Console(stderr=True, highlight=False), Console(highlight=False)
        self._attempt: tuple[str | None, int] = (None, 0)
        self._notices = 0

    def _safe(self, text: str) -> str:
        """An agent's text must not drive the terminal."""
        return reveal(redact(text, self._secrets))

    def _show(self, console: Console, macro: str, run: Run, *args: object) -> None:
        text = self._safe(render("terminal", macro, *args, run=run))
        console.print(Markdown(text, hyperlinks=False, code_theme="ansi_dark"))

    def plain(self, markdown: str) -> str:
        console = Console(width=10_000, color_system=None)
        with console.capture() as captured:
            console.print(Markdown(markdown))
        return captured.get().strip()

    def dry_run(self, run: Run, plan: str) -> None:
        (self._errors if self._json else self._output).print(Markdown(self._safe(plan)))
        if self._json:
            print(json.dumps(result(run) | {"id": None, "status": "dry-run"}))

    def started(self, run: Run) -> None:
        self._show(self._errors, "started", run)

    @property
    def patience(self) -> timedelta:
        """A person sees the wait and can interrupt it. A script is better told to come back."""
        return timedelta(hours=1) if self._errors.is_terminal else timedelta(minutes=2)

    def pausing(self, run: Run) -> None:
        self._show(self._errors, "pausing", run)

    def resumed(self, run: Run) -> None:
        self._notices = len(run.notices)

    def progress(self, run: Run) -> None:
        for notice in run.notices[self._notices :]:
            if notice.kind in SHOWN_NOTICES:
                self._show(self._errors, notice.kind.replace("-", "_"), run, notice)
        self._notices = len(run.notices)
        attempt = run.current, run.state.attempts if run.current else 0
        if attempt != self._attempt and not run.ending:
            self._attempt = attempt
            self._show(self._errors, "attempt", run)

    @contextmanager
    def working(self, claim: Claim) -> Iterator[None]:
        spinner = Spinner("dots")

        def line() -> Spinner:
            activity = self._safe(" ".join((claim.activity or claim.job.work.kind).split()))
            spinner.text = Text(activity[: self._errors.width - 4], style="dim")
            return spinner

        if not self._errors.is_terminal:
            yield
            return
        with Live(get_renderable=line, console=self._errors, transient=True, refresh_per_second=10):
            yield

    @cached_property
    def _has_answers(self) -> bool:
        """A pipe that nobody writes to must not hang the run."""
        return sys.stdin is not None and (
            sys.stdin.isatty() or bool(select.select([sys.stdin], [], [], 0)[0])
        )

    def ask(self, run: Run) -> Answer | None:
        """None leaves the run waiting."""
        self._show(self._errors, "question", run)
        if self._asks and self._has_answers and sys.stdin.isatty():
            # A key pressed before the question was shown is no answer to it.
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
        t = phrases(run.charter.config.language).t
        while self._asks and self._has_answers:
            line = self._read(t("(a)pprove, (r)evise, (c)ancel, or (l)ater?"))
            word, _, text = (line or "").partition(" ")
            if line is None or word.lower() in ("l", "later", "q", "quit"):
                break
            command = ANSWERS.get(word.lower())
            if command is events.Revise and not text:
                text = self._read(t("What should change?")) or ""
            if command and (text or command is not events.Revise):
                return command, text
        return None

    def _read(self, prompt: str) -> str | None:
        self._errors.print(prompt, end=" ", markup=False, style="bold")
        line = sys.stdin.readline()
        return line.strip() if line else None

    def finished(self, run: Run) -> None:
        self._errors.print()
        self._show(self._errors if self._json else self._output, "finished", run)
        if self._json:
            print(json.dumps(result(run)))


def result(run: Run) -> dict[str, object]:
    usage = run.usage
    return {
        "id": run.id,
        "status": run.status,
        "branch": run.branch.name or None,
        "proof": ("proven" if run.proven else "not-proven") if run.plan.proves else None,
        "cost": None if usage.unpriced else round(usage.cost, 6),
        "stages": [
            {"id": stage.id, "status": stage_status(run, stage), "attempts": run.stages[stage.id].attempts}
            for stage in run.plan.stages
        ],
    }
