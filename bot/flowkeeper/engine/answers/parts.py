"""Reads the parts of an agent's answer that the engine acts on."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import dedent

from flowkeeper.definitions.document import Model, read_document
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.engine.check_failures import CheckFailure, Failed

MAX_QUESTIONS = 4

_REPLY = re.compile(r"^[ \t*_-]*REPLY #?(\d{1,20})[*_]*:[ \t*_]*(.*)\n?", re.M)
# Where a chat template opens the tag itself, the answer has only the closing one, on a line of its own.
_THINKING = re.compile(
    r"\s*<(think|thinking|thought|reasoning)>.*?</\1>|(?>(?:(?!<think>|```).)*?^</think>(?=\s))", re.S | re.M
)
_FENCE = re.compile(r"[ \t]*(`{3,}|~{3,})([^`]*)")


@dataclass(frozen=True)
class Part:
    """One line of prose, or a whole fenced block."""

    raw: str
    # What a block holds. None for prose.
    code: str | None = None


def parts(artifact: str) -> Iterator[Part]:
    lines = iter(re.split(r"\r\n?|\n", artifact))
    for line in lines:
        if not (opening := _FENCE.fullmatch(line)):
            yield Part(line)
            continue
        inside, closing = [], []
        for each in lines:
            if each.strip().startswith(opening[1]) and not each.strip().strip(opening[1][0]):
                closing = [each]
                break
            inside.append(each)
        yield Part("\n".join([line, *inside, *closing]), dedent("\n".join(inside)))


def unwrapped(artifact: str) -> str:
    """Without the reasoning that some servers leave before an answer, or a fence around all of it."""
    if thinking := _THINKING.match(artifact):
        artifact = artifact[thinking.end() :].lstrip()
    first, _, rest = artifact.strip().partition("\n")
    inside, _, last = rest.rpartition("\n")
    opening = _FENCE.fullmatch(first.rstrip())
    if not opening or last.strip() != opening[1]:
        return artifact
    language = opening[2].strip().lower()
    is_one_block = next(parts(artifact.strip())).raw.count("\n") == rest.count("\n") + 1
    is_document = inside.lstrip().startswith("#") or inside.rpartition("\n")[2].startswith("VERDICT")
    if language in ("markdown", "md") or (language in ("", "text") and is_one_block and is_document):
        return inside.strip()
    return artifact


def split_replies(artifact: str) -> tuple[str, dict[int, str]]:
    """The artifact without its answers to review threads, and those answers by thread."""
    replies = {int(thread): text.strip() for thread, text in _REPLY.findall(artifact)}
    return _REPLY.sub("", artifact), replies


def labelled(artifact: str, label: str) -> list[str]:
    """What follows `LABEL:` at the start of each line of prose."""
    start = re.compile(rf"[ \t#*_.\d-]{{0,12}}{label}(?: \d)?[*_]{{0,2}}:[*_]{{0,2}}(.*)")
    found = (start.match(part.raw) for part in parts(artifact) if part.code is None)
    return [match[1].strip() for match in found if match and match[1].strip()]


def raised(artifact: str, label: str) -> list[str]:
    """The labelled lines, less those that only say that there is nothing to raise."""
    return [each for each in labelled(artifact, label) if each.lower().strip(".") not in ("none", "n/a")]


def questions(artifact: str) -> list[str]:
    return [each[:2000] for each in raised(artifact, "QUESTION")][:MAX_QUESTIONS]


def blocks_under(artifact: str, heading: str) -> list[str]:
    found, is_under = [], False
    for part in parts(artifact):
        if part.code is None and part.raw.startswith("#"):
            is_under = part.raw.strip("#*_: \t").lower() == heading
        elif part.code is not None and is_under:
            found.append(part.code)
    return found


def data_block(artifact: str, key: str, model: type[Model]) -> Model | None:
    """The last block of YAML or JSON that has this key. Raises Failed when it breaks the format."""
    has_key = re.compile(rf'^{key}[ \t]*:|"{key}"[ \t]*:', re.M)
    blocks = [part.code for part in parts(artifact) if part.code and has_key.search(part.code)]
    if not blocks:
        return None
    try:
        return read_document(f"The list of {key}", blocks[-1].encode(errors="replace")).validate(model)
    except DefinitionError as error:
        raise Failed(CheckFailure(name="bad-list", names=[key], log=str(error))) from None
