"""The errors that are answers to whoever asked, and no fault of ours."""

from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.runs.apply import AlreadyActive
from flowkeeper.runs.spec import CannotStart

REFUSALS = CannotStart, DefinitionError, AlreadyActive


def reply_to(error: CannotStart | DefinitionError | AlreadyActive) -> tuple[str, *tuple[object, ...]]:
    """A macro of replies.md, and its values."""
    if isinstance(error, CannotStart):
        return error.reply, *error.values
    if isinstance(error, AlreadyActive):
        return "already_active", error.other.spec.flow.name
    return "broken_definition", str(error)
