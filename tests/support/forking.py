"""Flowkeeper's commands as processes of their own, forked from one that has done their imports.

That saves four seconds at each start. The tests of the command line, and those under act, start from nothing.
"""

import multiprocessing
import os
import runpy
import subprocess
import sys

from flowkeeper.playground.service import ServiceProcess

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["pytest", "tests.support.preloaded", __name__])


class Forked:
    """Behaves as a `subprocess.Popen` whose output and errors are appended to `log`."""

    def __init__(self, arguments, environment, log):
        self._process = _FORKS.Process(target=_become, args=[arguments, environment, log])
        self._process.start()
        self.pid, self.kill, self.terminate = self._process.pid, self._process.kill, self._process.terminate

    def poll(self):
        return self._process.exitcode

    def send_signal(self, number):
        os.kill(self.pid, number)

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            self.kill()
            raise subprocess.TimeoutExpired("flowkeeper", timeout)
        return self.poll()


class ForkedService(ServiceProcess):
    def launch(self, *arguments, **variables):
        return Forked(arguments, self.environment | variables, self.log)


def _become(arguments, environment, log):
    os.chdir(log.parent)
    os.environ.clear()
    os.environ.update(environment)
    with log.open("ab") as output:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(output.fileno(), stream.fileno())
            stream.reconfigure(line_buffering=True)
    sys.argv[1:] = arguments
    runpy.run_module("flowkeeper", run_name="__main__")
