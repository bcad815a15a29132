"""Drives a run in a person's checkout, on the same engine and worker as the service."""

import getpass
import hashlib
import uuid
from datetime import UTC, datetime

from flowkeeper.cli import exits
from flowkeeper.cli.checkout import checkout_root, fork_point
from flowkeeper.cli.definitions import checkout_definitions
from flowkeeper.cli.exits import lock_or_refuse, refuse
from flowkeeper.cli.terminal import Terminal
from flowkeeper.definitions.catalog import load_catalog
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.engine import events
from flowkeeper.engine.charter import Options, Passage, Subject
from flowkeeper.engine.decide import start
from flowkeeper.engine.run import Run
from flowkeeper.executors.models import secret_values
from flowkeeper.git.repository import GitError, Repository
from flowkeeper.service import charters, staffing
from flowkeeper.service.driving import Driver
from flowkeeper.service.homes import CheckoutHome
from flowkeeper.service.runs import Runs
from flowkeeper.settings import Settings, SettingsError, load_settings
from flowkeeper.store.database import Database, UnusableDatabase

EXIT_CODES = {"done": exits.DONE, "waiting": exits.WAITING}


class LocalRun:
    def __init__(self, *, json: bool, asks: bool) -> None:
        try:
            self._settings = load_settings()
            self._settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Apart from the service's database, whose queues would take these runs' jobs.
            self._runs = Runs(Database(f"sqlite:///{self._settings.data_dir / 'local.db'}"))
        except (SettingsError, UnusableDatabase) as error:
            refuse(error)
        except OSError as error:
            exits.refuse_data_folder(error)
        self._secrets = secret_values(self._settings)
        self._terminal = Terminal(json=json, asks=asks, secrets=self._secrets)

    def start(self, flow: str, task: str, options: Options, dry_run: bool, against: str | None) -> int:
        root, settings = checkout_root("run"), self._with_agent(options.agent_command)
        # A checkout has no CI to wait for.
        settings = settings.model_copy(update={"ci_start_seconds": 0})
        home, person = self._home(str(root)), getpass.getuser()
        try:
            catalog = load_catalog(checkout_definitions(root))
            head = home.repository.fetch(home.remote(), "HEAD") or refuse("This checkout has no commit yet.")
            subject = Subject(kind="checkout", repository=str(root), title=task.splitlines()[0][:120])
            passage = Passage(source="command", author=person, text=task, trusted=True)
            now, fork = datetime.now(UTC), fork_point(root, against)
            request = charters.Request(
                flow, options, subject, person, now, [passage], head, head, against=fork
            )
            charter = charters.make_charter(settings, home.repository, catalog, request)
            decision = start(charters.new_run_id(), charter)
            if dry_run:
                self._terminal.dry_run(decision.run, staffing.dry_run(settings, charter))
                return exits.DONE
            staffing.check_model(settings, charter)
        except charters.CannotStart as refusal:
            refuse(self._terminal.plain(str(refusal)))
        except (DefinitionError, GitError) as error:
            refuse(error)
        self._lock(decision.run.id)
        self._runs.add(decision, decision.run.id)
        self._terminal.started(decision.run)
        return self._drive(decision.run.id, settings)

    def resume(
        self, run_id: str, agent_command: str | None, approve: bool, revise: str | None, retry: str | None
    ) -> int:
        if self._runs.get(run_id) is None:
            refuse(f"There is no run {run_id!r} in {self._settings.data_dir}.")
        self._lock(run_id)
        run = self._get(run_id)
        self._terminal.resumed(run)
        if retry:
            self._answer(run, events.Retry, retry)
            if (unmoved := self._get(run_id)).attempt == run.attempt:
                begun = ", ".join(
                    stage for stage, state in unmoved.stages.items() if state.status != "pending"
                )
                refuse(f"--retry takes a run that has stopped, and a stage that it has reached: {begun}.")
        elif approve or revise:
            if run.round is None:
                refuse(f"Run {run_id} has no open gate to answer. To run a stage again, use --retry STAGE.")
            self._answer(run, events.Revise if revise else events.Approve, revise or "")
        elif run.stop or run.is_resumable:
            self._answer(run, events.Resume)
        return self._drive(run_id, self._with_agent(agent_command or run.charter.options.agent_command))

    def _drive(self, run_id: str, settings: Settings) -> int:
        home = self._home(self._get(run_id).charter.subject.repository)
        driver = Driver(settings, self._runs, home, self._secrets, self._terminal, self._terminal.patience)
        try:
            run = driver.drive(run_id)
            while run.round and (answer := self._terminal.ask(run)):
                self._answer(run, *answer)
                run = driver.drive(run_id)
            self._terminal.finished(run)
            return EXIT_CODES.get(run.status, exits.FAILED)
        except KeyboardInterrupt:
            self._terminal.finished(self._get(run_id))
            return exits.INTERRUPTED

    def _answer(self, run: Run, command: type[events.Command], text: str = "") -> None:
        now = max(datetime.now(UTC), run.now)
        # The person may have committed to the branch meanwhile.
        look = events.BranchMoved(at=now, head=None)
        self._runs.apply(
            run.id, look, command(at=now, key=uuid.uuid4().hex, actor=getpass.getuser(), text=text)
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

    def _home(self, folder: str) -> CheckoutHome:
        name = hashlib.sha256(folder.encode(errors="replace")).hexdigest()[:16]
        return CheckoutHome(
            Repository(self._settings.data_dir / "repositories" / f"{name}.git"), folder, self._secrets
        )
