"""Renders the templates. A value stays plain text unless a filter says what else it is."""

import shlex
import threading
from collections.abc import Iterable, MutableMapping
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from jinja2.environment import TemplateModule
from markupsafe import Markup

from flowkeeper.definitions.config_edit import as_yaml
from flowkeeper.definitions.format import Language
from flowkeeper.definitions.subtasks import MAX_SUBTASKS, PHASES
from flowkeeper.engine.check_results import RUBRIC
from flowkeeper.engine.checks.answers import lacks_setup
from flowkeeper.engine.proof import monorepo
from flowkeeper.engine.run import Run
from flowkeeper.engine.stages import budget, routing
from flowkeeper.publish import filters, status
from flowkeeper.publish.compiled_templates import CompiledTemplates
from flowkeeper.publish.i18n import install_gettext, phrases
from flowkeeper.text import markdown, secrets
from flowkeeper.text.direction import right_to_left
from flowkeeper.text.visible import reveal
from flowkeeper.toolchains.commands import as_typed, shown
from flowkeeper.toolchains.selecting import whole_suite

# GitHub takes 65,536 characters or, for a check run, bytes. The rest is room for a marker.
MAX_BODY_BYTES = 60_000


class Macros:
    """The templates' macros in one context, which may hold `run`, `links` and `secrets`."""

    def __init__(self, language: Language | None = None, **context: object) -> None:
        self._language, self._context = language, {"secrets": (), **context}
        # Binding a template and all that it imports to the context costs more than most macros do.
        self._bound: dict[str, TemplateModule] = {}

    def render(self, template: str, macro: str, *args: object) -> str:
        if template not in self._bound:
            source = _environment(self._language_of(template)).get_template(f"{template}.md")
            self._bound[template] = source.make_module(self._context)
        return str(getattr(self._bound[template], macro)(*args)).strip()

    def _language_of(self, template: str) -> Language:
        """By default the run's, if any."""
        if not self._language and isinstance(run := self._context.get("run"), Run) and template != "prompt":
            return run.spec.config.language
        return self._language or "en"


def render(
    template: str, macro: str, *args: object, language: Language | None = None, **context: object
) -> str:
    return Macros(language, **context).render(template, macro, *args)


def body(text: str, known_secrets: Iterable[str], language: Language = "en") -> str:
    """Ready to post."""
    text = directed(secrets.redact(text, known_secrets), language)
    return markdown.fit(text, MAX_BODY_BYTES, phrases(language).t("*Cut to fit.*"))


def directed(text: str, language: Language) -> str:
    return right_to_left(text) if language == "ar" else text


class _Environment(Environment):
    _loading = threading.RLock()

    def get_template(self, *args: Any, **kwargs: Any) -> Template:
        """After a start, every publishing thread would otherwise compile the same templates."""
        with self._loading:
            return super().get_template(*args, **kwargs)

    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        """Each import in each rendering copies these, and Jinja's own ChainMap is slow to copy."""
        return {**self.globals, **(d or {})}


@cache
def _environment(language: Language) -> Environment:
    environment = _Environment(
        loader=PackageLoader("flowkeeper.publish"),
        # With autoescape, a macro's output is Markup, so `finalize` leaves it alone.
        autoescape=True,
        finalize=filters.as_text,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
        auto_reload=False,
        bytecode_cache=CompiledTemplates(language),
    )
    worded = filters.Worded(phrases(language))
    install_gettext(environment, worded.t, worded.ngettext)
    environment.filters.update(
        translated=worded.translated,
        findings=worded.findings,
        code=filters.code,
        codes=worded.codes,
        mentions=filters.mentions,
        prose=worded.prose,
        fitted=worded.fitted,
        fence=worded.fence,
        redacted=worded.redacted,
        quoted=lambda text, language="": Markup(markdown.fenced(text.strip("\n"), language)),
        cost=worded.cost,
        dollars=worded.dollars,
        short=lambda commit: Markup(commit[:7]),
        title_of=worded.title_of,
        question_of=worded.question_of,
        summary_of=worded.summary_of,
        flow_name=worded.flow_name,
        tool=shown,
        as_typed=as_typed,
        whole_suite=whole_suite,
        listed=worded.listed,
        revealed=reveal,
        as_yaml=as_yaml,
        shell=shlex.join,
    )
    environment.tests.update(translatable=worded.is_translatable)
    environment.globals.update(
        run_status=status,
        projects_for_agent=monorepo.for_agent,
        budget=budget,
        lacks_setup=lacks_setup,
        shortfalls=routing.shortfalls,
        rubric=RUBRIC,
        phases=PHASES,
        max_subtasks=MAX_SUBTASKS,
    )
    return environment
