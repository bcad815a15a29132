"""A scripted model, served over the providers' own protocols."""

from flowkeeper.playground.model.script import (
    Call,
    Failure,
    Reply,
    Request,
    Result,
    Script,
    call,
    in_turn,
)
from flowkeeper.playground.model.server import ScriptedModel

__all__ = ["Call", "Failure", "Reply", "Request", "Result", "Script", "ScriptedModel", "call", "in_turn"]
