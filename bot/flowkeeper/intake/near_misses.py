"""Lines that look meant as a command, but don't begin as one does. They run nothing, and may get a hint."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from flowkeeper.definitions.names import COMMAND_WORDS
from flowkeeper.intake.commands import DASH, SPACE, SPACES, first_own_line
from flowkeeper.intake.suggestions import builtin_flows, meant_by

MISSPELLINGS = ("flwo", "folw", "lfow", "flo", "flw", "fow")

_WORD = r"(?P<word>[a-z][\w-]{0,63}+)[.,:;!?]?(?![^\s])"
# In each, the group `name` is where the line must be visible prose.
_MENTION = re.compile(
    rf"^{SPACES}@(?P<name>[a-z0-9][\w-]{{0,63}}+)(?:\[bot\])?[,:]?(?={SPACE}|$)", re.IGNORECASE | re.MULTILINE
)
_MISSPELT = re.compile(
    rf"^{SPACES}(?:[./]?/{SPACES}|[\\!\uff0f])(?P<name>flow(?:keeper|s\b)?|{'|'.join(MISSPELLINGS)})"
    rf"(?P<gap>[_./={DASH}]|:?{SPACES}){_WORD}",
    re.IGNORECASE | re.MULTILINE,
)
_NO_SLASH = re.compile(rf"\s*+flow{SPACE}{SPACES}{_WORD}\s*+", re.IGNORECASE)
_AFTER_MENTION = re.compile(rf"/flow\b(?:[:{DASH}]?{SPACES}{_WORD})?", re.IGNORECASE)
_PLEASE = r"(?:please|pls|plz|kindly|now|thanks|thank you)"
# A word with nothing but politeness around it, as in "could you approve this, please?"
_ONLY_A_WORD = re.compile(
    rf"(?:(?:{_PLEASE}|(?:can|could|would) you),? ){{0,3}}(?:/|flow )?{_WORD}"
    rf"(?: (?:{_PLEASE}|it|(?:this|that|the)(?: (?:run|plan|change|pr|pull request))?)[.,!?]?){{0,4}}",
    re.IGNORECASE,
)
# They are no command's name, but after a mention they can only be meant for the run.
_ORDERS = ("abort", "approved", "continue", "halt", "lgtm", "proceed", "rerun", "stop")


@dataclass(frozen=True)
class NearMiss:
    word: str
    following: str = ""
    # The line may as well be a path or a sentence, so only a name that is spelt right makes it a command.
    is_doubtful: bool = False
    # It is plainly for us, so a word that resembles nothing still gets an answer.
    is_certain: bool = False

    def meant(self, flows: Iterable[str]) -> str | None:
        if self.is_doubtful:
            return self.word if self.word in (*flows, *COMMAND_WORDS) else None
        return meant_by(self.word, flows, self.following) or ("help" if self.is_certain else None)


def addressed(body: str | None, own_login: str | None) -> str | None:
    """What follows `@flowkeeper`, or the App's own name, at the start of a line."""
    names = "flowkeeper", (own_login or "").lower().removesuffix("[bot]")
    found = first_own_line(body, _MENTION, lambda match: match["name"].lower() in names)
    return found.string[found.end() :].strip() if found else None


def near_miss(body: str | None, own_login: str | None) -> NearMiss | None:
    """For a comment that holds no command. Which flows the repository has is not known yet."""
    if (said := addressed(body, own_login)) is not None and (miss := _after_mention(said)):
        return miss
    if found := first_own_line(body, _MISSPELT, _may_be_meant):
        return NearMiss(found["word"].lower(), found.string[found.end() :], found["gap"] in ("/", "."))
    bare = _NO_SLASH.fullmatch(body or "")
    is_prose = bare and not bare.string.lstrip("\r\n").startswith(("    ", "\t"))
    return NearMiss(bare["word"].lower(), is_doubtful=True) if bare and is_prose else None


def _after_mention(said: str) -> NearMiss | None:
    """Anything but a command, or its word alone, is left to be read as words for the bot."""
    line = said.partition("\n")[0].strip()
    if found := _AFTER_MENTION.match(line):
        return NearMiss((found["word"] or "help").lower(), line[found.end() :], is_certain=True)
    if found := _ONLY_A_WORD.fullmatch(" ".join(line.split())):
        word = found["word"].lower()
        return NearMiss(word, is_doubtful=word not in _ORDERS)
    return None


def _may_be_meant(match: re.Match[str]) -> bool:
    """`/flowchart` is a word of its own, and is not worth a look at the repository's flows."""
    return bool(match["gap"]) or match["word"].lower() in (*COMMAND_WORDS, *builtin_flows())
