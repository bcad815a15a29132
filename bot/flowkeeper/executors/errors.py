"""What every executor says when a route fails."""

import re

from flowkeeper.engine.protocol import Route
from flowkeeper.executors.clouds.errors import credential_refused
from flowkeeper.executors.providers import provider_name, provider_of
from flowkeeper.message import Message

LOG_LIMIT = 2000
LONGEST_RETRY_AFTER = 86_400
# In turn: OpenAI and Groq, for a request over a whole minute's allowance; Anthropic; llama.cpp; LM Studio;
# xAI; and gateways that pass on Anthropic's or Bedrock's words.
_TOO_LARGE = re.compile(
    r"request too large for|exceed context limit|exceeds the available context size"
    r"|greater than the context length|maximum prompt length is|(?:prompt|input) is too long",
    re.I,
)
# In turn: Ollama, llama.cpp (with a 500) and OpenRouter (with a 404); OpenAI and DeepSeek; vLLM; Anthropic.
_ABOUT_IMAGES = re.compile(r"image input|image_url|multi-?modal|process image|image\.source", re.I)


def is_too_large(status: int, text: str) -> bool:
    """No wait helps such a request. A 429 that only says "would exceed" passes with time."""
    return status == 413 or _TOO_LARGE.search(text) is not None


def blames_images(status: int, text: str) -> bool:
    return status != 429 and _ABOUT_IMAGES.search(text) is not None


def key_refused(route: Route) -> str:
    if provider_of(route.model).is_cloud:
        return credential_refused(route)
    return Message(
        "The provider of `{model}` refused the key. Check {key}, and what it may use.",
        route.model,
        _keys(route),
    )


def out_of_credit(route: Route) -> str:
    return Message(
        "The account of {key} for `{model}` is out of credit or quota. Add some, then resume.",
        _keys(route),
        route.model,
    )


def rate_limited(route: Route) -> str:
    return Message("The provider of `{model}` is rate-limiting requests.", route.model)


def too_large(route: Route) -> str:
    return Message(
        "The request doesn't fit the context window of `{model}`, or the account's tokens per minute."
        " Shorten the task, raise that limit, or choose another model.",
        route.model,
    )


def _keys(route: Route) -> str:
    provider = provider_of(route.model)
    usual = provider_name(route.model) if provider.is_cloud else " or ".join(provider.key_variables)
    return route.key_variable or usual
