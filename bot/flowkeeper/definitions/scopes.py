"""The files that a stage or a subtask may change: paths, folders, and patterns with `*`."""

import posixpath
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import AfterValidator

from flowkeeper.definitions.errors import FieldError
from flowkeeper.definitions.format import OneOrMore
from flowkeeper.definitions.names import quoted
from flowkeeper.message import Message

# A name with an extension is a file, unless it is written with a closing slash. Any other may be a folder.
_FILE = re.compile(r"[^*]*[^*/]\.[a-z]{2,4}")


def _tidy(written: str) -> str:
    # `src/**/*.py` means the files directly in `src` too, and `*` crosses folders here.
    pattern = posixpath.normpath(written.strip().replace("**/", "*").lstrip("/") or ".")
    if pattern.partition("/")[0] == ".." or len(pattern) > 300:
        raise FieldError(
            Message("{path} is not a path in the repository. Write it from the root.", quoted(written))
        )
    if written.strip().endswith("/") and _FILE.fullmatch(pattern):
        return f"{pattern}/*"
    return "*" if pattern == "." else pattern


Scope = Annotated[list[Annotated[str, AfterValidator(_tidy)]], OneOrMore]


def covers(scope: Iterable[str], path: str) -> bool:
    return any(_matches(pattern, path) for pattern in scope)


def _matches(pattern: str, path: str) -> bool:
    if _FILE.fullmatch(pattern):
        return path == pattern
    # Only `*` is special: `[id].tsx` is a common file name.
    pattern = pattern.replace("[", "[[]").replace("?", "[?]")
    return fnmatchcase(path, pattern) or fnmatchcase(path, f"{pattern}/*")


def overlap(one: str, other: str) -> bool:
    """Unless one is a file, two patterns count as overlapping if their beginnings don't tell them apart."""
    if _FILE.fullmatch(one) or _FILE.fullmatch(other):
        return _matches(one, other) if _FILE.fullmatch(other) else _matches(other, one)
    first, second = (each.partition("*")[0] if "*" in each else f"{each}/" for each in (one, other))
    return first.startswith(second) or second.startswith(first)
