"""`answer`: a reply to a question cites lines that exist, and offers only a command that can be given."""

import re
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import quote

from flowkeeper.definitions.names import COMMAND_WORDS
from flowkeeper.engine.answers.parts import parts
from flowkeeper.engine.check_failures import CheckFailure, Failed
from flowkeeper.engine.jobs import Located, LocateWork
from flowkeeper.engine.questions import Answer, Offer
from flowkeeper.engine.run import Run
from flowkeeper.engine.stages.routing import enter

MAX_COMMAND = 1000
MAX_ASTRAY_NAMED = 20

_SETUP = re.compile(r"[ \t*_`]*SETUP(?:[*_`]*:.*|[ \t*_`.]*)")
_COMMAND = re.compile(r"[ \t*_-]{0,12}COMMAND[*_]{0,2}:[*_]{0,2}(.*)")
_DASHES = "\u2010-\u2015\u2212-"
# Whatever the parser of comments could take for an option, such as `--gates=off`.
_OPTION = re.compile(rf"(?<![`A-Za-z0-9{_DASHES}])[{_DASHES}]++[A-Za-z]")
_LINES = r":L?(\d{1,7})(?:[\u2013-]L?(\d{1,7}))?(?::\d{1,5})?"
_PLACE = re.compile(rf"(?:\./)?([^`]{{1,400}}?){_LINES}")
# A link, a code span, an address or a word. Each is taken whole, so that no part of one is rewritten.
_TOKEN = re.compile(
    r"\[(?P<label>[^\[\]]{1,500})\]\([^()\s]{0,1000}\)|(?<!`)(?P<mark>`++)(?P<code>.{1,500}?)(?<!`)(?P=mark)(?!`)"
    rf"|https?://[^\s<>()]*[^\s<>().,;]|(?<![\w./@+-])[\w./@+-]{{1,400}}+{_LINES}(?!\w)"
)
# Not `localhost:8080`, `python:3` or `12:30`.
_LIKE_A_PATH = re.compile(r"(?!\w+://)[^\s:]*(?:/[^\s:/]+|\.[A-Za-z]\w{0,9})")
_LINK_TO_LINES = re.compile(r"/blob/\S+#L\d")
# GitHub renders these, and shows no lines unless it is asked to.
_RENDERED = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".org", ".csv", ".tsv", ".svg", ".ipynb")


class Place(NamedTuple):
    path: str
    first: int
    last: int

    def __str__(self) -> str:
        return f"{self.path}:{self.first}" + (f"-{self.last}" if self.last > self.first else "")


def lacks_setup(run: Run) -> bool:
    """Most questions run none of the project's code, so it is set up only when the agent asks for that."""
    toolchain = run.spec.toolchain
    has_services = toolchain.services or toolchain.service_images
    has_setup = toolchain.setup or has_services or toolchain.suites or toolchain.projects
    return run.plan.answers and bool(has_setup) and not run.check_results.wants_setup


def check(run: Run) -> bool:
    """False when the stage begins again, in a checkout that is set up."""
    state, question = run.state, run.spec.question
    prose = [part.raw for part in parts(state.artifact) if part.code is None]
    if lacks_setup(run) and any(map(_SETUP.fullmatch, prose)):
        run.check_results.wants_setup = True
        enter(run, run.stage)
        return False
    text, astray = _with_permalinks(run, _rewritten(state.artifact, _unless_for_programs).strip())
    offered = [found[1] for found in map(_COMMAND.fullmatch, prose) if found]
    command, objection = read_command(offered, question.offers if question else [])
    if not text:
        raise Failed(CheckFailure(name="bad-answer", log="It has no words for the person who asked."))
    objections = [objection] if objection else []
    if astray:
        objections.append(
            f"These are no lines of this checkout: {', '.join(astray)}. Cite lines as `path:12-14`, with"
            " the path from the repository's root, and write no link to them."
        )
    if objections and not state.missed:
        # After one more try it is posted all the same, without what is wrong in it.
        raise Failed(CheckFailure(name="bad-answer", log="\n".join(objections)))
    word, _, words_after = command.partition(" ")
    run.check_results.answer = Answer(text=text, astray=astray, word=word, words_after=words_after)
    return True


