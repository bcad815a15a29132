"""Installs one formatter or linter in a sandbox, and runs it on some files."""

import shlex
from collections.abc import Callable, Iterable
from hashlib import sha256

from pathspec import GitIgnoreSpec

from flowkeeper.engine.toolchain import Linter
from flowkeeper.sandbox.shell import Completed, Shell
from flowkeeper.toolchains.commands import in_folder
from flowkeeper.toolchains.errors import first_error
from flowkeeper.toolchains.projects.project import THIRD_PARTY

LOG_BYTES = 8000
REASON_CHARACTERS = 200
# In the home folder, which is kept with the rest of setup's result.
FOLDER = "~/.flowkeeper/not-installed"


def install(shell: Shell, linter: Linter, seconds: float) -> bool:
    """Whether it succeeded. A failure is kept for later jobs to report."""
    done = shell.run(_in_folder(linter, linter.install), timeout=seconds) if seconds > 0 else None
    if done is None or done.exit_code:
        reason = f"It could not be installed. {cause(done) if done else 'No time was left.'}"
        shell.run(f"mkdir -p {FOLDER} && cat > {_record(linter)}", stdin=reason.encode())
        return False
    return True


def why_not_installed(shell: Shell, linter: Linter) -> str:
    return shell.run(f"cat {_record(linter)}", limit=LOG_BYTES, split_errors=True).output


def _record(linter: Linter) -> str:
    return f"{FOLDER}/{sha256(repr([linter.folder, linter.install]).encode()).hexdigest()[:16]}"


def cause(done: Completed) -> str:
    """One line about a command that failed."""
    if done.timed_out:
        return "It ran out of time."
    line = first_error(done.output).partition("\n")[0] or done.output.strip().rpartition("\n")[2]
    return line.strip()[:REASON_CHARACTERS] or f"It exited with status {done.exit_code}."


def taken_by(linter: Linter, paths: Iterable[str]) -> list[str]:
    """Paths are from the root."""
    kinds, within, excluded = (
        GitIgnoreSpec.from_lines(globs).match_file
        for globs in (linter.files, linter.within or ["*"], linter.excludes)
    )
    start = f"{linter.folder}/" if linter.folder else ""
    inside = (path.removeprefix(start) for path in paths if path.startswith(start))
    return [
        start + path
        for path in inside
        if kinds(path) and within(path) and not excluded(path) and not THIRD_PARTY.search(path)
    ]


def run_on(
    shell: Shell,
    linter: Linter,
    command: str,
    paths: list[str],
    seconds: float,
    reader: Callable[[bytes], None] | None = None,
) -> Completed:
    # On standard input, since there may be more than one argument can hold.
    script = 'eval "set -- $(cat)"; ' + command.replace("{FILES}", '"$@"')
    names = _arguments(linter, paths).encode()
    return shell.run(_in_folder(linter, script), stdin=names, timeout=seconds, limit=LOG_BYTES, reader=reader)


def as_typed(linter: Linter, command: str, paths: list[str]) -> str:
    return in_folder(linter.folder, command.replace("{FILES}", _arguments(linter, paths)))


def _arguments(linter: Linter, paths: list[str]) -> str:
    names = (path.removeprefix(f"{linter.folder}/") for path in paths)
    return shlex.join(name if name[0].isalnum() else f"./{name}" for name in names)


def _in_folder(linter: Linter, script: str) -> str:
    return f"cd {linter.folder} && {{\n{script}\n}}" if linter.folder else script
