"""The commands that people write in comments."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import get_args

from flowkeeper.definitions.flow import ASK
from flowkeeper.definitions.format import GATE_CHOICES, GATE_SPELLINGS, Depth, Gates, Tier
from flowkeeper.definitions.names import COMMAND_WORDS, NAME, CommandWord, nearest, quoted
from flowkeeper.intake.suggestions import builtin_flows, meant_by
from flowkeeper.message import Message
from flowkeeper.text.prose import Prose
from flowkeeper.text.spans import splice
from flowkeeper.text.structure import normalize
from flowkeeper.text.visible import INVISIBLE


@dataclass(frozen=True)
class Start:
    flow: str
    task: str = ""
    gates: Gates | None = None
    speed: Tier | None = None
    base: str | None = None
    size: str | None = None
    depth: Depth | None = None
    rubric: bool = False
    dry_run: bool = False
    retry_setup: bool = False

    @property
    def line(self) -> str:
        """As a comment would begin, with the options and without the task."""
        options = (f"--{name}={getattr(self, name)}" for name in _VALUED_FLAGS if getattr(self, name))
        switches = {"--rubric": self.rubric, "--retry-setup": self.retry_setup}
        return " ".join([f"/flow {self.flow}", *options, *filter(switches.get, switches)])


@dataclass(frozen=True)
class Steer:
    word: CommandWord
    text: str = ""


@dataclass(frozen=True)
class Mistake:
    """`message` is Markdown, with the author's words in code spans."""

    message: str


_Command = Start | Steer | Mistake

# Four times what GitHub lets a person type.
MAX_COMMENT_LENGTH = 4 * 65_536

_NEEDS_TEXT = {
    "revise": Message("`/flow revise` needs some text. Write what to change after it."),
    "note": Message("`/flow note` needs some text. Write what the agent should know after it."),
}
_DEPTHS: dict[str, Depth] = {depth: depth for depth in get_args(Depth)}
_SPEEDS: dict[str, Tier] = {tier: tier for tier in get_args(Tier)}
_FLAGS = {
    "gates": "--gates=review",
    "speed": "--speed=balanced",
    "base": "--base=BRANCH",
    "size": "--size=NAME",
    "depth": "--depth=deep",
    "rubric": "--rubric",
    "retry-setup": "--retry-setup",
    "dry-run": "--dry-run",
}
_VALUED_FLAGS = [name for name, example in _FLAGS.items() if "=" in example]

# Phones turn quotes curly and `--` into a long dash, and add no-break spaces and direction marks.
DASH = "\u2010-\u2015\u2212-"
_DOUBLE = '"\u201c\u201d\u201e\xab\xbb'
_SINGLE = "'\u2018\u2019"
SPACE = rf"(?:[^\S\n]|[{INVISIBLE}])"
SPACES = rf"(?>{SPACE}*)"
_QUOTED = (
    rf"[{_DOUBLE}](?>(?:[^{_DOUBLE}\\]|\\[^\n]?)*)[{_DOUBLE}]"
    rf"|[{_SINGLE}](?>(?:[^{_SINGLE}\n]|(?<=\w)[{_SINGLE}](?=\w))*)[{_SINGLE}]"
)
_WORD = rf"(?:{_QUOTED})?(?>(?:(?<=[=(\[])(?:{_QUOTED})|[^\s{INVISIBLE}])*)"

_TRIGGER = re.compile(
    rf"^{SPACES}(/flow)(?:(:)|([{DASH}])(?=(?:{'|'.join(COMMAND_WORDS)})(?![\w/-]))|(?={SPACE}|[.!?]?$))",
    re.IGNORECASE | re.MULTILINE,
)
_NEXT_WORD = re.compile(rf"{SPACES}({_WORD})")
_FLAG = re.compile(rf"{SPACES}([{DASH}]{{1,3}})([A-Za-z][\w{DASH}]*+)(?:{SPACES}(=)|\.?(?![^\s{INVISIBLE}]))")
_WHOLE_QUOTE = re.compile(rf"({_QUOTED})\.?(?={SPACES}(?:\n|\Z))")

