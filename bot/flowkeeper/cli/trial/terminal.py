"""Shows a trial. Only the report goes to standard output."""

import json

from flowkeeper.cli.local_proof import ProofTerminal
from flowkeeper.cli.trial.record import Result, Score, Trial
from flowkeeper.definitions.format import Language
from flowkeeper.engine.protocol import Usage
from flowkeeper.publish.wording import render


class TrialTerminal(ProofTerminal):
    language: Language = "en"

    def tell(self, macro: str, *args: object) -> None:
        self._print(self._errors, render("trial", macro, *args, language=self.language))

    def no_change(self) -> str:
        return render("trial", "no_change", language=self.language)

    def agrees(self) -> bool:
        if not self._asks:
            return True
        prompt = render("trial", "question", language=self.language)
        return self._has_answers and (self._read(prompt) or "").lower() in ("y", "yes")

    def report(self, trial: Trial, *, is_spent: bool) -> None:
        self._errors.print()
        if any(result.usage != Usage() or result.reason for task in trial.tasks for result in task.results):
            self._print(self._results, render("trial", "report", trial, language=self.language))
        if not trial.is_finished:
            self.tell("unfinished", trial, is_spent)
        if self._json:
            print(json.dumps(_as_json(trial)))


def _as_json(trial: Trial) -> dict[str, object]:
    everything = Score.of("", [result for task in trial.tasks for result in task.results])
    return {
        "id": trial.id,
        "status": "done" if trial.is_finished else "unfinished",
        "budget": trial.budget,
        **everything.model_dump(exclude={"model", "usage"}),
        "cost": _cost(trial.usage),
        "models": [each.model_dump(exclude={"usage"}) | {"cost": _cost(each.usage)} for each in trial.scores],
        "fixes": [
            {
                "commit": task.change.commit,
                "base": task.change.since,
                "title": task.change.title,
                "source": task.source,
                "issue": task.issue,
                "issue_problem": task.issue_problem,
                "results": list(map(_result, trial.names, task.results)),
            }
            for task in trial.tasks
        ],
    }


def _result(model: str, result: Result) -> dict[str, object]:
    found = result.model_dump(include={"solved", "proven", "reason", "seconds"})
    return {"model": model, **found, "cost": _cost(result.usage)}


def _cost(usage: Usage) -> float | None:
    return None if usage.unpriced else round(usage.cost, 6)
