"""What a person asks for in the console or through the API. It waits in the inbox as a comment does."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from flowkeeper.intake.commands import Start

Word = Literal["approve", "revise", "note", "cancel", "resume", "retry", "skip"]


class _Request(BaseModel):
    # A personal token may be in an agent's hands.
    by_token: bool = False


class StartRequest(_Request):
    kind: Literal["start"] = "start"
    command: Start
    # With no number, an issue of this title is opened.
    number: int = 0
    title: str = ""


class SteerRequest(_Request):
    kind: Literal["steer"] = "steer"
    run_id: str
    # Where the run's conversation is.
    number: int
    word: Word
    text: str = ""
    # The latest round when the person looked.
    round: int | None = None


class FireRequest(_Request):
    kind: Literal["fire"] = "fire"
    schedule: str
    number: Literal[0] = 0


ConsoleRequest = Annotated[StartRequest | SteerRequest | FireRequest, Field(discriminator="kind")]
