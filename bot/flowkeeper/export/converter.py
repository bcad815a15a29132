"""The child process: a source on standard input, and the file on standard output."""

import gc
import os
import pickle
import resource
import sys
from contextlib import suppress
from importlib import import_module

from flowkeeper.export.composing import compose


def main(reading_seconds: int, seconds: int, memory_bytes: int) -> None:
    # The service comes first. Much nicer, and a busy machine would keep someone waiting for minutes.
    os.nice(3)
    _limit(resource.RLIMIT_CORE, 0)
    _limit(resource.RLIMIT_DATA, memory_bytes)
    _limit(resource.RLIMIT_CPU, reading_seconds)
    # Nearly all that is made lives until the process ends.
    gc.disable()
    source, writer, secrets = pickle.load(sys.stdin.buffer)
    document = compose(source, secrets, renders=writer != "markdown")
    _limit(resource.RLIMIT_CPU, seconds)
    sys.stdout.buffer.write(import_module(f"flowkeeper.export.writers.{writer}").write(document))


def _limit(kind: int, most: int) -> None:
    # It is refused where the operator's own limit is lower, and macOS has none on memory.
    with suppress(ValueError):
        resource.setrlimit(kind, (most, resource.getrlimit(kind)[1]))


if __name__ == "__main__":
    try:
        main(*map(int, sys.argv[1:]))
    except MemoryError:
        os.abort()
