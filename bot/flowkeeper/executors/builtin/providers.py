"""Builds the client for a `provider:name`. Each SDK is imported only when it is used."""

from urllib.parse import urlsplit

from pydantic_ai.models import Model

from flowkeeper.executors.models import provider_of


def connect(model: str) -> Model:
    """A client belongs to one event loop, so each step makes its own. It sends nothing yet."""
    prefix, _, name = model.partition(":")
    provider = provider_of(model)
    # The SDKs insist on a key even for a server that takes none.
    key, url = provider.key or "no-key", provider.url
    if prefix == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        # Given no URL, an SDK reads the variable itself, and takes an empty one for an address.
        url = url or "https://api.anthropic.com"
        return AnthropicModel(name, provider=AnthropicProvider(api_key=key, base_url=url))
    if prefix == "google":
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        return GoogleModel(name, provider=GoogleProvider(api_key=key, base_url=url))
    if prefix == "openrouter":
        from pydantic_ai.models.openrouter import OpenRouterModel
        from pydantic_ai.providers.openrouter import OpenRouterProvider

        return OpenRouterModel(name, provider=OpenRouterProvider(api_key=key, base_url=url))
    if prefix == "ollama":
        from pydantic_ai.models.ollama import OllamaModel
        from pydantic_ai.providers.ollama import OllamaProvider

        # Other programs take this variable without the path of Ollama's OpenAI-compatible API.
        url = f"{str(url).rstrip('/').removesuffix('/v1')}/v1"
        return OllamaModel(name, provider=OllamaProvider(api_key=key, base_url=url))
    return _openai(name, key, url or "https://api.openai.com/v1", responses=prefix == "openai-responses")


def _openai(name: str, key: str, url: str, *, responses: bool) -> Model:
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(api_key=key, base_url=url)
    # Only Responses keeps a model's reasoning between tool calls, but few other servers speak it.
    if responses or f".{urlsplit(url).hostname}".endswith(".api.openai.com"):
        return OpenAIResponsesModel(name, provider=provider)
    # OpenAI's own Chat Completions refuses tools to its reasoning models. Other servers may not.
    profile = OpenAIModelProfile(openai_chat_function_tools_require_reasoning_off=False)
    return OpenAIChatModel(name, provider=provider, profile=profile)
