"""Finds the formatters and linters that apply to a change."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from posixpath import join, normpath

from flowkeeper.definitions.config import ProjectConfig, RepoConfig
from flowkeeper.engine.projects import ROOT, holds
from flowkeeper.engine.toolchain import Linter
from flowkeeper.toolchains.commands import names_program
from flowkeeper.toolchains.discovery import MAX_FOLDERS, project_folders
from flowkeeper.toolchains.linters.calls import LinterCall, find_call, script_lines
from flowkeeper.toolchains.linters.known import RECORDS
from flowkeeper.toolchains.linters.pre_commit import Hook, hooks_of
from flowkeeper.toolchains.linters.record import KnownLinter
from flowkeeper.toolchains.projects.project import Files

MANIFESTS = r"pyproject\.toml|setup\.cfg|package\.json|go\.mod|Cargo\.toml"


class Certainty(IntEnum):
    """How surely the project uses a tool."""

    GUESSED = 1
    CONFIGURED = 2
    CALLED = 3


@dataclass(frozen=True)
class FoundLinter:
    record: KnownLinter
    certainty: Certainty
    linter: Linter


def linters_for(files: Files, config: RepoConfig) -> list[Linter]:
    hooks = hooks_of(files)
    records = [record for record in RECORDS if not any(_does_the_same(hook, record) for hook in hooks)]
    found: list[FoundLinter] = []
    for folder in ["", *project_folders(files, MANIFESTS)[:MAX_FOLDERS]]:
        own = files.within(folder)
        lines = script_lines(own)
        for record in records:
            if not _is_covered(record, folder, found) and (each := _find(record, own, lines, folder)):
                found.append(each)
    linters = [each.linter for each in found if not _gives_way(each, found, hooks)]
    return list(_not_configured([*linters, *(_with_program(hook, files) for hook in hooks)], config))


def _is_covered(record: KnownLinter, folder: str, found: list[FoundLinter]) -> bool:
    outer = (each.linter.folder or ROOT for each in found if each.record is record)
    return not record.is_for_one_module and any(holds(each, folder) for each in outer)


def _gives_way(one: FoundLinter, found: list[FoundLinter], hooks: list[Hook]) -> bool:
    surer = [
        each.record.name
        for each in found
        if each.certainty > one.certainty and each.linter.folder == one.linter.folder
    ]
    surer += [hook.id for hook in hooks if one.certainty < Certainty.CALLED]
    return any(re.fullmatch(rf"(.*[- ])?({one.record.rivals})", name) for name in surer)


def _does_the_same(hook: Hook, record: KnownLinter) -> bool:
    """The hook then runs in its place, since it has the project's options and version."""
    return names_program(hook.entry, record.call) or bool(
        hook.is_at_hand and re.fullmatch(record.hooks, hook.id)
    )


def _with_program(hook: Hook, files: Files) -> Linter:
    """A hook of the project's own expects its program to be there."""
    installs = [
        f"({record.install(files)})\n" for record in RECORDS if names_program(hook.entry, record.call)
    ]
    return hook.linter.model_copy(update={"install": "".join([*installs, hook.linter.install])})


def _find(record: KnownLinter, files: Files, lines: list[str], folder: str) -> FoundLinter | None:
    call = find_call(files, lines, record.call, record.flags, record.options)
    guess = None
    if call or record.is_configured(files):
        certainty = Certainty.CALLED if call else Certainty.CONFIGURED
    elif record.guess and record.guess.is_likely(files):
        certainty, guess = Certainty.GUESSED, record.guess
    else:
        return None
    call = call or LinterCall()

    def filled(command: str) -> str:
        return command.replace(" {OPTIONS}", f" {shlex.join(call.options)}".rstrip())

    install = record.install(files)
    linter = Linter(
        name=f"{record.name} in {folder}" if folder else record.name,
        folder=folder,
        files=list(record.files),
        within=call.paths if "{FILES}" in record.fix + record.check and not record.checks_types else [],
        excludes=call.excludes,
        install=f"{{ {install}; }} && {guess.command}" if guess else install,
        fix=filled(record.fix),
        check=filled(record.check),
        settings=[normpath(join(folder, word)) for word in call.options if normpath(word) in files],
        checks_types=record.checks_types,
        counts_warnings=record.counts_warnings,
        is_guess=bool(guess),
    )
    adapted = record.adapt(linter, files, call)
    if adapted is None:
        return None
    return FoundLinter(record, certainty, adapted.model_copy(update={"check": adapted.check or adapted.fix}))


def _not_configured(linters: list[Linter], config: RepoConfig) -> Iterator[Linter]:
    """`format` replaces what rewrites files, and `checks` what judges them, even when it is empty."""
    for linter in linters:
        parts: list[RepoConfig | ProjectConfig] = [config]
        parts += [each for each in config.projects if each.path == (linter.folder or ROOT)]
        given = {key for part in parts for key in part.model_fields_set}
        only_formats = linter.fix == linter.check and not linter.is_hook
        fix = "" if "format" in given else linter.fix
        check = "" if "checks" in given or (only_formats and not fix) else linter.check
        if fix or check:
            yield linter.model_copy(update={"fix": fix, "check": check})
