"""Judges changes that are already committed in a person's checkout."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from flowkeeper.caching import cached_property
from flowkeeper.cli import exits
from flowkeeper.cli.checkout import user_name
from flowkeeper.cli.definitions import checkout_definitions
from flowkeeper.cli.exits import refuse
from flowkeeper.cli.local import LocalRun
from flowkeeper.cli.records import LOCAL_DATABASE
from flowkeeper.cli.revisions import CommittedChange, Revisions
from flowkeeper.cli.terminal import Terminal, result
from flowkeeper.definitions.catalog import Catalog, load_catalog
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.definitions.flow import PROVE
from flowkeeper.engine.run import Run
from flowkeeper.engine.spec import RunSpec, Subject
from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.git.partial_clones import is_partial
from flowkeeper.git.repository import GitRemote, Repository
from flowkeeper.git.splitting import changes_source_and_tests
from flowkeeper.publish.wording import render
from flowkeeper.runner.setup_reuse import still_holds
from flowkeeper.runs.start import RunRequest, catalog_at, prepare_run


class ProofTerminal(Terminal):
    def progress(self, run: Run) -> None:
        """The flow's one stage is no news."""
        for line in self._log_lines.missing(run):
            self._print(self._errors, line)

    def found_fewer(self, newest: RunSpec, found: int, searched: int, is_shallow: bool) -> None:
        language = newest.config.language
        self._print(
            self._errors, render("terminal", "found_fewer", found, searched, is_shallow, language=language)
        )

    def judged(self, run: Run) -> None:
        self._print(self._errors, render("prove", "headline", run=run))
        self._errors.print()

    def judged_all(self, runs: list[Run], *, is_done: bool) -> None:
        if runs:
            self._print(self._results, render("terminal", "judged_all", runs, run=runs[0]))
        if self._json:
            commits = [_about(run) | result(run, self._secrets) for run in runs]
            print(json.dumps({"status": "done" if is_done else "failed", "commits": commits}))


def _about(run: Run) -> dict[str, object]:
    return {"commit": run.spec.base.commit, "base": run.trees.base.commit, "title": run.spec.subject.title}


class LocalProof(LocalRun):
    _terminal: ProofTerminal

    def __init__(self, revisions: Revisions, *, json: bool, database: str = LOCAL_DATABASE) -> None:
        super().__init__(json=json, asks=False, database=database)
        self._terminal = ProofTerminal(json=json, asks=False, secrets=self._secrets)
        self._revisions, self._root = revisions, revisions.root
        self._fetched: set[str] = set()

    def judge(self, change: CommittedChange) -> int:
        run = self._start(self._spec_of(change))
        self._terminal.say("judging", run, change)
        code = self._advance(run.id, self._settings)
        # A time limit leaves a run waiting, and the change unproven.
        return exits.FAILED if code == exits.WAITING else code

    def judge_latest(self, history: list[CommittedChange], count: int) -> int:
        newest = self._spec_of(history[0])
        with self._refusing(self._root):
            changes = list(islice(self._with_source_and_tests(history, newest), count))
        if len(changes) < count:
            self._terminal.found_fewer(newest, len(changes), len(history), self._revisions.is_shallow)
        judged: list[Run] = []
        loop = None
        with suppress(KeyboardInterrupt):
            for change in changes:
                run = self._start(self._sharing_setup(self._spec_of(change), judged))
                self._terminal.say("judging_next", run, len(judged) + 1, len(changes))
                loop = loop or self._loop(run.id, self._settings)
                judged.append(loop.advance(run.id))
                self._terminal.judged(judged[-1])
        code = exits.DONE if all(run.status == "done" for run in judged) else exits.FAILED
        code = code if len(judged) == len(changes) else exits.INTERRUPTED
        self._terminal.judged_all(judged, is_done=code == exits.DONE)
        return code

    def _with_source_and_tests(
        self, history: list[CommittedChange], newest: RunSpec
    ) -> Iterator[CommittedChange]:
        """The newest commit's project says which files are tests."""
        is_wanted = partial(self._has_source_and_tests, toolchain=newest.toolchain)
        return (each for each in history if self._repository.with_repair(partial(is_wanted, each)))

    def _has_source_and_tests(self, change: CommittedChange, toolchain: Toolchain) -> bool:
        if is_partial(self._repository.path) or not self._repository.has_all([change.commit, change.since]):
            self._fetch(change)
        return changes_source_and_tests(self._repository, change.since, change.commit, toolchain)

    def _sharing_setup(self, spec: RunSpec, earlier: list[Run]) -> RunSpec:
        """The result of setup is kept for each origin, so the last one is taken if it has the same."""
        toolchain = spec.toolchain
        for other in (run.spec for run in earlier[-1:] if not toolchain.projects):
            if other.toolchain == toolchain and still_holds(
                self._repository, toolchain, other.origin, [], spec.origin
            ):
                return spec.model_copy(update={"origin": other.origin})
        return spec

    def _spec_of(self, change: CommittedChange) -> RunSpec:
        subject = Subject(kind="checkout", repository=str(self._root), title=change.title[:120])
        ends = change.since, change.commit

        def prepare() -> RunSpec:
            self._fetch(change)
            catalog = self._catalog(change)
            request = RunRequest("local", catalog, PROVE, subject, user_name(), *ends, since=change.since)
            return prepare_run(self._settings, self._remote(str(self._root)), request)

        with self._refusing(self._root):
            return self._repository.with_repair(prepare)

    def _catalog(self, change: CommittedChange) -> Catalog:
        files = checkout_definitions(self._root)
        catalog = load_catalog(files) if files else self._catalog_at(change.since)
        if not catalog.flow(PROVE).only_proves:
            refuse(f"This repository's own flow `{PROVE}` hides the built-in one. Give it another name.")
        return catalog

    def _catalog_at(self, commit: str) -> Catalog:
        try:
            catalog = catalog_at(self._repository, commit)
            # It is read on first use.
            _ = catalog.config
        except DefinitionError as error:
            refuse(
                f"At the commit {commit[:7]}, {error}\n"
                "A .github/flowkeeper.yml in your working tree, even an empty one, takes its place."
            )
        return catalog

    def _fetch(self, change: CommittedChange) -> None:
        """Each end by its id, since our copy's history may be shallow or partial, and its tags old."""
        for commit in (change.commit, change.since):
            if commit not in self._fetched or not self._repository.keeps(commit):
                self._repository.fetch(GitRemote(str(self._root)), commit)
                self._fetched.add(commit)

    @cached_property
    def _repository(self) -> Repository:
        return self._remote(str(self._root)).repository
