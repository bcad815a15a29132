"""What a model is told about a slip, and when it has made the same one too often."""

from collections import Counter
from dataclasses import dataclass

from flowkeeper.engine.protocol import JobError
from flowkeeper.executors.step import Stopped
from flowkeeper.message import Message

LOG_LIMIT = 4000
# A failed call is cheap, and may be a step in finding the right one.
CALL_TRIES = 5
# A command may be waiting for a server to start.
COMMAND_TRIES = 10


@dataclass(frozen=True)
class Slip:
    # For a person. It completes "The model ...".
    cause: str
    # For the model.
    reply: str
    tries: int = 3


CUT_CALL = Slip(
    Message("kept breaking off a tool call at its output limit"),
    "Nothing was done: this call was cut off at your output limit, before its arguments were complete."
    " Send less at a time. Use edit for a part of a file, and build a long file in several calls.",
)
CUT_ANSWER = Slip(
    Message("kept breaking off its answer at its output limit"),
    "Your last message was cut off at your output limit, and none of it was used. Think and write less:"
    " make a smaller tool call, or give your whole report, concisely.",
)
DROPPED_ANSWER = Slip(
    Message("kept sending a message that its provider couldn't read"),
    "The provider dropped your last message, as it does when a tool call is malformed or is cut off at the"
    " output limit. Make a smaller call, with valid arguments, or give your whole report.",
)
EMPTY_ANSWER = Slip(
    Message("kept giving an empty answer"),
    "Your last message was empty. Call a tool, or give your whole report.",
)
CALL_AS_TEXT = Slip(
    Message("kept writing a tool call as text, which suggests that its server has tool calling turned off"),
    "You wrote a tool call as text, so nothing was run. Make it a real tool call, or give your whole report."
    " If the report only quotes a call, put that in a code block, and say more after it.",
)

OVERFLOW = Slip(Message("kept filling its context window with the same steps"), "")


class Slips:
    """Counts each slip since the model last got any further."""

    def __init__(self) -> None:
        self._counts: Counter[Slip] = Counter()
        self._calls: set[int] = set()

    def succeeded(self, call: str) -> None:
        """Reading the same file again between two failures is no progress."""
        if hash(call) not in self._calls:
            self._calls.add(hash(call))
            self._counts.clear()

    def count(self, slip: Slip, model: str, said: str = "") -> None:
        """Raises Stopped, with a cause that the engine leaves to a person."""
        self._counts[slip] += 1
        if self._counts[slip] >= slip.tries:
            message = Message(
                "The model `{model}` {cause}. It was stopped after {tries} tries."
                " Resume, or choose another model.",
                model,
                slip.cause,
                slip.tries,
            )
            told = f"It had been told: {slip.reply[-LOG_LIMIT:]}" if slip.reply else ""
            log = f"{said[-LOG_LIMIT:]}\n\n{told}".strip()
            raise Stopped(JobError(cause="model", message=message, log=log))
