"""What the files that people write have in common."""

import re
from collections.abc import Collection, Iterable
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, model_validator
from pydantic.alias_generators import to_camel

from flowkeeper.definitions.errors import FieldError
from flowkeeper.definitions.names import quoted, suggestion
from flowkeeper.message import Message

Tier = Literal["fast", "balanced", "quality"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
GateMode = Literal["auto", "ai", "review"]
# A mode for every gate, or a preset that chooses for each.
Gates = Literal["auto", "ai", "review", "balanced", "strict"]
Depth = Literal["short", "standard", "deep"]
Language = Literal["en", "ar"]
Machine = Literal["host", "actions"]
RunsOn = Literal["host", "actions", "external"]
Writes = Literal["none", "tests", "all"]

# FlowForge names the place where a person answers. Here that is wherever the run is.
GATE_SPELLINGS: dict[str, GateMode] = {"terminal": "review", "dashboard": "review", "off": "auto"}


class Format(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, alias_generator=to_camel, serialize_by_alias=True)

    @model_validator(mode="before")
    @classmethod
    def _known_and_filled_keys(cls, data: object) -> object:
        """An optional key that is null or empty counts as absent."""
        if not isinstance(data, dict):
            return data
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        refuse_unknown_keys(data, fields)
        return {k: value for k, value in data.items() if value not in (None, "") or fields[k].is_required()}


def refuse_unknown_keys(keys: Iterable[str], valid: Collection[str]) -> None:
    for key in keys:
        if key not in valid:
            raise FieldError(Message("Unknown key {key}. {hint}", quoted(key), suggestion(key, valid)), key)


def shaped(pattern: str | re.Pattern[str], what: Message, rule: Message) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise FieldError(Message("{value} can't be {what}. Use {rule}.", quoted(value), what, rule))
        return value

    return AfterValidator(check)


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | dict) else value


def _gate(value: object) -> object:
    return GATE_SPELLINGS.get(value, value) if isinstance(value, str) else value


OneOrMore = BeforeValidator(_as_list)
StageGate = Annotated[
    Literal["auto", "ai", "review", "default"] | None,
    BeforeValidator(_gate, json_schema_input_type=Literal[GateMode, "default", *GATE_SPELLINGS]),
]
DefaultGate = Annotated[
    Gates | None,
    BeforeValidator(
        lambda gate: None if gate == "default" else _gate(gate),
        json_schema_input_type=Literal[Gates, "default", *GATE_SPELLINGS],
    ),
]
# Each word that may be given for a run's gates.
GATE_CHOICES: dict[str, Gates] = {gates: gates for gates in get_args(Gates)} | GATE_SPELLINGS
# A command copied from a web page may hold no-break spaces, which a shell takes for letters.
Command = Annotated[
    str,
    shaped(r"(?=\s*\S)[^\0\xa0]+", Message("a command"), Message("a line of shell with no no-break space")),
]
