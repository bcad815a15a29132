"""Carries out a run in a person's checkout, on the same engine and worker as the service."""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from flowkeeper.cli import exits, findings, plans
from flowkeeper.cli.checkout import checkout_root, fork_point, user_name, with_merged_rules
from flowkeeper.cli.definitions import checkout_definitions
from flowkeeper.cli.exits import lock_or_refuse, refuse
from flowkeeper.cli.records import LOCAL_DATABASE
from flowkeeper.cli.terminal import Answer, Terminal
from flowkeeper.definitions.catalog import load_catalog
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.engine import events
from flowkeeper.engine.decide import start
from flowkeeper.engine.plan import Plan
from flowkeeper.engine.run import Run
from flowkeeper.engine.spec import Options, RunSpec, Subject
from flowkeeper.executors.models import secret_values
from flowkeeper.git.checkout import has_uncommitted_changes
from flowkeeper.git.repository import GitError, Repository
from flowkeeper.jobs.in_process import InProcessLoop
from flowkeeper.publish.wording import render
from flowkeeper.remotes.remote import CheckoutRemote
from flowkeeper.runs import fixing
from flowkeeper.runs.apply import Runs
from flowkeeper.runs.dry_run import dry_run as describe_plan
from flowkeeper.runs.refusals import CannotStart
from flowkeeper.runs.start import RunRequest, asked_by, prepare_run
from flowkeeper.sandbox import cgroups
from flowkeeper.settings import Settings, SettingsError, load_settings
from flowkeeper.store.database import Database, UnusableDatabase

EXIT_CODES = {"done": exits.DONE, "waiting": exits.WAITING}


def _look(run: Run) -> events.BranchMoved:
    """The person may have committed to the branch meanwhile."""
    return events.BranchMoved(at=max(datetime.now(UTC), run.now), head=None)


