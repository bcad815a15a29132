"""Converts in a child process with limits. A hostile document costs that process, and nothing else."""

import os
import pickle
import shlex
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence

from flowkeeper.definitions.format import Language
from flowkeeper.export.formats import Format
from flowkeeper.export.source import Prose, Source
from flowkeeper.publish.i18n import phrases

MAX_BYTES = 5_000_000
MEMORY_BYTES = 2 * 1024**3
# Of processor time. Reading is quick unless the Markdown is made to be slow, so it is given up sooner.
READING_SECONDS, SECONDS = 15, 90
# On a busy machine the converter may never use up its processor time.
WALL_SECONDS = 300
AT_ONCE = 2
# Each holds one of the forty threads that the web server has for all its requests.
MAX_ADMITTED = 8
# Another environment's pip would not find Flowkeeper installed, and would fetch a package of that name.
INSTALL = f"{shlex.quote(sys.executable)} -m pip install 'flowkeeper[export]'"
# Enough to find Python's packages and the system's fonts. It gets no key.
_VARIABLES = ("HOME", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE", "XDG_DATA_HOME")

_admitted, _converting = threading.Semaphore(MAX_ADMITTED), threading.Semaphore(AT_ONCE)


class ExportError(Exception):
    """The message is for the person who asked."""


class NotInstalled(ExportError):
    pass


class TooBig(ExportError):
    pass


class Busy(ExportError):
    pass


def convert(source: Source, to: Format, secrets: Sequence[str], language: Language = "en") -> bytes:
    """`language` is that of an error."""
    t = phrases(language).t
    if not to.is_installed:
        raise NotInstalled(
            t(
                "{format} needs the export converters. Install them: {command}",
                format=to.label,
                command=INSTALL,
            )
        )
    texts = (part.markdown for part in source.parts if isinstance(part, Prose))
    if sum(len(text.encode(errors="replace")) for text in texts) > MAX_BYTES:
        raise TooBig(
            t("An export is at most {limit} MB of text. Export it in parts.", limit=MAX_BYTES // 10**6)
        )
    if not _admitted.acquire(blocking=False):
        raise Busy(t("Too many exports are being made. Try again in a minute."))
    try:
        with _converting:
            done = _run_converter(pickle.dumps((source, to.writer, list(secrets))))
    finally:
        _admitted.release()
    # A signal is how both limits end it: a library that is refused memory aborts.
    if done.returncode < 0:
        raise TooBig(
            t(
                "This is too long or too intricate to make into {format} within the limits on time and"
                " memory. Export it in parts, or as Markdown.",
                format=to.label,
            )
        )
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:300]
        raise ExportError(t("The converter to {format} failed: {cause}", format=to.label, cause=cause))
    return done.stdout


def _run_converter(stdin: bytes) -> subprocess.CompletedProcess[bytes]:
    limits = map(str, (READING_SECONDS, SECONDS, MEMORY_BYTES))
    command = [sys.executable, "-P", "-m", "flowkeeper.export.converter", *limits]
    variables = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
    # Each of Typst's threads takes a share of the memory limit.
    variables["RAYON_NUM_THREADS"] = "2"
    try:
        return subprocess.run(command, input=stdin, capture_output=True, env=variables, timeout=WALL_SECONDS)
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, -signal.SIGKILL)
