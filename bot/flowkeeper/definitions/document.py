"""A YAML or JSON file that knows the line of each of its values, so that an error can name it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import PurePath
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from flowkeeper.definitions.errors import DefinitionError, FieldError, FieldErrors, Location, located
from flowkeeper.definitions.names import NAME, NAME_RULE, quoted, suggestion
from flowkeeper.definitions.syntax import (
    MAX_DEPTH,
    MAX_FILE_BYTES,
    TOO_DEEP,
    ParserEvent,
    json_events,
    yaml_events,
)
from flowkeeper.message import Message

Model = TypeVar("Model", bound=BaseModel)

_EXPECTED = {
    "string": Message("text"),
    "int": Message("a whole number"),
    "float": Message("a number"),
    "finite": Message("a number"),
    "bool": Message("`true` or `false`"),
    "list": Message("a list"),
    "dict": Message("a set of `key: value` lines"),
    "model": Message("a set of `key: value` lines"),
}
_BOUNDS = {
    "gt": Message("greater than"),
    "ge": Message("greater than or equal to"),
    "le": Message("less than or equal to"),
}


@dataclass(frozen=True)
class Document:
    """`data` holds only dicts, lists, strings and None: a model turns strings into numbers and flags."""

    file: str
    data: dict[str, object]
    lines: dict[Location, int]

    def validate(self, model: type[Model]) -> Model:
        try:
            return model.model_validate(self.data)
        except ValidationError as error:
            raise self.explain(error) from None

    def check_name(self, name: str) -> None:
        """A flow or role is found by its file's name, so the two must agree."""
        stem = PurePath(self.file).stem
        if not NAME.fullmatch(stem):
            raise self.error(
                ("name",),
                Message("{name} can't be a name. Rename the file, with {rule}.", quoted(stem), NAME_RULE),
            )
        if name != stem:
            message = Message(
                "{name} is not the file's name. Write `name: {stem}`, or rename the file.", quoted(name), stem
            )
            raise self.error(("name",), message)

    def explain(self, error: ValidationError) -> DefinitionError:
        """The fault nearest to the top of the file."""
        at, message = min(map(_describe, error.errors()), key=lambda fault: self._line(fault[0]))
        return self.error(at, message)

    def error(self, at: Location, message: Message) -> DefinitionError:
        return DefinitionError(self.file, self._line(at), message)

    def refuse_any(self, faults: FieldErrors) -> None:
        for at, message in faults:
            raise self.error(at, message)

    def warning(self, at: Location, message: Message) -> str:
        return located(self.file, self._line(at), message)

    def _line(self, at: Location) -> int:
        while at and at not in self.lines:
            at = at[:-1]
        return self.lines.get(at, 1)


def read_document(file: str, content: bytes) -> Document:
    return parse_document(file, decode(file, content))


def decode(file: str, content: bytes) -> str:
    if len(content) > MAX_FILE_BYTES:
        raise DefinitionError(
            file, None, Message("The file is over {size} KiB. Shorten it.", MAX_FILE_BYTES // 1024)
        )
    try:
        return re.sub(r"\r\n?", "\n", content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DefinitionError(
            file, line, Message("This is not UTF-8 text. Save the file as UTF-8.")
        ) from None


def parse_document(file: str, text: str) -> Document:
    is_json = file.lower().endswith(".json") and text.strip()
    events = json_events(file, text) if is_json else yaml_events(file, text)
    first = next(events, ParserEvent("null", 1))
    builder = _Builder(file, events, {(): first.line})
    data = builder.value(first, (), 0)
    if not isinstance(data, dict | None):
        raise DefinitionError(
            file, first.line, Message("Expected `key: value` lines, with a plain space after each colon.")
        )
    if extra := next((event for event in events if event.kind != "null"), None):
        raise DefinitionError(
            file, extra.line, Message("A second document starts here. Remove the `---` above it.")
        )
    # `$schema` is how a JSON file speaks to its editor.
    return Document(file, {k: value for k, value in (data or {}).items() if k != "$schema"}, builder.lines)


@dataclass(frozen=True)
class _Builder:
    file: str
    events: Iterator[ParserEvent]
    lines: dict[Location, int]

    def value(self, event: ParserEvent, at: Location, depth: int) -> object:
        if depth > MAX_DEPTH:
            raise DefinitionError(self.file, event.line, TOO_DEEP)
        if event.kind == "mapping":
            return self._mapping(at, depth + 1)
        if event.kind == "list":
            return self._list(at, depth + 1)
        return None if event.kind == "null" else event.text

    def _children(self) -> Iterator[ParserEvent]:
        return takewhile(lambda event: event.kind != "end", self.events)

    def _list(self, at: Location, depth: int) -> list[object]:
        items = []
        for index, event in enumerate(self._children()):
            self.lines[*at, index] = event.line
            items.append(self.value(event, (*at, index), depth))
        return items

    def _mapping(self, at: Location, depth: int) -> dict[str, object]:
        own: dict[str, object] = {}
        merged: dict[str, object] = {}
        own_lines: dict[Location, int] = {}
        for key in self._children():
            place = (*at, key.text)
            if key.kind in ("mapping", "list"):
                raise DefinitionError(
                    self.file, key.line, Message("A key must be text. Put `{...}` in quotes.")
                )
            if place in own_lines:
                message = Message(
                    "{key} is already set on line {line}. Keep one of them.",
                    quoted(key.text),
                    own_lines[place],
                )
                raise DefinitionError(self.file, key.line, message)
            own_lines[place] = key.line
            value = self.value(next(self.events), place, depth)
            if key.kind == "merge":
                merged = self._merge(value, key.line)
            else:
                own[key.text] = value
        self.lines.update(own_lines)
        return merged | own

    def _merge(self, value: object, line: int) -> dict[str, object]:
        merged: dict[str, object] = {}
        for source in reversed(value) if isinstance(value, list) else [value]:
            if not isinstance(source, dict):
                raise DefinitionError(
                    self.file, line, Message("`<<` copies keys. Give it an `*alias` of some.")
                )
            merged |= source
        return merged


def _describe(detail: ErrorDetails) -> tuple[Location, Message]:
    at, context = detail["loc"], detail.get("ctx", {})
    if isinstance(fault := context.get("error"), FieldError):
        return at + fault.at, fault.message
    key = quoted(next((part for part in reversed(at) if isinstance(part, str)), ""))
    subject = Message("An item of {key}", key) if at and isinstance(at[-1], int) else key
    value, kind = detail["input"], detail["type"]
    if kind == "missing":
        return at, Message("{key} is missing. Add it.", key)
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", context["expected"])
        return at, Message(
            "{subject} can't be {value}. {hint}", subject, _shown(value), suggestion(str(value), choices)
        )
    if kind == "string_type" and isinstance(value, dict | list):
        return at, Message(
            "{subject} must be one piece of text, but reads as {value}. Put it in quotes.",
            subject,
            _shown(value),
        )
    if expected := _EXPECTED.get(kind.partition("_")[0]):
        return at, Message("{subject} must be {expected}, not {value}.", subject, expected, _shown(value))
    for bound in _BOUNDS.keys() & context.keys():
        return at, Message(
            "{subject} should be {bound} {limit}.", subject, _BOUNDS[bound], int(context[bound])
        )
    return at, Message("{subject} {detail}.", subject, detail["msg"].removeprefix("Input "))


def _shown(value: object) -> str:
    if isinstance(value, dict | list):
        return Message("a list") if isinstance(value, list) else Message("keys and values")
    return Message("empty") if value is None else quoted(value)
