"""Carries a trial out, as runs of `prove` and `bugfix`. Each has a key, so that none is repeated."""

import itertools
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from flowkeeper.cli import exits
from flowkeeper.cli.checkout import user_name
from flowkeeper.cli.definitions import checkout_definitions
from flowkeeper.cli.exits import refuse
from flowkeeper.cli.local_proof import LocalProof
from flowkeeper.cli.revisions import DEEPEN, CommittedChange, Revisions
from flowkeeper.cli.trial import grading, spending
from flowkeeper.cli.trial.issues import LinkedIssues
from flowkeeper.cli.trial.past import PastRemote, without_the_present
from flowkeeper.cli.trial.record import FOLDER, Agent, Result, Task, Trial
from flowkeeper.cli.trial.terminal import TrialTerminal
from flowkeeper.definitions.catalog import kind_of, load_catalog
from flowkeeper.engine import events
from flowkeeper.engine.run import Run
from flowkeeper.engine.spec import Options, RunSpec, Subject
from flowkeeper.executors.models import secret_values
from flowkeeper.git.repository import Repository
from flowkeeper.jobs.in_process import InProcessLoop
from flowkeeper.publish.outcome import proof_outcome
from flowkeeper.remotes.remote import CheckoutRemote
from flowkeeper.runs.start import RunRequest, definitions_at, prepare_run
from flowkeeper.sandbox.folders import remove
from flowkeeper.store import runs

# Where old commits no longer build, the search must not go through all of them.
MAX_UNPROVEN_IN_A_ROW = 20
# A run that stops for one of these says nothing about its agent, and is taken up again.
OUTSIDE_CAUSES = ("daily-cost", "model", "model-busy", "sandbox", "disk", "git", "github", "internal")


