"""Reads the parts of an agent's answer that the engine acts on."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import dedent

from flowkeeper.definitions.document import Model, read_document
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.engine.faults import Failed, Fault

MAX_QUESTIONS = 4

# Models dress these lines in Markdown: "**VERDICT:** PASS", "## Verdict: `PASS`".
_VERDICT = re.compile(r"^[ \t#*_`-]*VERDICT[ *_`]*:[ \t*_`]*([A-Z]+)(?![A-Z]| *[|/]).*", re.I | re.M)
_REPLY = re.compile(r"^[ \t*_-]*REPLY #?(\d{1,20})[*_]*:[ \t*_]*(.*)\n?", re.M)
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


def verdict(artifact: str, words: tuple[str, str]) -> bool | None:
    """Whether the last verdict is the first of the two words; None when there is none."""
    given = [word.upper() for word in _VERDICT.findall(artifact) if word.upper() in words]
    return given[-1] == words[0] if given else None


def is_verdict(line: str) -> bool:
    return _VERDICT.match(line) is not None


def split_replies(artifact: str) -> tuple[str, dict[int, str]]:
    """The artifact without its answers to review threads, and those answers by thread."""
    replies = {int(thread): text.strip() for thread, text in _REPLY.findall(artifact)}
    return _REPLY.sub("", artifact), replies


def labelled(artifact: str, label: str) -> list[str]:
    """What follows `LABEL:` at the start of each line of prose."""
    start = re.compile(rf"[ \t#*_.\d-]{{0,12}}{label}(?: \d)?[*_]{{0,2}}:[*_]{{0,2}}(.*)")
    found = (start.match(part.raw) for part in parts(artifact) if part.code is None)
    return [match[1].strip() for match in found if match and match[1].strip()]


def questions(artifact: str) -> list[str]:
    asked = labelled(artifact, "QUESTION")
    return [each[:2000] for each in asked if each.lower().strip(".") not in ("none", "n/a")][:MAX_QUESTIONS]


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
        raise Failed(Fault(name="bad-list", names=[key], log=str(error))) from None
