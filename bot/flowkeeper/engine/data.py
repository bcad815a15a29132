"""The base of every record that is stored or sent, and a commit with its tree."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

from flowkeeper.message import Message

MAX_MESSAGE_NESTING = 8


class Data(BaseModel):
    # An alias is the key that stored runs and the runner protocol have.
    model_config = ConfigDict(
        frozen=True,
        ser_json_bytes="base64",
        val_json_bytes="base64",
        validate_by_name=True,
        serialize_by_alias=True,
    )

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        # Never changed once made, so copies of a run share it. Test reports can be large.
        return self


class Snapshot(Data):
    commit: str
    tree: str


def _to_json(text: str, depth: int = 0) -> object:
    if not isinstance(text, Message) or depth == MAX_MESSAGE_NESTING:
        return text
    return {"code": text.code, "values": [_to_json(each, depth + 1) for each in text.values.values()]}


def _from_json(stored: object, depth: int = 0) -> str:
    match stored:
        case str():
            return stored
        case {"code": str(code), "values": list(values)} if depth < MAX_MESSAGE_NESTING:
            return Message(code, *(_from_json(each, depth + 1) for each in values))
    raise ValueError("Give text, or a message's `code` and `values`.")


# A field that keeps a message whole. It may also hold text: another program's words, or an older run's.
Sentence = Annotated[
    str,
    PlainValidator(lambda stored: _from_json(stored)),
    PlainSerializer(lambda text: _to_json(text), when_used="json"),
]
