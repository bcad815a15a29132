"""The files that a stage or a subtask may change: paths, folders, and patterns with `*`."""

import posixpath
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import AfterValidator

from flowkeeper.definitions.errors import Fault
from flowkeeper.definitions.format import OneOrMore
from flowkeeper.definitions.names import quoted


def _tidy(written: str) -> str:
    # `src/**/*.py` means the files directly in `src` too, and `*` crosses folders here.
    pattern = posixpath.normpath(written.strip().replace("**/", "*").lstrip("/") or ".")
    if pattern.partition("/")[0] == ".." or len(pattern) > 300:
        raise Fault(f"{quoted(written)} is not a path in the repository. Write it from the root.")
    return "*" if pattern == "." else pattern


Scope = Annotated[list[Annotated[str, AfterValidator(_tidy)]], OneOrMore]


def covers(scope: Iterable[str], path: str) -> bool:
    # Only `*` is special: `[id].tsx` is a common file name.
    patterns = (pattern.replace("[", "[[]").replace("?", "[?]") for pattern in scope)
    return any(fnmatchcase(path, pattern) or fnmatchcase(path, f"{pattern}/*") for pattern in patterns)


def overlap(one: str, other: str) -> bool:
    """Two patterns count as overlapping unless their beginnings tell them apart."""
    first, second = (each.partition("*")[0] if "*" in each else f"{each}/" for each in (one, other))
    for plain, folder, pattern, start in ((one, first, other, second), (other, second, one, first)):
        if "*" not in plain and "." in posixpath.basename(plain)[1:]:
            return covers([pattern], plain) or start.startswith(folder)
    return first.startswith(second) or second.startswith(first)
