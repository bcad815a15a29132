"""A preset's texts are Jinja templates, and its rules for reading output are Jinja expressions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from jinja2 import ChainableUndefined, StrictUndefined, TemplateSyntaxError, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from flowkeeper.definitions.errors import FieldError
from flowkeeper.definitions.names import quoted, suggestion
from flowkeeper.message import Message

_TEXTS = ImmutableSandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
# TOML can't read the surrogate pairs that JSON would use for an emoji.
_TEXTS.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
# Most events lack most fields.
_RULES = ImmutableSandboxedEnvironment(undefined=ChainableUndefined)


@dataclass(frozen=True)
class TemplateValues:
    """What a template may use."""

    model: str
    provider: str
    protocol: str
    url: str
    key: str
    folder: str
    effort: str
    web_search: bool
    # By name: `command`, `args` and `env`.
    mcp: dict[str, dict[str, Any]]
    # By name, for the servers of which the role may use only some tools.
    mcp_tools: dict[str, list[str]]


def render(template: str, values: TemplateValues) -> str:
    """Raises jinja2.TemplateError."""
    return _TEXTS.from_string(template).render(vars(values))


@cache
def rule(expression: str) -> Callable[..., Any]:
    return _RULES.compile_expression(expression)


def check_template(template: str) -> str:
    _check_names(template, list(TemplateValues.__dataclass_fields__))
    return template


def check_rule(expression: str) -> str:
    _check_names(f"{{{{ {expression} }}}}", ["event"])
    return expression


def _check_names(template: str, known: list[str]) -> None:
    try:
        used = meta.find_undeclared_variables(_TEXTS.parse(template))
    except TemplateSyntaxError as error:
        raise FieldError(
            Message("This isn't valid Jinja: {detail}.", str(error.message).rstrip("."))
        ) from None
    for name in sorted(used - set(known)):
        raise FieldError(
            Message("There is no variable {name}. {hint}", quoted(name), suggestion(name, known))
        )
