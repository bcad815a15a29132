"""Runs the detected linters on a change, and on the base where that is needed to tell what is new."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from difflib import unified_diff
from posixpath import dirname, splitext

from flowkeeper.caching import cached_property
from flowkeeper.engine.proof.new_findings import added, listed
from flowkeeper.engine.protocol import MAX_PLACES, NOT_AVAILABLE, NOTHING_TO_CHECK, Case, CommandReport
from flowkeeper.engine.toolchain import Linter
from flowkeeper.runner.change import ChangedFiles, new_lines, read_files
from flowkeeper.runner.checkout import RESTORE, Checkout
from flowkeeper.runner.context import JobContext
from flowkeeper.runner.failure import JobFailed
from flowkeeper.sandbox.shell import Completed, Shell
from flowkeeper.toolchains.linters.pre_commit import PASSED
from flowkeeper.toolchains.linters.running import as_typed, cause, run_on, taken_by, why_not_installed
from flowkeeper.toolchains.reports.remarks import Remarks

# An old file may have thousands, and all must be compared.
MAX_FINDINGS = 50_000
MAX_DIFF_CHARACTERS = 3000
MAX_COMMAND_CHARACTERS = 1000
# Of the job's time, so that a slow linter is named as not run and fails nothing.
TIME_SHARE = 0.5
REWRITTEN = "It would rewrite this file."


@dataclass(frozen=True)
class _LinterRun:
    """One run of a linter on one tree."""

    is_hook: bool
    done: Completed
    findings: list[Case]
    # By file, what it rewrote.
    diffs: dict[str, str]

    @property
    def is_idle(self) -> bool:
        return self.is_hook and not self.done.exit_code and PASSED not in self.done.output

    @property
    def is_unreadable(self) -> bool:
        """It failed, and named no file."""
        return self.done.timed_out or bool(self.done.exit_code and not self.findings)


class Linting:
    def __init__(self, job: JobContext, shell: Shell, checkout: Checkout) -> None:
        self._job, self._shell, self._checkout = job, shell, checkout
        self._deadline = time.monotonic() + job.spec.seconds * TIME_SHARE
        self.change = ChangedFiles(checkout, job.spec.base, job.spec.commit)

    def report(self, linter: Linter) -> CommandReport:
        """Its places are only the new findings."""
        try:
            return self._report(linter)
        except (JobFailed, OSError) as error:
            return _not_run(linter, str(error))

    def _report(self, linter: Linter) -> CommandReport:
        idle = CommandReport(command=linter.name, exit_code=0, log=NOTHING_TO_CHECK)
        paths = taken_by(linter, self.change.written)
        if not paths:
            return idle
        reason = why_not_installed(self._shell, linter)
        if reason and not linter.is_hook:
            return idle if linter.is_guess else _not_run(linter, reason)
        self._job.heartbeat.announce(f"running: {linter.name}")
        self.move_to(self._job.spec.commit)
        work = self._run(linter, paths, self._paths)
        if work.is_idle:
            return idle
        if reason or work.done.timed_out or work.done.exit_code in (126, NOT_AVAILABLE):
            return _not_run(linter, reason or cause(work.done))
        base = self._on_base(linter, paths, work) if work.findings or work.done.exit_code else None
        if base and base.done.timed_out:
            return _not_run(linter, cause(base.done))
        if (work.is_unreadable and not base) or (base and base.is_unreadable and not work.findings):
            return _not_run(linter, f"It fails, though not because of the change. {cause(work.done)}")
        new = self._new(base, work)
        if not new and not work.is_unreadable:
            return self._passed(linter, paths)
        shown = [
            listed(new[:MAX_PLACES]),
            *(work.diffs.get(each.file, "") for each in new if each.message == REWRITTEN),
        ]
        typed = as_typed(linter, linter.check, paths)[:MAX_COMMAND_CHARACTERS]
        log = "\n".join([f"$ {typed}", *(shown if new else [work.done.output])])
        return CommandReport(command=linter.name, exit_code=1, log=log, places=new[:MAX_PLACES])

    def _passed(self, linter: Linter, paths: list[str]) -> CommandReport:
        """With what it finds once the change's edits to its configuration are undone."""
        settings, hidden = self.change.settings(linter.settings), list[Case]()
        if settings and (others := [path for path in paths if path not in settings]):
            self.undo_settings(settings)
            strict = self._run(linter, others, self._paths)
            base = self._on_base(linter, others, strict) if strict.findings else None
            hidden = self._new(base, strict)[:MAX_PLACES]
        return CommandReport(
            command=linter.name, exit_code=0, hidden=hidden, settings=settings if hidden else []
        )

    def move_to(self, commit: str) -> None:
        self._checkout.script(RESTORE, {"COMMIT": commit})

    def undo_settings(self, settings: list[str]) -> None:
        self.move_to(self._job.spec.commit)
        for path in settings:
            if (content := self.change.on_base(path)) is None:
                self._checkout.script('rm -f -- "$FILE"', {"FILE": path})
            else:
                # Through the index, so that the next move takes away a file that the change deleted.
                self._shell.write(path, content)
                self._checkout.script('git update-index --add -- "$FILE"', {"FILE": path})

    def _on_base(self, linter: Linter, paths: list[str], work: _LinterRun) -> _LinterRun | None:
        """None when it has nothing to look at there."""
        olds = {self.change.written[path] or self._like(linter, path) for path in paths} - {""}
        # It may have followed an import out of the change.
        olds.update(taken_by(linter, {each.file for each in work.findings} - self.change.written.keys()))
        if not olds:
            return None
        self.move_to(self._job.spec.base)
        base = self._run(linter, sorted(olds), self._base_paths)
        return None if base.is_idle else base

    def _like(self, linter: Linter, new: str) -> str:
        """A file of the base that stands in for a new one, to show whether the linter works at all."""
        same_kind = (path for path in self._base_paths if splitext(path)[1] == splitext(new)[1])
        taken = taken_by(linter, filter(str.isprintable, same_kind))
        return min(taken, key=lambda path: (dirname(path) != dirname(new), path), default="")

    def _run(self, linter: Linter, paths: list[str], known: Collection[str]) -> _LinterRun:
        shell, remarks = self._shell, Remarks(MAX_FINDINGS, about_files=True)
        before = read_files(shell, paths)
        done = run_on(
            shell, linter, linter.check, paths, max(self._deadline - time.monotonic(), 1), remarks.add
        )
        remarks.end()
        speaks = done.exit_code or linter.counts_warnings
        findings = remarks.places(shell.workspace, linter.folder, lambda: known) if speaks else []
        diffs = {}
        for path, content in read_files(shell, before).items():
            if content != before[path]:
                line = min(new_lines(content, before[path]), default=0) + 1
                findings.append(Case(outcome="failed", file=path, line=line, message=REWRITTEN))
                diffs[path] = _diff(path, before[path], content)
        return _LinterRun(linter.is_hook, done, findings, diffs)

    def _new(self, base: _LinterRun | None, work: _LinterRun) -> list[Case]:
        if base and base.is_unreadable:
            return list(filter(self.change.is_new, work.findings))
        return added(base.findings if base else [], work.findings, self.change.renamed, self.change.is_new)

    @cached_property
    def _paths(self) -> set[str]:
        return self._job.paths(self._job.spec.commit)

    @cached_property
    def _base_paths(self) -> set[str]:
        return self._job.paths(self._job.spec.base)


def _not_run(linter: Linter, reason: str) -> CommandReport:
    return CommandReport(command=linter.name, exit_code=NOT_AVAILABLE, log=reason)


def _diff(path: str, before: bytes, after: bytes) -> str:
    old, new = (content.decode(errors="replace").splitlines(True) for content in (before, after))
    return "".join(unified_diff(old, new, path, path, n=1))[:MAX_DIFF_CHARACTERS]
