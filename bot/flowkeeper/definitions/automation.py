"""What starts a flow besides a comment: labels, opened pull requests and schedules."""

from typing import Annotated

from pydantic import BeforeValidator, Field, model_validator

from flowkeeper.definitions.errors import FieldError
from flowkeeper.definitions.format import DefaultGate, Depth, Format, Tier, shaped
from flowkeeper.definitions.names import NAME, NAME_RULE
from flowkeeper.definitions.people import People
from flowkeeper.message import Message

# In `starters`: every flow that has no list of its own, or every writer.
EVERY = "*"

Name = Annotated[
    str,
    BeforeValidator(lambda name: name.strip().lower() if isinstance(name, str) else name),
    shaped(NAME, Message("a name"), NAME_RULE),
]


class Launch(Format):
    """A flow, with the options that a comment could give it."""

    flow: Name
    task: str = Field("", max_length=20_000)
    gates: DefaultGate = None
    speed: Tier | None = None
    size: Name | None = None
    depth: Depth | None = None
    rubric: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, data: object) -> object:
        return {"flow": data} if isinstance(data, str) else data


class Unattended(Launch):
    """No person starts such a run, so it says whom to mention."""

    notify: People = People()


class OnPullRequest(Unattended):
    outsiders_per_day: int = Field(10, ge=0, le=1000)
    outsider_dollars: float = Field(2, gt=0, allow_inf_nan=False)
    quiet_seconds: int = Field(30, ge=0, le=3600)


class Schedule(Unattended):
    cron: str | None = None
    once: str | None = None
    timezone: str = "UTC"
    title: str = Field("", max_length=200)
    base: str | None = None


def by_flow(data: object) -> object:
    """One list of people stands for every flow."""
    if isinstance(data, dict) and not (data and data.keys() <= People.model_fields.keys()):
        return data
    return {EVERY: data}


def _starters(data: object) -> object:
    if data in (None, []):
        raise FieldError(
            Message(
                'The list of starters is empty. Name someone, or write `"{every}"` for every writer.', EVERY
            )
        )
    return {} if data == EVERY else data


Starters = Annotated[dict[str, Annotated[People, BeforeValidator(_starters)]], BeforeValidator(by_flow)]
