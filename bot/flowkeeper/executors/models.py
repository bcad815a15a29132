"""Which model a stage gets. A provider's SDK takes seconds to import, so that waits until it is asked for."""

import os
import threading
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache
from typing import get_args

from pydantic import AnyHttpUrl, ValidationError

from flowkeeper.definitions.format import Tier
from flowkeeper.settings import Settings

TIERS: tuple[str, ...] = get_args(Tier)
_IMPORTING = threading.Lock()


class UnusableModel(Exception):
    """The message names the cause and the remedy."""


@dataclass(frozen=True)
class Provider:
    key_variables: tuple[str, ...]
    url_variable: str
    # Whether a server at `url_variable` may do without a key.
    self_hosted: bool = False
    # None leaves it to the SDK.
    default_url: str | None = None
    tiers: dict[str, str] = field(default_factory=dict)

    @property
    def key(self) -> str | None:
        return next(filter(None, map(_variable, self.key_variables)), None)

    @property
    def url(self) -> str | None:
        return _variable(self.url_variable) or self.default_url


def _tiers(*names: str) -> dict[str, str]:
    return dict(zip(TIERS, names, strict=True))


# With several keys set and no model named, the first of these wins.
PROVIDERS = {
    "anthropic": Provider(
        ("ANTHROPIC_API_KEY",),
        "ANTHROPIC_BASE_URL",
        tiers=_tiers("claude-haiku-5-5", "claude-sonnet-5-6", "claude-opus-5-6"),
    ),
    "openai": Provider(
        ("OPENAI_API_KEY",),
        "OPENAI_BASE_URL",
        self_hosted=True,
        tiers=_tiers("gpt-6-luna", "gpt-6.1-terra", "gpt-6.2-sol"),
    ),
    "google": Provider(
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        "GOOGLE_GEMINI_BASE_URL",
        tiers=_tiers("gemini-3.5-flash-lite", "gemini-3.8-flash", "gemini-4-argon"),
    ),
    "openrouter": Provider(
        ("OPENROUTER_API_KEY",),
        "OPENROUTER_BASE_URL",
        tiers=_tiers(
            "anthropic/claude-haiku-5.5", "anthropic/claude-sonnet-5.6", "anthropic/claude-opus-5.6"
        ),
    ),
    "ollama": Provider(
        ("OLLAMA_API_KEY",), "OLLAMA_BASE_URL", self_hosted=True, default_url="http://localhost:11434/v1"
    ),
    # For a gateway at OPENAI_BASE_URL that speaks the Responses API.
    "openai-responses": Provider(("OPENAI_API_KEY",), "OPENAI_BASE_URL", self_hosted=True),
}
ALIASES = {"gemini": "google", "google-gla": "google"}


def resolve(name: str, settings: Settings) -> str:
    """The `provider:name` for a tier or a name in `settings.models`. Raises UnusableModel."""
    model = settings.models.get(name) or settings.model or _default(name)
    prefix, _, model_name = (part.strip() for part in model.partition(":"))
    if not model_name:
        example = f"anthropic:{PROVIDERS['anthropic'].tiers['balanced']}"
        raise UnusableModel(f"The model `{model}` isn't written as provider:name, such as `{example}`.")
    provider = ALIASES.get(prefix.lower(), prefix.lower())
    if provider not in PROVIDERS:
        hint = "".join(f" Did you mean `{near}`?" for near in get_close_matches(provider, PROVIDERS, 1))
        raise UnusableModel(
            f"The model `{model}` names an unknown provider.{hint} Use one of {', '.join(PROVIDERS)};"
            " for any other OpenAI-compatible server, use `openai:NAME` and set OPENAI_BASE_URL."
        )
    return f"{provider}:{model_name}"


def provider_of(model: str) -> Provider:
    return PROVIDERS[model.partition(":")[0]]


def check_access(model: str) -> None:
    """Raises UnusableModel when the environment lacks what a resolved model's provider needs."""
    provider = provider_of(model)
    try:
        if provider.url:
            AnyHttpUrl(provider.url)
    except ValidationError:
        message = f"{provider.url_variable} isn't a valid address. Write it like http://localhost:8000/v1."
        raise UnusableModel(message) from None
    keys = " or ".join(provider.key_variables)
    if provider.key and not (provider.key.isascii() and provider.key.isprintable()):
        raise UnusableModel(f"{keys} holds a character that no key has, such as a curly quote. Set it again.")
    if not (provider.key or (provider.self_hosted and provider.url)):
        raise UnusableModel(f"The model `{model}` needs a key. Set {keys}.")


def why_unusable(settings: Settings) -> str | None:
    """Why no agent could run with these settings, with the remedy."""
    if settings.agent_command:
        return None
    try:
        for model in _configured(settings):
            check_access(model)
    except UnusableModel as error:
        return str(error)
    return None


def secret_values() -> list[str]:
    """The providers' keys in the environment, for redaction."""
    names = {name for provider in PROVIDERS.values() for name in provider.key_variables}
    return sorted(filter(None, map(_variable, names)))


def warm_up(settings: Settings) -> None:
    """Imports the providers in use, so that the first stage doesn't wait for them."""
    if settings.agent_command or why_unusable(settings):
        return
    for model in _configured(settings):
        import_provider(model)


def import_provider(model: str) -> None:
    # The SDKs have circular imports, which can deadlock threads that enter them at different points.
    with _IMPORTING:
        _import_provider(model)


@cache
def _import_provider(model: str) -> None:
    from flowkeeper.executors.builtin.providers import connect

    connect(model)


def _configured(settings: Settings) -> list[str]:
    return [resolve(name, settings) for name in (*TIERS, *settings.models)]


def _default(tier: str) -> str:
    if tier not in TIERS:
        raise UnusableModel(f"`{tier}` is neither a tier ({', '.join(TIERS)}) nor a name in `models`.")
    for name, provider in PROVIDERS.items():
        if provider.key and provider.tiers:
            return f"{name}:{provider.tiers[tier]}"
    raise UnusableModel(
        "No model is configured. Set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or OPENROUTER_API_KEY;"
        " or name a model of your own server, as in FLOWKEEPER_MODEL=ollama:NAME;"
        " or set FLOWKEEPER_AGENT_COMMAND."
    )


def _variable(name: str) -> str | None:
    # A key read from a file often keeps its newline, which no header may hold.
    return os.environ.get(name, "").strip() or None