def read_command(lines: list[str], offers: list[Offer]) -> tuple[str, str]:
    """The command without its `/flow`, or else what is wrong with it."""
    bare = (re.sub(r"\A(`+)(.*)\1\Z", r"\2", line.strip()).strip() for line in lines)
    given = [line for line in bare if line.lower().strip(".") not in ("", "none", "n/a")]
    if not given:
        return "", ""
    if len(given) > 1:
        return "", "Give at most one `COMMAND:` line."
    trigger, word, text = (*given[0].split(maxsplit=2), "", "")[:3]
    offer = next((each for each in offers if (trigger, word) == ("/flow", each.word)), None)
    if offer is None:
        return "", "That command can't be given here. Offer one of those listed, or none."
    if offer.needs_text and not text.strip("\"'\u201c\u201d "):
        return "", f"`/flow {word}` needs text after it."
    if len(text) > MAX_COMMAND or not text.isprintable():
        return "", f"A command's text is at most {MAX_COMMAND} visible characters."
    if word not in COMMAND_WORDS and _OPTION.search(text):
        return "", "Give the command no options. Put a word that begins with a dash in backticks of its own."
    return f"{word} {text}".strip(), ""


def _unless_for_programs(line: str) -> str:
    return "" if _SETUP.fullmatch(line) or _COMMAND.fullmatch(line) else line


def _rewritten(markdown: str, rewrite: Callable[[str], str]) -> str:
    """Each line of prose. Blocks of code stay as they are."""
    return "\n".join(part.raw if part.code is not None else rewrite(part.raw) for part in parts(markdown))


def _place_in(token: re.Match[str]) -> Place | None:
    found = _PLACE.fullmatch((token["label"] or token["code"] or token[0]).strip("` "))
    if found is None:
        return None
    first, last = sorted((int(found[2]), int(found[3] or found[2])))
    return Place(found[1], first, last)


def _with_permalinks(run: Run, markdown: str) -> tuple[str, list[str]]:
    """The text, and its citations that are of no lines of the commit. Raises Need until that is known."""
    tokens = (token for part in parts(markdown) if part.code is None for token in _TOKEN.finditer(part.raw))
    paths = sorted({place.path for token in tokens if (place := _place_in(token))})
    asked = LocateWork(on=run.trees.work, since=None, paths=paths)
    ranges = run.evidence.answer(asked, Located).ranges if paths else {}
    astray: dict[str, None] = {}

    def linked(token: re.Match[str]) -> str:
        place = _place_in(token)
        if place and any(a <= place.first and place.last <= b for a, b in ranges.get(place.path, [])):
            return _permalink(run, place)
        if place and (place.path in ranges or _LIKE_A_PATH.fullmatch(place.path)):
            astray[str(place)] = None
            return f"`{place}`"
        if _is_own_link_to_lines(run, token):
            astray[token["label"] or token[0]] = None
            return token["label"] or f"`{token[0]}`"
        return token[0]

    text = _rewritten(markdown, lambda line: _TOKEN.sub(linked, line))
    return text, list(astray)[:MAX_ASTRAY_NAMED]


def _is_own_link_to_lines(run: Run, token: re.Match[str]) -> bool:
    """It would pass for one that was checked."""
    is_here = f"/{run.spec.subject.repository}/blob/".lower() in token[0].lower()
    return is_here and not token["code"] and bool(_LINK_TO_LINES.search(token[0]))


def _permalink(run: Run, place: Place) -> str:
    if not (run.spec.question and run.spec.question.site):
        return f"`{place}`"
    tree = f"{run.spec.question.site}/{run.spec.subject.repository}/blob/{run.trees.work.commit}"
    query = "?plain=1" if place.path.lower().endswith(_RENDERED) else ""
    lines = f"L{place.first}" + (f"-L{place.last}" if place.last > place.first else "")
    return f"[`{place}`]({tree}/{quote(place.path, errors='replace')}{query}#{lines})"
