"""Keeps the repository's own agent settings from a program: they can name hooks and servers to run."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager

from flowkeeper.engine.protocol import JobError
from flowkeeper.executors.step import AgentStep, Stopped
from flowkeeper.message import Message
from flowkeeper.sandbox.errors import OutOfTime
from flowkeeper.sandbox.shell import Shell

# With `skip-worktree`, the agent's git neither shows the files as deleted nor brings them back.
MARK = """
mark() { git --literal-pathspecs ls-files -z -- "${@:2}" | git update-index -z "$1" --stdin || true; }
"""
HIDE = """
mkdir -p "$ASIDE"
mark --skip-worktree "$@"
for ((n = 1; n <= $#; n++)); do
  if [ -e "${!n}" ] || [ -L "${!n}" ]; then mv -- "${!n}" "$ASIDE/$n"; fi
done
"""
# What is at those paths by now can't be told from the program's own litter. It is listed, then removed.
RESTORE = """
for ((n = 1; n <= $#; n++)); do
  if [ -n "$(find "./${!n}" ! -type d -print -quit 2> /dev/null)" ]; then echo "${!n}"; fi
  rm -rf -- "${!n}"
  if [ -e "$ASIDE/$n" ] || [ -L "$ASIDE/$n" ]; then
    mkdir -p -- "$(dirname -- "${!n}")"
    mv -- "$ASIDE/$n" "${!n}"
  fi
done
mark --no-skip-worktree "$@"
"""


@contextmanager
def hidden(paths: list[str], step: AgentStep, shell: Shell, aside: str) -> Iterator[None]:
    if not paths:
        yield
        return
    _move(HIDE, paths, shell, aside)
    try:
        yield
    finally:
        removed = _move(RESTORE, paths, shell, aside).splitlines()
        step.left_out |= {path: "settings" for path in paths if path in removed}


def _move(script: str, paths: list[str], shell: Shell, aside: str) -> str:
    try:
        done = shell.run(f"set -e -- {shlex.join(paths)}{MARK}{script}", env={"ASIDE": aside})
        fault = done.output if done.exit_code else None
    except OutOfTime:
        fault = "The stage's time ran out."
    if fault is not None:
        # Work is not kept for this cause, so no bundle can show the settings as deleted.
        message = Message(
            "The repository's agent settings couldn't be moved aside, or back. Retry the stage."
        )
        raise Stopped(JobError(cause="sandbox", message=message, log=fault))
    return done.output
