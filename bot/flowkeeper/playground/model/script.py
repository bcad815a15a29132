"""What a script sees and what it may answer, whichever provider's protocol carries them."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Json = dict[str, Any]

STAGE_LINE = re.compile(r"Stage: (?P<stage>\S+) \(attempt (?P<attempt>\d+)\)")


@dataclass(frozen=True)
class Result:
    tool: str
    text: str
    failed: bool = False


@dataclass(frozen=True)
class Request:
    protocol: str
    model: str
    instructions: str
    # The first message from the user's side, and then the later ones, such as notes.
    prompt: str
    messages: list[str]
    tools: list[str]
    results: list[Result]
    # How many replies of the model's the conversation already holds.
    turn: int
    body: Json = field(repr=False)
    streamed: bool = False
    # In the order of the conversation.
    images: list[bytes] = field(default_factory=list, repr=False)

    @property
    def stage(self) -> str:
        match = STAGE_LINE.match(self.prompt)
        return match["stage"] if match else ""

    @property
    def attempt(self) -> int:
        match = STAGE_LINE.match(self.prompt)
        return int(match["attempt"]) if match else 1


@dataclass(frozen=True)
class Call:
    tool: str
    # Text is sent as it stands, where the protocol can carry broken JSON.
    arguments: Mapping[str, object] | str


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: Sequence[Call] = ()
    ending: Literal["complete", "length", "refusal"] = "complete"
    delay: float = 0
    # A stream then ends before its last events, as when a proxy cuts it.
    breaks_off: bool = False
    # In place of the count from the request's size.
    input_tokens: int | None = None


@dataclass(frozen=True)
class Failure:
    """An HTTP error in the provider's own shape."""

    status: int
    message: str = "The scripted model failed."
    retry_after: int | None = 0
    # The provider's own way to say that the request is too long for the model.
    overflow: bool = False


Answer = Reply | Failure | Call | str
Script = Callable[[Request], Answer]


def call(tool: str, /, **arguments: object) -> Call:
    return Call(tool, arguments)


def in_turn(*answers: Answer) -> Script:
    """Gives one answer for each turn of a conversation, and repeats the last."""
    return lambda request: answers[min(request.turn, len(answers) - 1)]
