"""Renders the templates. A value stays plain text unless a filter says what else it is."""

import re
from collections.abc import Iterable
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from flowkeeper.definitions.subtasks import MAX_SUBTASKS, PHASES
from flowkeeper.engine import budget, routing
from flowkeeper.engine.protocol import Usage, command_name
from flowkeeper.engine.shown import RUBRIC
from flowkeeper.publish import standing
from flowkeeper.text import markdown, secrets, visible

# GitHub takes 65,536 characters or, for a check run, bytes. The rest is room for a marker.
MAX_BODY_BYTES = 60_000
MAX_ARTIFACT_SHOWN = 40_000
MAX_LOG_SHOWN = 6_000
MAX_NAMES_SHOWN = 10


def render(template: str, macro: str, *args: object, **context: object) -> str:
    """The context may hold `run`, `links` and `secrets`."""
    module = _environment().get_template(f"{template}.md").make_module({"secrets": (), **context})
    return str(getattr(module, macro)(*args)).strip()


def body(text: str, known_secrets: Iterable[str]) -> str:
    return markdown.fit(secrets.redact(text, known_secrets), MAX_BODY_BYTES, "\n\n*Cut to fit.*")


def cost(usage: Usage) -> str:
    if not usage.unpriced:
        return f"${usage.cost:.2f}"
    known = f"${usage.cost:.2f} plus an unknown amount" if usage.cost else "unknown"
    return f"{known} ({usage.tokens:,} tokens)" if usage.tokens else known


def _code(text: object, in_table: bool = False) -> Markup:
    return Markup(markdown.code_span(str(text)[:500], in_table=in_table))


def _codes(names: Iterable[str]) -> Markup:
    names = list(names)
    more = f" and {len(names) - MAX_NAMES_SHOWN} more" if len(names) > MAX_NAMES_SHOWN else ""
    return Markup(", ".join(map(_code, names[:MAX_NAMES_SHOWN])) + more)


def _mentions(logins: Iterable[str]) -> Markup:
    return Markup(" ".join(f"@{login}" for login in logins if re.fullmatch(r"[\w-]+(/[\w.-]+)?", login)))


@pass_context
def _prose(context: Context, text: str, whole: str = "") -> Markup:
    """An agent's Markdown. Secrets go first, since a cut or an escape could hide one from the redactor."""
    tail = f"\n\n*Cut to fit.* [Read all of it.]({whole})" if whole else "\n\n*Cut to fit.*"
    safe = markdown.defuse(secrets.redact(text, context["secrets"]))
    return Markup(markdown.fit(safe, MAX_ARTIFACT_SHOWN, tail).strip())


@pass_context
def _fence(context: Context, text: str, language: str = "", whole: str = "") -> Markup:
    text = secrets.redact(text, context["secrets"]).strip("\n")
    if not whole:
        return Markup(markdown.fenced(text[-MAX_LOG_SHOWN:], language))
    tail = f"\n\n*Cut to fit.* [Read all of it.]({whole})"
    return Markup(markdown.fit(markdown.fenced(text, language), MAX_ARTIFACT_SHOWN, tail))


def _as_text(value: object) -> Markup:
    if isinstance(value, Markup):
        return value
    return Markup(value if isinstance(value, int) else markdown.literal(str(value)))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("flowkeeper.publish"),
        # With autoescape, a macro's output is Markup, so `finalize` leaves it alone.
        autoescape=True,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
        auto_reload=False,
    )
    environment.filters.update(
        code=_code,
        codes=_codes,
        mentions=_mentions,
        prose=_prose,
        fence=_fence,
        quoted=lambda text, language="": Markup(markdown.fenced(text.strip("\n"), language)),
        cost=lambda usage: Markup(cost(usage)),
        dollars=lambda amount: Markup(f"${amount:.2f}"),
        short=lambda commit: Markup(commit[:7]),
        title_of=standing.title_of,
        revealed=visible.reveal,
        tool=command_name,
    )
    environment.globals.update(
        standing=standing,
        budget=budget,
        shortfalls=routing.shortfalls,
        rubric=RUBRIC,
        phases=PHASES,
        max_subtasks=MAX_SUBTASKS,
    )
    return environment