# Outlook repeats the earlier message with no `>`, so nothing below its header is the author's.
_EMAIL_HISTORY = re.compile(
    r"^(?:-{3,20} ?Original Message ?-{3,20}$|(?:_{10,}+\n+)?From: .*\n(?:Sent|Date): )", re.MULTILINE
)
_EMAIL_TRAILER = re.compile(
    r"^(?:-- |Sent from my [\w ]{1,30}|Get Outlook for .{1,80}"
    r"|On (?=.{0,40}\d).{1,200}(?:\n.{0,200})?wrote:)$",
    re.MULTILINE,
)


class _Misuse(Exception):
    """Ends the parsing with the reply."""


def parse(body: str | None) -> _Command | None:
    """The first command that starts a line of the author's own visible prose."""
    if not body or "/flow" not in body.lower():
        return None
    text = normalize(body).removeprefix("\ufeff")
    if not _TRIGGER.search(text):
        return None
    if len(text) > MAX_COMMENT_LENGTH:
        return Mistake(
            Message("This comment is over {number:,} characters. Write a shorter one.", MAX_COMMENT_LENGTH)
        )
    prose = Prose(text)
    # Positions are found in the mask, where nothing in code or a quote looks like a flag or a trailer.
    mask = prose.masked()
    end = _start_of(_EMAIL_HISTORY, mask, 0, len(text))
    triggers = {match.end(1) - 1: match for match in _TRIGGER.finditer(text, 0, end)}
    if (shown := prose.first_of(triggers)) is None:
        return None
    trigger = triggers[shown]
    rest = slice(trigger.end(), _start_of(_EMAIL_TRAILER, mask, trigger.end(), end))
    try:
        command = _command(text[rest], mask[rest])
    except _Misuse as misuse:
        return Mistake(str(misuse))
    if trigger[3] and isinstance(command, Steer) and command.word not in ("status", "resume"):
        return Mistake(Message("Did you mean `/flow {word}`? It takes a space, not a dash.", command.word))
    return command


def first_own_line(
    body: str | None, pattern: re.Pattern[str], is_wanted: Callable[[re.Match[str]], bool]
) -> re.Match[str] | None:
    """The first match whose group `name` is in the author's own visible prose."""
    text = normalize(body or "").removeprefix("\ufeff")
    if len(text) > MAX_COMMENT_LENGTH:
        return None
    found = {match.start("name"): match for match in pattern.finditer(text) if is_wanted(match)}
    if not found:
        return None
    prose = Prose(text)
    end = _start_of(_EMAIL_HISTORY, prose.masked(), 0, len(text))
    shown = prose.first_of(at for at in found if at < end)
    return None if shown is None else found[shown]


def flow_of_label(name: str) -> str | None:
    prefix, _, flow = (part.strip() for part in name.lower().partition(":"))
    return flow if prefix == "flow" and NAME.fullmatch(flow) else None


def _start_of(pattern: re.Pattern[str], text: str, start: int, end: int) -> int:
    match = pattern.search(text, start, end)
    return match.start() if match else end


def _command(text: str, mask: str) -> _Command:
    start, end = _next_word(mask, 0)
    word = text[start:end].lower().rstrip(".,:;!")
    if word in ("", "?", "--help", "\u2014help", "-h"):
        return Steer("help")
    for known in COMMAND_WORDS:
        if word == known:
            return _steer(known, _tidy(text[end:]))
    return _start(text, mask)


def _steer(word: CommandWord, text: str) -> Steer:
    if word in _NEEDS_TEXT and not text:
        raise _Misuse(_NEEDS_TEXT[word])
    return Steer(word, text)


def _start(text: str, mask: str) -> Start:
    flow = None
    flags: dict[str, str] = {}
    taken = []
    position = 0
    in_sentence = False
    while (word := _next_word(mask, position))[0] < word[1]:
        if flow == ASK and in_sentence:
            # A question may well be about one of our own options.
            break
        start, end = word
        flag = _FLAG.match(mask, position)
        is_quoted = bool(_WHOLE_QUOTE.fullmatch(mask, start, end))
        if flag and (name := _flag_name(flag, in_sentence)):
            value, end = _flag_value(name, flag, text, mask)
            if flags.setdefault(name, value) != value:
                raise _Misuse(Message("`--{option}` is given twice. Keep one.", name))
            taken.append((position, end, ""))
        elif flow is None and not is_quoted:
            flow = _flow_name(text[start:end])
            taken.append((position, end, ""))
        else:
            flow = flow or "task"
            in_sentence = in_sentence or not is_quoted
        position = end
    if flow is None:
        raise _Misuse(Message("Name the flow to start, as in `/flow bugfix`."))
    return Start(
        flow=flow,
        task=_tidy(splice(text, taken)),
        gates=GATE_CHOICES[_choice("gates", flags["gates"], GATE_CHOICES)] if "gates" in flags else None,
        speed=_SPEEDS[_choice("speed", flags["speed"], _SPEEDS)] if "speed" in flags else None,
        base=flags.get("base"),
        size=flags.get("size", "").lower() or None,
        depth=_DEPTHS[_choice("depth", flags["depth"], _DEPTHS)] if "depth" in flags else None,
        rubric="rubric" in flags,
        dry_run="dry-run" in flags,
        retry_setup="retry-setup" in flags,
    )


