"""The errors that are answers to whoever asked, and no fault of ours."""

from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.engine.run import Run
from flowkeeper.publish.wording import render


class CannotStart(Exception):
    """`reply` names a macro, which takes `values`. Its text is that reply in English, in Markdown."""

    def __init__(self, reply: str, *values: object) -> None:
        super().__init__(render("replies", reply, *values))
        self.reply, self.values = reply, values


class AlreadyActive(Exception):
    def __init__(self, other: Run) -> None:
        self.other = other


REFUSALS = CannotStart, DefinitionError, AlreadyActive


def reply_to(error: CannotStart | DefinitionError | AlreadyActive) -> tuple[str, *tuple[object, ...]]:
    """A macro of replies.md, and its values."""
    if isinstance(error, CannotStart):
        return error.reply, *error.values
    if isinstance(error, AlreadyActive):
        return "already_active", error.other.spec.flow.name, error.other.thread
    return "broken_definition", str(error)