class LocalRun:
    def __init__(self, *, json: bool, asks: bool, database: str = LOCAL_DATABASE) -> None:
        cgroups.delegated()
        try:
            self._settings = load_settings()
            self._settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._runs = Runs(Database(f"sqlite:///{self._settings.data_dir / database}"))
        except (SettingsError, UnusableDatabase) as error:
            refuse(error)
        except OSError as error:
            exits.refuse_data_folder(error)
        self._secrets = secret_values(self._settings)
        self._terminal = Terminal(json=json, asks=asks, secrets=self._secrets)

    def start(
        self, flow: str, task: str, options: Options, dry_run: bool, against: str | None, finding: str | None
    ) -> int:
        root, settings = checkout_root("run"), self._with_agent(options.agent_command)
        found = findings.find(finding, root, self._runs) if finding else None
        task = task or (fixing.DEFAULT_TASK if found else "")

        def prepare() -> tuple[RunRequest, RunSpec]:
            request = replace(self._request(root, flow, task, against), options=options, dry_run=dry_run)
            if found and not request.catalog.changes_files(flow):
                refuse("--finding takes a flow that changes code, such as bugfix.")
            request = fixing.with_finding(request, found) if found else request
            return request, prepare_run(settings, self._remote(str(root)), request)

        with self._refusing(root):
            request, spec = self._remote(str(root)).repository.with_repair(prepare)
        if task and Plan(spec).judges_change:
            refuse(f"`{flow}` takes no task. To judge another commit than HEAD: flowkeeper prove COMMIT")
        for earlier in request.earlier:
            self._terminal.say("takes_plan", earlier)
        if dry_run:
            self._terminal.dry_run(start("", spec).run, describe_plan(settings, spec, self._runs.database))
            return exits.DONE
        run = self._start(spec)
        self._terminal.say("started", run, has_uncommitted_changes(root))
        return self._advance(run.id, settings)

    def _start(self, spec: RunSpec) -> Run:
        run = self._runs.start(spec)
        self._lock(run.id)
        return run

    @contextmanager
    def _refusing(self, root: Path) -> Iterator[None]:
        try:
            yield
        except CannotStart as refusal:
            language = load_catalog(checkout_definitions(root)).config.language
            said = render("replies", refusal.reply, *refusal.values, language=language)
            refuse(self._terminal.plain(said))
        except (DefinitionError, GitError) as error:
            refuse(error)

    def _request(self, root: Path, name: str, task: str, against: str | None) -> RunRequest:
        remote, person = self._remote(str(root)), user_name()
        catalog = load_catalog(with_merged_rules(root, checkout_definitions(root)))
        flow = catalog.flow(name)
        head = remote.repository.fetch(remote.git_remote(), "HEAD") or refuse(
            "This checkout has no commit yet."
        )
        fork = fork_point(root, against)
        if fork and not remote.repository.keeps(fork):
            remote.repository.fetch(remote.git_remote(), fork)
        found = plans.FoundPlan()
        if flow.reads:
            found = plans.find(flow, task, root, catalog.config, self._runs, remote.repository, head)
        title = found.title or (task or flow.title or name).splitlines()[0]
        subject = Subject(kind="checkout", repository=str(root), title=title[:120])
        request = RunRequest("local", catalog, name, subject, person, head, head, asked_by(person, task))
        return replace(
            request, against=fork, earlier=[found.run] if found.run else [], loose_plan=found.loose
        )

    def resume(self, run_id: str, agent_command: str | None, answer: Answer | None) -> int:
        if self._runs.get(run_id) is None:
            refuse(
                f"There is no run {run_id!r} in {self._settings.data_dir}. `flowkeeper status` lists them."
            )
        self._lock(run_id)
        run = self._get(run_id)
        self._terminal.resumed(run)
        if answer:
            self._steer(run, *answer)
        if (run.stop or run.is_resumable) and (answer is None or answer[0] is events.AddNote):
            self._answer(run, events.Resume)
        elif run.round and answer is None:
            self._runs.apply(run_id, _look(run))
        return self._advance(run_id, self._with_agent(agent_command or run.spec.options.agent_command))

    def _steer(self, run: Run, command: type[events.Command], text: str) -> None:
        if command in (events.Approve, events.Revise) and run.round is None:
            refuse(f"Run {run.id} has no open gate to answer. To run a stage again, use --retry STAGE.")
        if command is events.AddNote and run.ending:
            refuse(f"Run {run.id} has ended, so no agent would read a note.")
        if command is events.Approve and run.round and run.round.kind == "human":
            # Commits on the branch do that stage, and an approval would then seem to come too late.
            command = events.AddNote
        self._answer(run, command, text)
        after = self._get(run.id)
        if command is events.Retry and after.attempt == run.attempt:
            begun = ", ".join(stage for stage, state in after.stages.items() if state.status != "pending")
            refuse(f"--retry takes a run that has stopped, and a stage that it has reached: {begun}.")
        if command is events.Skip and not (run.current and after.stages[run.current].status == "skipped"):
            refuse("--skip takes a run that waits at a stage which its flow marks `skippable`.")

    def _loop(self, run_id: str, settings: Settings) -> InProcessLoop:
        remote = self._remote(self._get(run_id).spec.subject.repository)
        return InProcessLoop(
            settings, self._runs, remote, self._secrets, self._terminal, self._terminal.max_pause
        )

    def _advance(self, run_id: str, settings: Settings) -> int:
        loop = self._loop(run_id, settings)
        try:
            run = loop.advance(run_id)
            while run.round and (answer := self._terminal.ask(run)):
                self._steer(run, *answer)
                run = loop.advance(run_id)
            self._terminal.finished(run)
            return EXIT_CODES.get(run.status, exits.FAILED)
        except KeyboardInterrupt:
            self._terminal.finished(self._get(run_id))
            return exits.INTERRUPTED

    def _answer(self, run: Run, command: type[events.Command], text: str = "") -> None:
        look = _look(run)
        self._runs.apply(
            run.id, look, command(at=look.at, key=uuid.uuid4().hex, actor=user_name(), text=text)
        )

    def _get(self, run_id: str) -> Run:
        stored = self._runs.get(run_id)
        assert stored
        return stored.run

    def _lock(self, run_id: str) -> None:
        lock_or_refuse(
            self._settings.data_dir / "locks" / run_id, f"Run {run_id} is going on in another terminal."
        )

    def _with_agent(self, command: str | None) -> Settings:
        return self._settings.model_copy(update={"agent_command": command}) if command else self._settings

    def _remote(self, folder: str) -> CheckoutRemote:
        name = hashlib.sha256(folder.encode(errors="replace")).hexdigest()[:16]
        repository = Repository(self._settings.data_dir / "repositories" / f"{name}.git")
        return CheckoutRemote(repository, folder, self._secrets, self._settings)
