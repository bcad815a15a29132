"""A script through which a build tool starts its test programs, so that each can have its own options."""

import shlex
from collections.abc import Mapping

from flowkeeper.toolchains.test_runners.runner import Attempt

# What it prints in place of running a program.
LEFT_OUT = "Left out of this run."


def write_launcher(attempt: Attempt, subject: str, options: Mapping[str, list[str] | None]) -> str:
    """Gives its path. `options` go by the path that the shell word `subject` names. None: don't run it."""
    lines = []
    for path, own in options.items():
        action = f"echo '{LEFT_OUT}'; exit" if own is None else f'exec "$@" {shlex.join(own)}'
        lines.append(f"if [ {subject} -ef {shlex.quote(path)} ]; then {action}; fi")
    script = f"{attempt.scratch}/launch"
    attempt.shell.write(script, "\n".join([*lines, 'exec "$@"\n']).encode())
    return script
