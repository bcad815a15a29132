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

    @field_validator("value")
    @classmethod
    def _plain_value(cls, value: Value) -> Value:
        return plain_text(value) if isinstance(value, str) else value


class File(BaseModel):
    file: Annotated[str, Field(max_length=200)]
    text: str

    @field_validator("text")
    @classmethod
    def _plain_line_ends(cls, text: str) -> str:
        return plain_text(text)


class NewRole(File):
    # Those that had no answer when its own page was left.
    edits: Annotated[list[Edit], Field(max_length=100)] = []


class Draft(File):
    # The commit at which the file was opened.
    commit: Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]
    # The person's drafts of new roles, which a flow may use and is then saved with.
    roles: Annotated[list[NewRole], Field(max_length=100)] = []


class Editing(Draft):
    edit: Edit = Edit()


class Saving(Draft):
    title: Annotated[str, Field(max_length=200)] = ""
    note: Annotated[str, Field(max_length=10_000)] = ""
    # The text of this draft's last pull request, which may have been merged since.
    proposed: str | None = None


class EarlierPull(BaseModel):
    number: Annotated[int, Field(gt=0, lt=2**31)]
    # Whether it holds the text as it is now.
    is_current: bool


class BadId(Exception):
    """It is misspelt or taken, so references to it could no longer be told from others."""

    def __init__(self, *, is_taken: bool) -> None:
        self.is_taken = is_taken


def plain_text(text: str) -> str:
    """With no byte-order mark, no half of a character, and one kind of line end."""
    return text.encode(errors="replace").decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")


def settled(typed: Value, old: object) -> Value:
    """A field is sent at each pause. The space just typed would put its whole text in quotes for good."""
    if not isinstance(typed, str) or typed == old:
        return typed
    kept = set(text_of(old).split("\n"))
    text = "\n".join(line if line in kept else line.rstrip(" \t") for line in typed.split("\n"))
    return text.rstrip("\n") + "\n" * text.endswith("\n") if text.strip() else ""


def keys_of(model: type[Format]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def text_of(value: object) -> str:
    """A file that is being written may hold anything anywhere."""
    return value if isinstance(value, str) else ""
