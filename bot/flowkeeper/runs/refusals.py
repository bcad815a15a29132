"""The errors that are answers to whoever asked, and no fault of ours."""

from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.publish.wording import render
from flowkeeper.runs.apply import AlreadyActive


class CannotStart(Exception):
    """`reply` names a macro, which takes `values`. Its text is that reply in English, in Markdown."""

    def __init__(self, reply: str, *values: object) -> None:
        super().__init__(render("replies", reply, *values))
        self.reply, self.values = reply, values


REFUSALS = CannotStart, DefinitionError, AlreadyActive


def reply_to(error: CannotStart | DefinitionError | AlreadyActive) -> tuple[str, *tuple[object, ...]]:
    """A macro of replies.md, and its values."""
    if isinstance(error, CannotStart):
        return error.reply, *error.values
    if isinstance(error, AlreadyActive):
        return "already_active", error.other.spec.flow.name
    return "broken_definition", str(error)
