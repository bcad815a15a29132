"""Shows what `flowkeeper prove` judges, one commit or many."""

import json

from flowkeeper.cli.revisions import Change
from flowkeeper.cli.terminal import Terminal, result
from flowkeeper.engine.run import Run
from flowkeeper.engine.spec import RunSpec
from flowkeeper.publish.wording import render


class ProofTerminal(Terminal):
    def progress(self, run: Run) -> None:
        """The flow's one stage is no news."""
        for line in self._news.missing(run):
            self._print(self._errors, line)

    def judging(self, run: Run, change: Change) -> None:
        self._show(self._errors, "judging", run, change)

    def found_fewer(self, newest: RunSpec, found: int, searched: int, is_shallow: bool) -> None:
        language = newest.config.language
        self._print(
            self._errors, render("terminal", "found_fewer", found, searched, is_shallow, language=language)
        )

    def judging_next(self, run: Run, number: int, count: int) -> None:
        self._show(self._errors, "judging_next", run, number, count)

    def judged(self, run: Run) -> None:
        self._print(self._errors, render("prove", "headline", run=run))
        self._errors.print()

    def judged_all(self, runs: list[Run], *, is_done: bool) -> None:
        if runs:
            self._show(self._errors if self._json else self._output, "judged_all", runs[0], runs)
        if self._json:
            commits = [_about(run) | result(run, self._secrets) for run in runs]
            print(json.dumps({"status": "done" if is_done else "failed", "commits": commits}))


def _about(run: Run) -> dict[str, object]:
    return {
        "commit": run.spec.base.commit,
        "base": run.trees.base.commit,
        "title": run.spec.subject.title,
    }