def _next_word(mask: str, position: int) -> tuple[int, int]:
    """An empty span at the end of the line."""
    match = _NEXT_WORD.match(mask, position)
    assert match
    return match.span(1)


def _flow_name(word: str) -> str:
    name = word.lower().rstrip(".,:;!")
    if name in COMMAND_WORDS:
        raise _Misuse(Message("Did you mean `/flow {word}`? It takes no options.", name))
    if NAME.fullmatch(name):
        return name
    if match := meant_by(name.strip("`*_?"), builtin_flows()):
        raise _Misuse(Message("{typed} is not a command. Did you mean `/flow {word}`?", quoted(word), match))
    raise _Misuse(
        Message(
            '{typed} is not a flow\'s name. Write `/flow NAME`, or `/flow "a task in quotes"`.', quoted(word)
        )
    )


def _flag_name(flag: re.Match[str], in_sentence: bool) -> str | None:
    """None for a word of the task, which may well be about some program's `--verbose`."""
    dashes, name = flag[1], re.sub(f"[{DASH}]", "-", flag[2].lower())
    if dashes != "-" and name in _FLAGS:
        return name
    typed = quoted(dashes + flag[2])
    if close := get_close_matches(name[:20], _FLAGS, n=1, cutoff=1 if dashes == "-" else 0.8):
        raise _Misuse(
            Message(
                "{typed} is not an option. Did you mean `--{option}`? If it is part of the task, put it in"
                " backticks.",
                typed,
                close[0],
            )
        )
    if in_sentence or (dashes != "--" and not flag[3]):
        return None
    options = ", ".join(f"`--{known}`" for known in _FLAGS)
    raise _Misuse(
        Message(
            "{typed} is not an option. The options are {options}."
            " If it is part of the task, put it in backticks.",
            typed,
            options,
        )
    )


def _flag_value(name: str, flag: re.Match[str], text: str, mask: str) -> tuple[str, int]:
    """The value, and where it ends."""
    if name not in _VALUED_FLAGS:
        if flag[3]:
            raise _Misuse(Message("`--{option}` takes no value. Write it alone, or leave it out.", name))
        return "", flag.end()
    start, end = _next_word(mask, flag.end())
    value = _tidy(text[start:end]).rstrip(".").strip("`")
    if not value or re.match(f"[{DASH}]", value):
        raise _Misuse(Message("`--{option}` needs a value, as in `{example}`.", name, _FLAGS[name]))
    return value, end


def _choice(name: str, value: str, choices: Iterable[str]) -> str:
    if (choice := value.lower().rstrip(",")) in choices:
        return choice
    if match := nearest(value, choices):
        raise _Misuse(
            Message(
                "`--{option}` can't be {typed}. Did you mean `--{same}={meant}`?",
                name,
                quoted(value),
                name,
                match,
            )
        )
    offered = ", ".join(f"`{choice}`" for choice in choices if GATE_SPELLINGS.get(choice) != "review")
    raise _Misuse(
        Message("`--{option}` can't be {typed}. Use one of {options}.", name, quoted(value), offered)
    )


def _tidy(text: str) -> str:
    """Without the space around it, or quotes around its opening line. A later line keeps its indentation."""
    text = re.sub(rf"\A{SPACES}(?:\s*\n)?", "", text).rstrip()
    if quote := _WHOLE_QUOTE.match(text):
        return (quote[1][1:-1].strip() + text[quote.end() :]).rstrip()
    return text
