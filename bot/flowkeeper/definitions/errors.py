"""The one error that a broken flow, role or configuration raises."""

from collections.abc import Iterator

from flowkeeper.message import Message

NOT_STAGES = Message("The stages are not a list of keys and values.")

Location = tuple[str | int, ...]
FieldErrors = Iterator[tuple[Location, Message]]


class DefinitionError(Exception):
    """A fault and its remedy. `line` is None when the fault is the file as a whole."""

    def __init__(self, file: str, line: int | None, message: Message) -> None:
        super().__init__(file, line, message)
        self.file = file
        self.line = line
        self.message = message

    def __str__(self) -> str:
        return located(self.file, self.line, self.message)


class FieldError(ValueError):
    """Raised by a validator to point at a key or an item inside the value that it was given."""

    def __init__(self, message: Message, *at: str | int) -> None:
        super().__init__(message)
        self.message = message
        self.at: Location = at


def located(file: str, line: int | None, message: str) -> str:
    if line:
        return Message("{file}, line {line}: {message}", file, line, message)
    return Message("{file}: {message}", file, message)
