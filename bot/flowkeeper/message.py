"""A sentence that is made far from where it is shown, and so before its reader's language is known."""

import re
from collections.abc import Callable, Iterable
from typing import Self

MAX_NAMES_SHOWN = 10
_PLACEHOLDER = re.compile(r"\{(\w+)(?::([.,\w]+))?\}")


class Message(str):
    """As text it is the English, which logs, agents and programs are given.

    `code` is gettext's key, as in Message("No {name} costs ${amount:.2f}.", name, 1.5).
    """

    code: str
    values: dict[str, str]

    def __new__(cls, code: str, *values: object) -> Self:
        texts = {
            name: format(value, form) if isinstance(value, int | float) else str(value)
            for (name, form), value in zip(_PLACEHOLDER.findall(code), values, strict=True)
        }
        if len(texts) < len(values):
            raise ValueError("Each of a message's values needs a name of its own.")
        message = super().__new__(cls, _filled(code, texts))
        message.code, message.values = code, texts
        return message

    def __getnewargs__(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.code, *self.values.values()

    def __str__(self) -> Self:
        """So that `str(error)` gives back the message that was raised, and not only its English."""
        return self


def joined(*sentences: str) -> Message:
    said = list(filter(None, sentences))
    code = " ".join(f"{{s{index}}}" for index in range(len(said)))
    return Message(code, *said)


def first_names(names: Iterable[str], most: int = MAX_NAMES_SHOWN) -> tuple[list[str], int]:
    """Those that a sentence has room for, and how many more there are."""
    names = list(names)
    return names[:most], len(names[most:])


def translated(text: str, gettext: Callable[[str], str]) -> str:
    """Plain text. What is no message stays as it is."""
    if not (text and isinstance(text, Message)):
        return text
    values = {name: translated(each, gettext) for name, each in text.values.items()}
    return _filled(gettext(text.code), values)


def _filled(code: str, values: dict[str, str]) -> str:
    """Not `str.format`: a runner can send any code, which could then pad a value to any size."""
    return _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), code)
