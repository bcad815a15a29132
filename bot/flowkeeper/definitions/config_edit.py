"""Adds keys to a repository's configuration, and leaves the rest of its text alone."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

import yaml

from flowkeeper.definitions.document import read_document
from flowkeeper.definitions.errors import DefinitionError


def as_yaml(keys: Mapping[str, object]) -> str:
    return yaml.safe_dump(dict(keys), sort_keys=False, width=10_000, allow_unicode=True)


def with_keys(path: str, content: bytes, keys: Mapping[str, object]) -> bytes | None:
    """None when no such edit reads back as just that change. Raises DefinitionError."""
    wanted = {**read_document(path, content).data, **keys}
    for text in _edits(content.decode(errors="surrogateescape"), keys):
        edited = text.encode(errors="surrogateescape")
        with suppress(DefinitionError):
            if read_document(path, edited).data == wanted:
                return edited
    return None


def _edits(text: str, keys: Mapping[str, object]) -> Iterator[str]:
    newline = "\r\n" if "\r\n" in text else "\n"
    # A key that was left empty gives way. Its comment stays.
    text = re.sub(rf"(?m)^(?:{'|'.join(keys)}):[ \t]*(?:null|~|''|\"\")?[ \t]*(?:\r?\n|\Z|(?=#))", "", text)
    lines = as_yaml(keys).replace("\n", newline)
    yield text + newline * (bool(text) and not text.endswith("\n")) + lines
    yield re.sub(r"(?m)^\.\.\.", lambda end: lines + end[0], text, count=1)
    entries = json.dumps(keys, ensure_ascii=False)[1:-1]
    yield re.sub(r"(?m)^\{(\s*\})?", lambda start: "{" + entries + (start[1] or ", "), text, count=1)
