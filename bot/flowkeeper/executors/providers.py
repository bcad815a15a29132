"""The model providers, and the variables in which people keep their keys and addresses."""

import os
from dataclasses import dataclass, field
from typing import get_args

from flowkeeper.definitions.format import Tier

TIERS: tuple[str, ...] = get_args(Tier)


@dataclass(frozen=True)
class Provider:
    key_variables: tuple[str, ...]
    url_variable: str
    own_url: str
    # Whether a server at `url_variable` may do without a key.
    self_hosted: bool = False
    tiers: dict[str, str] = field(default_factory=dict)
    # Its SDK finds a credential where no key is set. With no tiers, it is used only where it is named.
    is_cloud: bool = False

    @property
    def key(self) -> str | None:
        return next(filter(None, map(variable, self.key_variables)), None)

    @property
    def url(self) -> str | None:
        return variable(self.url_variable)


def _tiers(*names: str) -> dict[str, str]:
    return dict(zip(TIERS, names, strict=True))


# With several keys set and no model named, the first of these wins.
PROVIDERS = {
    "anthropic": Provider(
        ("ANTHROPIC_API_KEY",),
        "ANTHROPIC_BASE_URL",
        "https://api.anthropic.com",
        tiers=_tiers("claude-haiku-5-5", "claude-sonnet-5-6", "claude-opus-5-6"),
    ),
    "openai": Provider(
        ("OPENAI_API_KEY",),
        "OPENAI_BASE_URL",
        "https://api.openai.com/v1",
        self_hosted=True,
        tiers=_tiers("gpt-6-luna", "gpt-6.1-terra", "gpt-6.2-sol"),
    ),
    "google": Provider(
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        "GOOGLE_GEMINI_BASE_URL",
        "https://generativelanguage.googleapis.com",
        tiers=_tiers("gemini-3.5-flash-lite", "gemini-3.8-flash", "gemini-4-argon"),
    ),
    "openrouter": Provider(
        ("OPENROUTER_API_KEY",),
        "OPENROUTER_BASE_URL",
        "https://openrouter.ai/api/v1",
        tiers=_tiers(
            "anthropic/claude-haiku-5.5", "anthropic/claude-sonnet-5.6", "anthropic/claude-opus-5.6"
        ),
    ),
    "ollama": Provider(("OLLAMA_API_KEY",), "OLLAMA_BASE_URL", "http://localhost:11434/v1", self_hosted=True),
    # For a gateway at OPENAI_BASE_URL that speaks the Responses API.
    "openai-responses": Provider(
        ("OPENAI_API_KEY",), "OPENAI_BASE_URL", "https://api.openai.com/v1", self_hosted=True
    ),
    "bedrock": Provider(("AWS_BEARER_TOKEN_BEDROCK",), "AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "", is_cloud=True),
    "vertex": Provider((), "GOOGLE_VERTEX_BASE_URL", "", is_cloud=True),
    "azure": Provider(("AZURE_OPENAI_API_KEY",), "AZURE_OPENAI_ENDPOINT", "", is_cloud=True),
}
ALIASES = {"gemini": "google", "google-gla": "google", "google-cloud": "vertex", "google-vertex": "vertex"}
# What the clouds' SDKs read for themselves.
CLOUD_SECRETS = (
    *("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN"),
    *("AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PASSWORD", "AZURE_PASSWORD", "IDENTITY_HEADER"),
)


def provider_name(model: str) -> str:
    return model.partition(":")[0]


def provider_of(model: str) -> Provider:
    return PROVIDERS[provider_name(model)]


def variable(name: str) -> str | None:
    # A key read from a file often keeps its newline, which no header may hold.
    return os.environ.get(name, "").strip() or None
