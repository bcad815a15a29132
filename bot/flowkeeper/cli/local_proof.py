"""Judges changes that are already committed in a person's checkout."""

import getpass
from datetime import UTC, datetime
from pathlib import Path

from flowkeeper.cli import exits
from flowkeeper.cli.definitions import checkout_definitions
from flowkeeper.cli.exits import refuse
from flowkeeper.cli.local import LocalRun
from flowkeeper.cli.revisions import Change
from flowkeeper.definitions.catalog import load_catalog
from flowkeeper.definitions.flow import PROVE
from flowkeeper.engine.charter import Charter, Options, Subject
from flowkeeper.engine.decide import start
from flowkeeper.engine.plan import Plan
from flowkeeper.engine.run import Run
from flowkeeper.service import charters


class LocalProof(LocalRun):
    def __init__(self, root: Path, *, json: bool) -> None:
        super().__init__(json=json, asks=False)
        self._root = root

    def judge(self, change: Change) -> int:
        run = self._add(self._charter_of(change))
        self._terminal.judging(run, change)
        code = self._drive(run.id, self._settings)
        # A time limit leaves a run waiting, and the change unproven.
        return exits.FAILED if code == exits.WAITING else code

    def _add(self, charter: Charter) -> Run:
        decision = start(charters.new_run_id(), charter)
        self._lock(decision.run.id)
        self._runs.add(decision, decision.run.id)
        return decision.run

    def _charter_of(self, change: Change) -> Charter:
        home = self._home(str(self._root))
        with self._refusing(self._root):
            # Each by its id, since the copy may have been made while the checkout was shallow.
            for commit in (change.commit, change.since):
                home.repository.fetch(home.remote(), commit)
            files = checkout_definitions(self._root) or charters.definitions_at(home.repository, change.since)
            request = charters.Request(
                PROVE,
                Options(),
                Subject(kind="checkout", repository=str(self._root), title=change.title[:120]),
                getpass.getuser(),
                datetime.now(UTC),
                [],
                change.since,
                change.commit,
                since=change.since,
            )
            charter = charters.make_charter(self._settings, home.repository, load_catalog(files), request)
        if not Plan(charter).judges_change:
            refuse(f"This repository's own flow `{PROVE}` hides the built-in one. Give it another name.")
        return charter
