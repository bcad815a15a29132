"""What the browser sends: the file's text, and one thing to do to it."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, field_validator

from flowkeeper.definitions.format import Format

Value = bool | int | str


class Edit(BaseModel):
    # `lines` sets a list from its lines, and `tool` turns one of a role's tools on or off.
    do: Literal["show", "set", "lines", "tool", "add", "remove", "move", "loop"] = "show"
    # The stage's place in the flow. None is the flow or the role itself.
    stage: Annotated[int, Field(ge=0)] | None = None
    to: Annotated[int, Field(ge=0)] | None = None
    key: Annotated[str, Field(pattern=r"^[A-Za-z-]{0,30}$")] = ""
    value: Value = ""


class Draft(BaseModel):
    file: Annotated[str, Field(max_length=200)]
    # The commit at which the file was opened.
    commit: Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]
    text: str

    @field_validator("text")
    @classmethod
    def _plain_line_ends(cls, text: str) -> str:
        whole = text.encode(errors="replace").decode("utf-8-sig")
        return whole.replace("\r\n", "\n").replace("\r", "\n")


class Editing(Draft):
    edit: Edit = Edit()


class Saving(Draft):
    title: Annotated[str, Field(max_length=200)] = ""
    note: Annotated[str, Field(max_length=10_000)] = ""


class BadId(Exception):
    """It is misspelt or taken, so references to it could no longer be told from others."""


def keys_of(model: type[Format]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def text_of(value: object) -> str:
    """A file that is being written may hold anything anywhere."""
    return value if isinstance(value, str) else ""
