"""Forks Flowkeeper's processes with imports and templates loaded, and adopts whatever they leave behind.

Reads one request a line, and answers each with a process id.
"""

import ctypes
import json
import os
import signal
import sys
from contextlib import suppress

import tests.support.preloaded  # noqa: F401
from flowkeeper.cli.main import app

PR_SET_CHILD_SUBREAPER = 36
PR_SET_PDEATHSIG = 1
prctl = ctypes.CDLL(None).prctl


def become(command, environment, log):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    output = os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    for source, target in (os.open(os.devnull, os.O_RDONLY), 0), (output, 1), (output, 2):
        os.dup2(source, target)
    os.environ.clear()
    os.environ.update(environment)
    app([command], prog_name="flowkeeper")


def reap(*_):
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


prctl(PR_SET_CHILD_SUBREAPER, 1)
signal.signal(signal.SIGCHLD, reap)
for line in sys.stdin:
    if pid := os.fork():
        print(pid, flush=True)
    else:
        become(**json.loads(line))
