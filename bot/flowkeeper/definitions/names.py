"""What things may be called, and how to answer a name that is nearly right."""

import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import Literal, get_args

from flowkeeper.message import Message

CommandWord = Literal[
    "approve", "revise", "note", "status", "resume", "retry", "cancel", "skip", "export", "remember", "help"
]  # fmt: skip
COMMAND_WORDS: tuple[CommandWord, ...] = get_args(CommandWord)

# Flows, roles and sizes. Commands ignore letter case, so these have only one.
NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
NAME_RULE = Message("up to 64 lower-case letters, digits, `-` and `_`, starting with a letter or digit")

_LONGEST_WORD = 80


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that was most likely meant, whatever its letter case."""
    by_spelling = {choice.lower(): choice for choice in choices}
    matches = get_close_matches(word[:_LONGEST_WORD].lower(), by_spelling, n=1)
    return by_spelling[matches[0]] if matches else None


def suggestion(word: str, choices: Collection[str]) -> Message:
    """A sentence that offers the nearest choice, or else all of them."""
    if match := nearest(word, choices):
        return Message("Did you mean {name}?", quoted(match))
    return Message("Use one of {names}.", ", ".join(map(quoted, choices)))


def no_flow(name: str, flows: Collection[str]) -> Message:
    return Message("There is no flow {name}. {hint}", quoted(name), suggestion(name, flows))


def no_role(name: str, roles: Collection[str]) -> Message:
    return Message("There is no role {name}. {hint}", quoted(name), suggestion(name, roles))


def quoted(word: object) -> str:
    """Someone's word inside a message: short, on one line, and inert in Markdown or a terminal."""
    text = str(word)
    shown = "".join(c if c.isprintable() and c != "`" else "?" for c in text[:_LONGEST_WORD])
    return f"`{shown or ' '}{'…' if len(text) > _LONGEST_WORD else ''}`"
