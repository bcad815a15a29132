"""Shows a local run, and asks at its gates. Only the result goes to standard output."""

import json
import select
import sys
import termios
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console, Group
from rich.live import Live
from rich.markdown import Markdown
from rich.spinner import Spinner
from rich.text import Text

from flowkeeper.caching import cached_property
from flowkeeper.engine import events
from flowkeeper.engine.gates.rounds import open_questions
from flowkeeper.engine.run import Run
from flowkeeper.jobs.claims import Claim
from flowkeeper.publish.i18n import Phrases, phrases
from flowkeeper.publish.log_lines import LogLines
from flowkeeper.publish.outcome import proof_outcome
from flowkeeper.publish.status import stage_status
from flowkeeper.publish.wording import render
from flowkeeper.text.visible import inert

Answer = tuple[type[events.Command], str]
ANSWERS: dict[str, type[events.Command]] = {
    **dict.fromkeys(("a", "approve", "y", "yes"), events.Approve),
    **dict.fromkeys(("r", "revise"), events.Revise),
    **dict.fromkeys(("c", "cancel"), events.Cancel),
}
ENDS_OF_STAGE: dict[str, type[events.Command]] = {
    **dict.fromkeys(("d", "done", "a", "approve", "y", "yes"), events.Approve),
    **dict.fromkeys(("c", "cancel"), events.Cancel),
}
LATER = ("l", "later", "q", "quit")
SHOWN_NOTICES = ("artifact", "review", "withheld", "approved-earlier", "budget-cap", "unread", "left-unread")


class Terminal:
    def __init__(self, *, json: bool, asks: bool, secrets: Sequence[str]) -> None:
        self._json, self._asks, self._secrets = json, asks, secrets
        self._errors = Console(stderr=True, highlight=False)
        self._results = self._errors if json else Console(highlight=False)
        self._log_lines = LogLines()
        self._notices = 0
        self._spinners: dict[str, tuple[Claim, Spinner]] = {}
        self._live: Live | None = None

    def say(self, macro: str, run: Run, *args: object) -> None:
        self._print(self._errors, render("terminal", macro, *args, run=run))

    def _print(self, console: Console, markdown: str) -> None:
        console.print(Markdown(inert(markdown, self._secrets), hyperlinks=False, code_theme="ansi_dark"))

    def plain(self, markdown: str) -> str:
        console = Console(width=10_000, color_system=None)
        with console.capture() as captured:
            console.print(Markdown(markdown))
        return captured.get().strip()

    def dry_run(self, run: Run, plan: str) -> None:
        self._results.print(Markdown(inert(plan, self._secrets)))
        if self._json:
            print(json.dumps(result(run, self._secrets) | {"id": None, "status": "dry-run"}))

    @property
    def max_pause(self) -> timedelta:
        """A person sees the wait and can interrupt it. A script is better told to come back."""
        return timedelta(hours=1) if self._errors.is_terminal else timedelta(minutes=2)

    def pausing(self, run: Run) -> None:
        self.say("pausing", run)

    def resumed(self, run: Run) -> None:
        self._notices = len(run.notices)

    def progress(self, run: Run) -> None:
        for notice in run.notices[self._notices :]:
            if notice.kind in SHOWN_NOTICES:
                self.say(notice.kind.replace("-", "_"), run, notice)
        self._notices = len(run.notices)
        for line in self._log_lines.since_last(run):
            self._print(self._errors, line)

    @contextmanager
    def working(self, claim: Claim) -> Iterator[None]:
        self._spinners[claim.job.key] = claim, Spinner("dots")
        if self._errors.is_terminal and not self._live:
            self._live = Live(
                get_renderable=self._activities, console=self._errors, transient=True, refresh_per_second=10
            )
            self._live.start()
        try:
            yield
        finally:
            del self._spinners[claim.job.key]
            if self._live and not self._spinners:
                self._live.stop()
                self._live = None

    def _activities(self) -> Group:
        """One line for each job."""
        working = list(self._spinners.values())
        for claim, spinner in working:
            name = f"{claim.job.subtask or claim.job.stage}: " if len(working) > 1 else ""
            activity = " ".join((name + (claim.activity or claim.job.work.kind)).split())
            spinner.text = Text(inert(activity, self._secrets)[: self._errors.width - 4], style="dim")
        return Group(*(spinner for _, spinner in working))

    @cached_property
    def _has_answers(self) -> bool:
        """A pipe that nobody writes to must not hang the run."""
        return sys.stdin is not None and (
            sys.stdin.isatty() or bool(select.select([sys.stdin], [], [], 0)[0])
        )

    def ask(self, run: Run) -> Answer | None:
        """None leaves the run waiting."""
        assert run.round
        kind, words = run.round.kind, phrases(run.spec.config.language)
        self.say(kind if kind in ("question", "human") else "gate", run)
        if not (self._asks and self._has_answers):
            return None
        if sys.stdin.isatty():
            # A key pressed before the question was shown is no answer to it.
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
        if kind == "question":
            return self._answers(words, len(open_questions(run)))
        if kind == "human":
            return self._choice(
                words, words.t("(d)one and what you did, (c)ancel, or (l)ater?"), ENDS_OF_STAGE
            )
        return self._choice(words, words.t("(a)pprove, (r)evise, (c)ancel, or (l)ater?"), ANSWERS)

    def _choice(self, words: Phrases, prompt: str, choices: dict[str, type[events.Command]]) -> Answer | None:
        while (line := self._read(prompt)) is not None:
            word, _, text = line.partition(" ")
            if word.lower() in LATER:
                break
            command = choices.get(word.lower())
            if command is events.Revise and not text:
                text = self._read(words.t("What should change?")) or ""
            if command and (text or command is not events.Revise):
                return command, text
        return None

    def _answers(self, words: Phrases, questions: int) -> Answer | None:
        """Only a whole word stops: `c` or `l` may well be an answer."""
        given = []
        for number in range(1, questions + 1):
            line = self._read(
                words.t(
                    "Answer {number} (empty lets the agent decide; `later` or `cancel` stops)?", number=number
                )
            )
            if line is None or line.lower() == "later":
                return None
            if line.lower() == "cancel":
                return events.Cancel, ""
            given += [f"{number}. {line}"] if line else []
        return events.AddNote, "\n".join(given)

    def _read(self, prompt: str) -> str | None:
        self._errors.print(prompt, end=" ", markup=False, style="bold")
        line = sys.stdin.readline()
        return line.strip() if line else None

    def finished(self, run: Run) -> None:
        self._errors.print()
        self._print(self._results, render("terminal", "finished", run=run))
        if self._json:
            print(json.dumps(result(run, self._secrets)))


def answer_as_text(run: Run, secrets: Sequence[str]) -> str | None:
    is_answered = run.ending == "done"
    return render("answers", "outcome", "done", run=run, secrets=secrets) if is_answered else None


def result(run: Run, secrets: Sequence[str]) -> dict[str, object]:
    usage, is_unjudged = run.usage, run.plan.judges_change and run.status != "done"
    return {
        "id": run.id,
        "status": "failed" if is_unjudged else run.status,
        "branch": run.branch.name or None,
        **proof_outcome(run, secrets).model_dump(),
        **({"answer": answer_as_text(run, secrets)} if run.plan.answers else {}),
        "cost": None if usage.unpriced else round(usage.cost, 6),
        "stages": [
            {"id": stage.id, "status": stage_status(run, stage), "attempts": run.stages[stage.id].attempts}
            for stage in run.plan.stages
        ],
    }
