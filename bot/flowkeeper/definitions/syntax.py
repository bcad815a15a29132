"""YAML and JSON as one bounded stream of parser events."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import yaml

from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.message import Message

MAX_FILE_BYTES = 128 * 1024
MAX_ALIASES = 100
MAX_DEPTH = 20
TOO_DEEP = Message("Values are nested more than {limit} deep. Flatten them.", MAX_DEPTH)

Kind = Literal["mapping", "list", "end", "text", "null", "merge"]

_NULLS = ("", "~", "null", "Null", "NULL")
_JSON_TOKEN = re.compile(r'"(?>(?:[^"\\]|\\.)*)"|[][{}\n]|[^][{}\s,:]+')
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_JSON_KINDS: dict[str, Kind] = {"{": "mapping", "[": "list", "}": "end", "]": "end", "null": "null"}


class ParserEvent(NamedTuple):
    """Scalars stay as written, so that the format decides what `no`, `010` or `3.10` means."""

    kind: Kind
    line: int
    text: str = ""


def json_events(file: str, text: str) -> Iterator[ParserEvent]:
    """The json module judges the syntax, but gives neither lines nor repeated keys."""
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        raise DefinitionError(
            file,
            error.lineno,
            Message(
                "Invalid JSON: {detail}. Look for a missing or extra comma, quote or bracket; JSON has no"
                " comments.",
                error.msg,
            ),
        ) from None
    except RecursionError:
        raise DefinitionError(file, None, TOO_DEEP) from None
    line = 1
    for token in _JSON_TOKEN.findall(text):
        value = json.loads(token) if token[0] == '"' else token
        if token == "\n":
            line += 1
        elif _HALF_CHARACTER.search(value):
            raise DefinitionError(
                file, line, Message("A `\\u` escape here is half of a pair. Complete or remove it.")
            )
        else:
            yield ParserEvent(_JSON_KINDS.get(token, "text"), line, value)


def yaml_events(file: str, text: str) -> Iterator[ParserEvent]:
    try:
        yield from _expand_aliases(file, yaml.parse(text, Loader=yaml.CSafeLoader))
    except yaml.MarkedYAMLError as error:
        # The parser trips over an unclosed quote, or a key with no colon, only on a later line.
        mark = error.context_mark if "scanning" in (error.context or "") else error.problem_mark
        line = min(mark.line, text.rstrip().count("\n")) + 1 if mark else None
        # Newer versions of libyaml look far enough ahead to meet their own limit on depth first.
        message = (
            TOO_DEEP
            if "nesting" in str(error.problem)
            else Message(
                "Invalid YAML: {detail}. Use plain spaces, not tabs or no-break spaces, and put quotes"
                " around a value that has `: ` in it, starts with punctuation, or has `{` or `[` inside a"
                " `[...]` list.",
                error.problem,
            )
        )
        raise DefinitionError(file, line, message) from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise DefinitionError(file, line, Message("This line has a control character. Remove it.")) from None


def _expand_aliases(file: str, parsed: Iterable[yaml.Event]) -> Iterator[ParserEvent]:
    events: list[ParserEvent] = []
    anchors: dict[str | None, slice] = {}
    unfinished: list[tuple[str | None, int]] = []
    aliases = repeated = 0
    for raw in parsed:
        start, line = len(events), raw.start_mark.line + 1 if raw.start_mark else 1
        if isinstance(raw, yaml.AliasEvent):
            if raw.anchor not in anchors:
                raise DefinitionError(
                    file, line, Message("This `*` names no earlier `&anchor`. Put text in quotes.")
                )
            events += events[anchors[raw.anchor]]
            aliases += 1
            repeated += sum(len(event.text) + 1 for event in events[start:])
            if aliases > MAX_ALIASES or repeated > MAX_FILE_BYTES:
                raise DefinitionError(
                    file,
                    line,
                    Message(
                        "A file may have {limit} aliases, which repeat at most {size} KiB in all. Use fewer.",
                        MAX_ALIASES,
                        MAX_FILE_BYTES // 1024,
                    ),
                )
        elif isinstance(raw, yaml.ScalarEvent | yaml.CollectionStartEvent):
            if raw.tag not in (None, "tag:yaml.org,2002:str"):
                raise DefinitionError(
                    file, line, Message("YAML reads a leading `!` as a tag. Put the value in quotes.")
                )
            events.append(_opening(raw, line))
            unfinished.append((raw.anchor, start))
        elif isinstance(raw, yaml.CollectionEndEvent):
            events.append(ParserEvent("end", line))
        if isinstance(raw, yaml.ScalarEvent | yaml.CollectionEndEvent):
            anchor, opened = unfinished.pop()
            anchors[anchor] = slice(opened, len(events))
        yield from events[start:]


def _opening(raw: yaml.ScalarEvent | yaml.CollectionStartEvent, line: int) -> ParserEvent:
    if not isinstance(raw, yaml.ScalarEvent):
        return ParserEvent("mapping" if isinstance(raw, yaml.MappingStartEvent) else "list", line)
    bare = not raw.style and not raw.tag
    if bare and raw.value in _NULLS:
        return ParserEvent("null", line, raw.value)
    return ParserEvent("merge" if bare and raw.value == "<<" else "text", line, raw.value)
