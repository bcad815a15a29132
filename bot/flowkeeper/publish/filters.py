"""What a template can say that a value is. Any other value is plain text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, partial

from jinja2 import pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from flowkeeper.definitions.flow import Flow, Stage
from flowkeeper.engine.protocol import Usage
from flowkeeper.message import MAX_NAMES_SHOWN, Message, first_names
from flowkeeper.publish import status
from flowkeeper.publish.i18n import Phrases
from flowkeeper.text import markdown, secrets

MAX_ARTIFACT_SHOWN = 40_000
MAX_LOG_SHOWN = 6_000
MAX_NAME = 100
_CODE_OR_WORDS = re.compile(r"`([^`]+)`|[^` ](?:[^`]*[^` ])?|`")


def as_text(value: object) -> Markup:
    if isinstance(value, Markup):
        return value
    if isinstance(value, int):
        return Markup(value)
    text = str(value)
    return _literal_name(text) if len(text) <= MAX_NAME else _literal(text)


def _escaped(values: dict[str, object]) -> dict[str, object]:
    return {name: each if isinstance(each, int) else as_text(each) for name, each in values.items()}


def _literal(text: str) -> Markup:
    return Markup(markdown.literal(text))


# The same titles and logins come up in every rendering.
_literal_name = lru_cache(maxsize=1024)(_literal)


def code(text: object, in_table: bool = False) -> Markup:
    return Markup(markdown.code_span(str(text)[:500], in_table=in_table))


def mentions(logins: Iterable[str]) -> Markup:
    return Markup(" ".join(f"@{login}" for login in logins if re.fullmatch(r"[\w-]+(/[\w.-]+)?", login)))


@dataclass(frozen=True)
class Worded:
    """The filters whose result depends on the language."""

    phrases: Phrases

    def t(self, english: str, /, **values: object) -> Markup:
        return Markup(self.phrases.t(english, **_escaped(values)))

    def ngettext(self, singular: str, plural: str, count: int, /, **values: object) -> Markup:
        return Markup(self.phrases.ngettext(singular, plural, count, **_escaped(values)))

    def is_translatable(self, text: str) -> bool:
        return not self._is_arabic or isinstance(text, Message)

    @pass_context
    def translated(self, context: Context, text: str, in_table: bool = False) -> str:
        """A message. In Arabic, what it has between backticks is code, and so keeps its direction."""
        if not self._is_arabic:
            return text
        arabic = " ".join(secrets.redact(self.phrases.translated(text), context["secrets"]).split())
        span = partial(markdown.code_span, in_table=in_table)
        if not isinstance(text, Message):
            return self.t("In English: {detail}", detail=Markup(span(arabic)))
        return Markup(_CODE_OR_WORDS.sub(lambda it: span(it[1]) if it[1] else as_text(it[0]), arabic))

    @pass_context
    def findings(self, context: Context, messages: Iterable[str]) -> Markup:
        """A code block would run Arabic from left to right."""
        if not self._is_arabic:
            return self.fence(context, "\n".join(messages))
        lines = "\n".join(f"- {self.translated(context, each)}" for each in messages)
        return Markup(markdown.fit(lines, MAX_LOG_SHOWN, self.cut()))

    def title_of(self, stage: Stage) -> str:
        return self._own(stage.title_ar) or status.title_of(stage)

    def question_of(self, stage: Stage) -> str:
        return self._own(stage.gate_question_ar) or stage.gate_question

    def summary_of(self, flow: Flow) -> str:
        return self._own(flow.title_ar) or flow.description

    def flow_name(self, flow: Flow) -> Markup:
        title = self._own(flow.title_ar)
        return Markup(f"{as_text(title)} ({code(flow.name)})") if title else code(flow.name)

    def codes(self, names: Iterable[str], most: int = MAX_NAMES_SHOWN) -> Markup:
        first, more = first_names(names, most)
        shown = self.t(", ").join(map(code, first))
        if not more:
            return shown
        return self.ngettext("{names} and {count} more", "{names} and {count} more", more, names=shown)

    def listed(self, names: Iterable[str], separator: str = "") -> str:
        """Plain text, which Jinja's `join` would escape as HTML around a translated separator."""
        return str.join(separator or self.phrases.t(", "), names)

    def dollars(self, amount: float) -> Markup:
        return Markup(self.phrases.t("${amount}", amount=format(amount, ".2f")))

    def cost(self, usage: Usage) -> Markup:
        dollars = self.dollars(usage.cost)
        if not usage.unpriced:
            return dollars
        known = (
            self.t("{dollars} plus an unknown amount", dollars=dollars) if usage.cost else self.t("unknown")
        )
        if not usage.tokens:
            return known
        return self.ngettext(
            "{cost} ({count:,} token)", "{cost} ({count:,} tokens)", usage.tokens, cost=known
        )

    @pass_context
    def prose(self, context: Context, text: str, whole: str = "") -> Markup:
        """An agent's Markdown. Secrets go first: a cut or an escape could hide one from the redactor."""
        return self.fitted(markdown.defuse(secrets.redact(text, context["secrets"])), whole)

    def fitted(self, safe: str, whole: str = "") -> Markup:
        """Markdown whose every part has been made safe."""
        return Markup(markdown.fit(str(safe), MAX_ARTIFACT_SHOWN, self.cut(whole)).strip())

    @pass_context
    def redacted(self, context: Context, text: str) -> str:
        """A person's words, before they are escaped as plain text."""
        return secrets.redact(text, context["secrets"])

    @pass_context
    def fence(self, context: Context, text: str, language: str = "", whole: str = "") -> Markup:
        text = secrets.redact(text, context["secrets"]).strip("\n")
        if not whole:
            return Markup(markdown.fenced(text[-MAX_LOG_SHOWN:], language))
        return Markup(markdown.fit(markdown.fenced(text, language), MAX_ARTIFACT_SHOWN, self.cut(whole)))

    def cut(self, whole: str = "") -> str:
        t = self.phrases.t
        return t("*Cut to fit.*") + (" " + t("[Read all of it.]({url})", url=whole) if whole else "")

    @property
    def _is_arabic(self) -> bool:
        return self.phrases.language == "ar"

    def _own(self, arabic: str) -> str:
        return arabic if self._is_arabic else ""
