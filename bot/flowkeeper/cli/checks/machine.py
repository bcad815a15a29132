"""This machine: git, the settings' names, the disk and the sandbox."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator

from flowkeeper.cli.checks.context import Context, Diagnosis
from flowkeeper.definitions.names import suggestion
from flowkeeper.git import program
from flowkeeper.settings import Settings

LEAST_FREE_BYTES = 1 << 30
AMPLE_FREE_BYTES = 10 << 30


def git() -> Diagnosis:
    try:
        version = program.run(None, "version").stdout.decode().removeprefix("git version ").strip()
    except program.GitError as error:
        return Diagnosis("FAIL", "git", str(error))
    if tuple(map(int, re.findall(r"\d+", version))) < program.OLDEST_VERSION:
        oldest = ".".join(map(str, program.OLDEST_VERSION))
        return Diagnosis("FAIL", "git", f"{version} is too old. Install git {oldest} or newer.")
    return Diagnosis("ok", "git", version)


def variables(_context: Context) -> Iterator[Diagnosis]:
    known = [f"FLOWKEEPER_{name.upper()}" for name in ("config", *Settings.model_fields)]
    for name in os.environ:
        if name.startswith("FLOWKEEPER_") and name not in known:
            yield Diagnosis("note", "settings", f"{name} is not a setting. {suggestion(name, known)}")


def data_folder(context: Context) -> Iterator[Diagnosis]:
    folder = context.settings.data_dir
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        remedy = "Set FLOWKEEPER_DATA_DIR to a folder that you can write to."
        yield Diagnosis("FAIL", "data", f"{folder}: {error.strerror}. {remedy}")
        return
    yield Diagnosis("ok", "data", str(folder))
    free = shutil.disk_usage(folder).free
    room = f"{free / (1 << 30):,.1f} GB free"
    if free >= AMPLE_FREE_BYTES:
        yield Diagnosis("ok", "disk", room)
    else:
        remedy = f"Enlarge the disk, or stop Flowkeeper and delete {folder / 'workspaces'}, which is a cache."
        yield Diagnosis("FAIL" if free < LEAST_FREE_BYTES else "note", "disk", f"Only {room}. {remedy}")


def sandbox(context: Context) -> Iterator[Diagnosis]:
    status = context.sandbox
    limits = "".join(f"\n{name}: {limit}" for name, limit in status.limits.items())
    if not status.works:
        yield Diagnosis("FAIL", "sandbox", f"{status.cause}\n{status.remedy}")
    elif not status.isolated:
        warning = "off, so agents and tests run with all your access. Unset FLOWKEEPER_SANDBOX to turn it on."
        yield Diagnosis("note", "sandbox", warning + limits)
    else:
        yield Diagnosis("ok", "sandbox", f"bubblewrap, with {status.workspaces} workspaces{limits}")
