"""The conversation that the model sees.

It only grows, so that each request extends the last and the provider's cache serves all but its end. When
it is too long it starts afresh from a summary. Trimming old turns in place would void the cache at every
call, and some providers refuse signed reasoning once the turns before it have changed.
"""

from collections.abc import Iterator

from pydantic import BaseModel, Field
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    SystemPromptPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from flowkeeper.executors.builtin.shown_images import NO_ROOM
from flowkeeper.executors.builtin.toolbox import Outcome

# Larger windows exist, but every call pays for the whole history, and often at a higher rate.
MOST_TOKENS = 150_000
ASSUMED_WINDOW = 128_000
USABLE_SHARE = 0.7
REMEMBERED_STEPS = 60


class History(BaseModel, ser_json_bytes="base64", val_json_bytes="base64"):
    """A checkpoint stores all of it."""

    messages: list[ModelMessage] = Field(min_length=1)
    opening: list[ModelRequestPart]
    limit: float = MOST_TOKENS
    steps: list[str] = []
    summary: str = ""
    tokens: int = 0
    opening_tokens: int = 0

    @classmethod
    def begin(cls, instructions: str, prompt: str) -> "History":
        opening: list[ModelRequestPart] = [SystemPromptPart(instructions), UserPromptPart(prompt)]
        return cls.model_construct(messages=[ModelRequest(list(opening))], opening=opening)

    @property
    def is_fresh(self) -> bool:
        return len(self.messages) == 1

    def results(self) -> Iterator[tuple[ToolCallPart, str]]:
        """Each call that worked, with what it gave."""
        calls = {}
        for part in (part for message in self.messages for part in message.parts):
            if isinstance(part, ToolCallPart):
                calls[part.tool_call_id] = part
            elif (
                isinstance(part, ToolReturnPart) and part.outcome == "success" and part.tool_call_id in calls
            ):
                yield calls[part.tool_call_id], str(part.content)

    def is_long(self, context_window: int | None) -> bool:
        limit = min(self.limit, USABLE_SHARE * (context_window or ASSUMED_WINDOW))
        # Where the opening alone is near the limit, starting afresh would gain too little.
        return self.tokens > max(limit, 1.5 * self.opening_tokens)

    def tell(self, text: str, *, lasting: bool = False) -> None:
        """A lasting message survives a fresh start word for word."""
        self._add(UserPromptPart(text))
        if lasting:
            self.opening.append(UserPromptPart(text))

    def has_told(self, text: str) -> bool:
        """Whether that is one of the lasting messages."""
        return any(isinstance(part, UserPromptPart) and part.content == text for part in self.opening)

    def add_response(self, response: ModelResponse) -> None:
        if self.is_fresh:
            self.opening_tokens = response.usage.input_tokens
        self.tokens = response.usage.total_tokens
        # Providers refuse an empty turn of their own making.
        if response.text or response.tool_calls or response.state == "suspended":
            self.messages.append(response)

    def add_outcome(self, call: ToolCallPart, outcome: Outcome, images: list[str]) -> None:
        """`images` are the keys of those of its images that are shown."""
        self._add(
            ToolReturnPart(
                call.tool_name,
                outcome.text if len(images) == len(outcome.images) else f"{outcome.text}\n{NO_ROOM}",
                call.tool_call_id,
                metadata=images or None,
                outcome="failed" if outcome.failed else "success",
            )
        )
        self.steps.append(f"- {outcome.activity}{' (failed)' if outcome.failed else ''}")
        del self.steps[:-REMEMBERED_STEPS]

    def learn_limit(self) -> None:
        """After an overflow: the window is smaller than we took it to be."""
        self.limit = min(self.limit, USABLE_SHARE * self.tokens)

    def restart(self, summary: str | None) -> None:
        self.summary = summary or self.summary
        self.messages = [ModelRequest(list(self.opening))]
        self.tokens = self.opening_tokens = 0
        steps = "\n".join(self.steps)
        self.tell(
            "You have been working on this already. The conversation had to be cleared; the files"
            f" are as you left them. Carry on from there.\n\nYour notes:\n{self.summary or '(none)'}"
            f"\n\nYour latest steps:\n{steps}"
        )

    def _add(self, part: ModelRequestPart) -> None:
        last = self.messages[-1]
        if isinstance(last, ModelRequest):
            self.messages[-1] = ModelRequest([*last.parts, part])
        else:
            self.messages.append(ModelRequest([part]))
