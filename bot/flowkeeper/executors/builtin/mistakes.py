"""What a model is told about a mistake, and when it has made the same one too often."""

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
class Mistake:
    # For a person. It completes "The model ...".
    cause: str
    # For the model.
    reply: str
    tries: int = 3


CUT_CALL = Mistake(
    Message("kept breaking off a tool call at its output limit"),
    "Nothing was done: this call was cut off at your output limit, before its arguments were complete."
    " Send less at a time. Use edit for a part of a file, and build a long file in several calls.",
)
CUT_ANSWER = Mistake(
    Message("kept breaking off its answer at its output limit"),
    "Your last message was cut off at your output limit, and none of it was used. Think and write less:"
    " make a smaller tool call, or give your whole report, concisely.",
)
DROPPED_ANSWER = Mistake(
    Message("kept sending a message that its provider couldn't read"),
    "The provider dropped your last message, as it does when a tool call is malformed or is cut off at the"
    " output limit. Make a smaller call, with valid arguments, or give your whole report.",
)
EMPTY_ANSWER = Mistake(
    Message("kept giving an empty answer"),
    "Your last message was empty. Call a tool, or give your whole report.",
)
CALL_AS_TEXT = Mistake(
    Message("kept writing a tool call as text, which suggests that its server has tool calling turned off"),
    "You wrote a tool call as text, so nothing was run. Make it a real tool call, or give your whole report."
    " If the report only quotes a call, put that in a code block, and say more after it.",
)

OVERFLOW = Mistake(Message("kept filling its context window with the same steps"), "")


class MistakeCounter:
    """Counts each mistake since the model last got any further."""

    def __init__(self) -> None:
        self._counts: Counter[Mistake] = Counter()
        self._calls: set[int] = set()

    def succeeded(self, call: str) -> None:
        """Reading the same file again between two failures is no progress."""
        if hash(call) not in self._calls:
            self._calls.add(hash(call))
            self._counts.clear()

    def count(self, mistake: Mistake, model: str, said: str = "") -> None:
        """Raises Stopped, with a cause that the engine leaves to a person."""
        self._counts[mistake] += 1
        if self._counts[mistake] >= mistake.tries:
            message = Message(
                "The model `{model}` {cause}. It was stopped after {tries} tries."
                " Resume, or choose another model.",
                model,
                mistake.cause,
                mistake.tries,
            )
            told = f"It had been told: {mistake.reply[-LOG_LIMIT:]}" if mistake.reply else ""
            log = f"{said[-LOG_LIMIT:]}\n\n{told}".strip()
            raise Stopped(JobError(cause="model", message=message, log=log))