class LocalTrial(LocalProof):
    _terminal: TrialTerminal

    def __init__(self, trial: Trial, *, json: bool, asks: bool) -> None:
        revisions = Revisions(trial.root, trial.head, None)
        super().__init__(revisions, json=json, database=f"{FOLDER}/{trial.id}/runs.db")
        # A model that is named only here may have secrets of its own.
        chosen = (secret_values(agent.chosen_in(self._settings)) for agent in trial.agents)
        self._secrets = sorted(set(self._secrets).union(*chosen))
        self._terminal = TrialTerminal(json=json, asks=asks, secrets=self._secrets)
        self._trial, self._folder = trial, trial.folder(self._settings)
        self._budget = spending.Budget(self._runs, self._settings, trial)

    def carry_out(self) -> int:
        trial, code = self._trial, exits.INTERRUPTED
        with suppress(KeyboardInterrupt), self._refusing(self._root):
            self._terminal.language = load_catalog(checkout_definitions(self._root)).config.language
            self._save()
            if not trial.has_all_tasks:
                self._find_tasks()
            if not trial.is_finished and self._may_start():
                self._try_tasks()
            code = exits.DONE if trial.is_finished else exits.WAITING
        self._terminal.report(trial, is_spent=self._budget.is_spent)
        return code

    def _find_tasks(self) -> None:
        trial, issues = self._trial, LinkedIssues(self._settings, self._root)
        history = self._revisions.commits()
        changes = self._with_source_and_tests(history, self._spec_of(history[0])) if history else ()
        judged: list[Run] = []
        trial.tasks, misses = [], 0
        for change in changes:
            if not judged:
                self._terminal.tell("started", trial, self._settings.sandbox == "none")
            judged.append(run := self._prove(change, judged))
            self._terminal.tell("judged", change, run.proven, proof_outcome(run, self._secrets).reason)
            misses = 0 if run.proven else misses + 1
            if run.proven:
                message = self._repository.git("log", "-1", "--format=%B", change.commit, "--")
                trial.tasks.append(
                    task := issues.task(change, message.decode(errors="replace").strip(), run.id)
                )
                task.results = [Result() for _ in trial.agents]
            if len(trial.tasks) == trial.last or misses == MAX_UNPROVEN_IN_A_ROW:
                break
        if not trial.tasks:
            remove(self._folder)
            refuse(self._why_no_tasks(judged))
        trial.has_all_tasks = True
        self._save()
        self._terminal.tell("found", trial, self._revisions.is_shallow)

    def _prove(self, change: CommittedChange, earlier: list[Run]) -> Run:
        run = self._run_for(
            f"prove {change.commit}", lambda: self._sharing_setup(self._spec_of(change), earlier)
        )
        return self._finish(run, self._remote(str(self._root)))

    def _why_no_tasks(self, judged: list[Run]) -> str:
        if judged:
            newest, reason = judged[0].spec.base.commit[:7], proof_outcome(judged[0], self._secrets).reason
            why = (
                f"`prove` confirms no commit that changes both source and tests ({len(judged)} tried)."
                f" For the newest, it says: {(reason or '').rstrip('.')}. See `flowkeeper prove {newest}`."
            )
        else:
            why = (
                "no commit changes both source and tests. Use a branch whose fixes came with tests, or name"
                " the tests' folder under `testPaths` in .github/flowkeeper.yml."
            )
        return f"This history has no fix to try: {why}{f' {DEEPEN}' * self._revisions.is_shallow}"

    def _may_start(self) -> bool:
        trial, rows, every = self._trial, [], []
        first = next(task for task in trial.tasks if not task.is_finished)
        remote = self._past(first)
        for column, agent in enumerate(trial.agents):
            spec = self._bugfix(first, remote, agent)
            left = sum(task.results[column].solved is None for task in trial.tasks)
            if left and (paid := spending.paid_agents(agent.chosen_in(self._settings), spec)):
                if why := agent.why_replaced(self._settings, paid):
                    refuse(why)
                rows.append((trial.names[column], left, spending.estimate(paid), spec.limits.run_dollars))
                every += paid
        if not rows:
            return True
        if self._budget.is_spent:
            return False
        self._terminal.tell("estimate", trial, rows)
        if not self._terminal.agrees():
            return False
        trial.checks = trial.checks or spending.check_models(every)
        self._save()
        return True

    def _try_tasks(self) -> None:
        """Task by task, so that the agents have had the same ones when the budget runs out."""
        trial = self._trial
        for task in (each for each in trial.tasks if not each.is_finished):
            remote = self._past(task)
            for column, result in enumerate(task.results):
                if result.solved is None:
                    self._terminal.tell("trying", task, trial.names[column])
                    try:
                        self._try(task, column, remote)
                    finally:
                        self._save()
                    self._terminal.tell("tried", result)
                    if result.solved is None and self._budget.is_spent:
                        return
            if task.is_finished:
                remove(remote.repository.path)

    def _try(self, task: Task, column: int, remote: PastRemote) -> None:
        agent, result = self._trial.agents[column], task.results[column]
        key = f"{task.change.commit} {column}"
        run = self._run_for(f"fix {key}", lambda: self._bugfix(task, remote, agent))
        if run.busy or _is_held_up(run):
            self._runs.tick(run.id)
            result.idle_seconds += (self._get(run.id).now - run.now).total_seconds()
            self._save()
        try:
            self._finish(self._get(run.id), remote, agent)
        finally:
            run = self._get(run.id)
            result.usage, result.proven = self._budget.usage_of(run), run.proven
            result.seconds = round((run.now - run.spec.started_at).total_seconds() - result.idle_seconds, 1)
        result.reason = proof_outcome(run, self._secrets).reason
        if _is_held_up(run):
            return
        if run.trees.work.tree == run.trees.tests.tree:
            result.solved, result.reason = False, result.reason or self._terminal.no_change()
            return
        real = self._get(task.proof)
        graded = self._grade(f"grade {key}", task, real, run, remote.repository)
        result.reason = grading.why_unsolved(real, graded, self._secrets)
        result.solved = None if _is_held_up(graded) else result.reason is None

    def _grade(self, key: str, task: Task, real: Run, run: Run, past: Repository) -> Run:
        """The work goes to the copy that has the real fix, and never the other way."""
        self._fetch(task.change)
        self._repository.restore(past.export([run.trees.work.commit], task.change.since))
        commit = grading.with_real_tests(self._repository, real, run.trees.work)
        spec = real.spec.model_copy(update={"base": commit, "started_at": datetime.now(UTC)})
        return self._finish(self._run_for(key, lambda: spec), self._remote(str(self._root)))

    def _past(self, task: Task) -> PastRemote:
        path = self._folder / f"task-{self._trial.tasks.index(task) + 1}.git"
        remote = PastRemote(Repository(path), str(path), self._secrets, self._settings, self._root)
        remote.fill(task.change)
        return remote

    def _bugfix(self, task: Task, remote: PastRemote, agent: Agent) -> RunSpec:
        """Today's configuration and flows are what is tried, but a later rule may tell of the fix."""
        parent = task.change.since
        old = definitions_at(remote.repository, parent)
        files = {
            path: text for path, text in checkout_definitions(self._root).items() if kind_of(path) != "rule"
        }
        rules = {path: text for path, text in old.items() if kind_of(path) == "rule"}
        subject = Subject(kind="checkout", repository=str(self._root), title=task.title[:120])
        request = RunRequest(
            "local", load_catalog((files or old) | rules), "bugfix", subject, user_name(), parent, parent,
            [task.passage], Options(gates="auto"),
        )  # fmt: skip
        spec = prepare_run(without_the_present(agent.chosen_in(self._settings), self._root), remote, request)
        # The code is pushed nowhere, so nobody has to read it first.
        return spec.model_copy(update={"config": spec.config.model_copy(update={"hold_outside_code": False})})

    def _run_for(self, key: str, spec: Callable[[], RunSpec]) -> Run:
        """One that could not start has cost nothing, and is replaced."""
        for number in itertools.count():
            with self._runs.database.reading() as connection:
                found = runs.started_by(connection, trigger := f"{key} {number}")
            if not found:
                break
            if (run := self._get(found)).ending != "cannot-start":
                return run
        return self._runs.start(spec(), trigger)

    def _finish(self, run: Run, remote: CheckoutRemote, agent: Agent | None = None) -> Run:
        """As far as it gets with nobody to help. A fix that isn't proven is not waved through."""
        settings = (
            without_the_present(agent.chosen_in(self._settings), self._root) if agent else self._settings
        )
        terminal = self._terminal
        loop = InProcessLoop(
            settings, self._runs, remote, self._secrets, terminal, terminal.max_pause, self._budget
        )
        if run.stop and _is_held_up(run):
            self._answer(run, events.Resume)
        run, answered = loop.advance(run.id), 0
        while run.round and run.round.kind in ("gate", "question") and run.round.number > answered:
            answered = run.round.number
            self._answer(run, events.Approve)
            run = loop.advance(run.id)
        return run

    def _save(self) -> None:
        self._trial.save(self._settings)


def _is_held_up(run: Run) -> bool:
    problem = run.stop and run.stop.problem
    return run.ending == "cannot-start" or bool(problem and problem.cause in OUTSIDE_CAUSES)
