"""This machine: git, the settings' names, the disk and the sandbox."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator

from flowkeeper.cli.checks.context import Context, Finding
from flowkeeper.definitions.names import suggestion
from flowkeeper.git import program
from flowkeeper.settings import Settings

LEAST_FREE_BYTES = 1 << 30
AMPLE_FREE_BYTES = 10 << 30


def git() -> Finding:
    try:
        version = program.run(None, "version").stdout.decode().removeprefix("git version ").strip()
    except program.GitError as error:
        return Finding("FAIL", "git", str(error))
    if tuple(map(int, re.findall(r"\d+", version))) < program.OLDEST_VERSION:
        oldest = ".".join(map(str, program.OLDEST_VERSION))
        return Finding("FAIL", "git", f"{version} is too old. Install git {oldest} or newer.")
    return Finding("ok", "git", version)


def variables(_context: Context) -> Iterator[Finding]:
    known = [f"FLOWKEEPER_{name.upper()}" for name in ("config", *Settings.model_fields)]
    for name in os.environ:
        if name.startswith("FLOWKEEPER_") and name not in known:
            yield Finding("note", "settings", f"{name} is not a setting. {suggestion(name, known)}")


def data_folder(context: Context) -> Iterator[Finding]:
    folder = context.settings.data_dir
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        remedy = "Set FLOWKEEPER_DATA_DIR to a folder that you can write to."
        yield Finding("FAIL", "data", f"{folder}: {error.strerror}. {remedy}")
        return
    yield Finding("ok", "data", str(folder))
    free = shutil.disk_usage(folder).free
    room = f"{free / (1 << 30):,.1f} GB free"
    if free >= AMPLE_FREE_BYTES:
        yield Finding("ok", "disk", room)
    else:
        remedy = f"Enlarge the disk, or stop Flowkeeper and delete {folder / 'workspaces'}, which is a cache."
        yield Finding("FAIL" if free < LEAST_FREE_BYTES else "note", "disk", f"Only {room}. {remedy}")


def sandbox(context: Context) -> Iterator[Finding]:
    status = context.sandbox
    limits = "".join(f"\n{name}: {limit}" for name, limit in status.limits.items())
    if not status.works:
        yield Finding("FAIL", "sandbox", f"{status.cause}\n{status.remedy}")
    elif not status.isolated:
        warning = "off, so agents and tests run with all your access. Unset FLOWKEEPER_SANDBOX to turn it on."
        yield Finding("note", "sandbox", warning + limits)
    else:
        yield Finding("ok", "sandbox", f"bubblewrap, with {status.workspaces} workspaces{limits}")
