"""A repository's rules for every agent. Each has a file of its own, so that no two proposals conflict."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from flowkeeper.definitions.errors import DefinitionError, located
from flowkeeper.message import Message

RULES_FOLDER = ".github/flowkeeper/rules"
MAX_RULE = 1_000
MAX_ALL_RULES = 16_000
# No rule within the limit is longer than this, in any script.
MAX_RULE_BYTES = 5 * MAX_RULE

_TOO_LONG = Message("A rule has at most {limit:,} characters. Shorten it, or split it.", MAX_RULE)


@dataclass
class Rules:
    # By path.
    texts: dict[str, str] = field(default_factory=dict)
    # Why each of the others is given to no agent, by path.
    left_out: dict[str, str] = field(default_factory=dict)

    @property
    def room(self) -> int:
        return MAX_ALL_RULES - sum(map(len, self.texts.values()))


def read_rule(file: str, content: bytes) -> str:
    if len(content) > MAX_RULE_BYTES:
        raise DefinitionError(file, None, _TOO_LONG)
    try:
        text = content.decode("utf-8-sig").replace("\r\n", "\n").strip()
    except UnicodeDecodeError:
        raise DefinitionError(file, None, Message("This is not UTF-8 text. Save it as that.")) from None
    if not text:
        raise DefinitionError(
            file, None, Message("This is empty, or a symlink. Write the rule in it, or delete it.")
        )
    if len(text) > MAX_RULE:
        raise DefinitionError(file, None, _TOO_LONG)
    return text


def read_rules(files: Iterable[tuple[str, bytes]]) -> Rules:
    """A bad rule stops no run, and nor do several proposals that each fitted before the others merged."""
    rules = Rules()
    for file, content in files:
        try:
            text = read_rule(file, content)
        except DefinitionError as fault:
            rules.left_out[file] = located(file, None, fault.message)
            continue
        if len(text) <= rules.room:
            rules.texts[file] = text
        else:
            full = Message(
                "No agent is given this rule, because the rules are over {limit:,} characters in all."
                " Delete or shorten some.",
                MAX_ALL_RULES,
            )
            rules.left_out[file] = located(file, None, full)
    return rules
