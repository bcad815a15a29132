"""Keeps compiled templates beside Python's bytecode, since compiling them takes a command half a second."""

import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket

PACKAGE = Path(__file__).parents[1]
FOLDER = Path(__file__).with_name("__pycache__")


class CompiledTemplates(jinja2.FileSystemBytecodeCache):
    def __init__(self, language: str) -> None:
        super().__init__(str(FOLDER), f"template-{language}-%s")

    def get_source_checksum(self, source: str) -> str:
        return super().get_source_checksum(_version() + source)

    def dump_bytecode(self, bucket: Bucket) -> None:
        # As with Python's own, an installation that is read-only goes without.
        with suppress(OSError):
            if not sys.dont_write_bytecode:
                super().dump_bytecode(bucket)


@cache
def _version() -> str:
    """Jinja applies filters and translations as it compiles, so a change to any of them counts."""
    ours = [path for part in ("publish/*.py", "text/*.py", "locale/*/*.po") for path in PACKAGE.glob(part)]
    files = [Path(jinja2.__file__), PACKAGE / "message.py", *sorted(ours)]
    return repr([path.stat().st_ctime_ns for path in files])
