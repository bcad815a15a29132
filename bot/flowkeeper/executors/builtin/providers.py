"""Builds the client for a `provider:name`. Each SDK is imported only when it is used."""

from pydantic_ai.models import Model
from pydantic_ai.native_tools import WebSearchTool

from flowkeeper.engine.protocol import Route
from flowkeeper.executors.gateway.addresses import base_url, speaks_responses


def connect(route: Route) -> Model:
    """A client belongs to one event loop, so each step makes its own. It sends nothing yet."""
    prefix, _, name = route.model.partition(":")
    # The SDKs insist on a key even for a server that takes none.
    key = route.key or "no-key"
    # Given no address, an SDK would look for one in the environment.
    url = base_url(route)
    if prefix == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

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

        return OllamaModel(name, provider=OllamaProvider(api_key=key, base_url=url))
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(api_key=key, base_url=url)
    if speaks_responses(route):
        return OpenAIResponsesModel(name, provider=provider)
    # OpenAI's own Chat Completions refuses tools to its reasoning models. Other servers may not.
    profile = OpenAIModelProfile(openai_chat_function_tools_require_reasoning_off=False)
    return OpenAIChatModel(name, provider=provider, profile=profile)


def can_search(model: Model) -> bool:
    """Whether the provider's own web search can go beside our tools, which older Gemini models refuse."""
    profile = model.profile
    combines = model.system != "google" or bool(profile.get("google_supports_tool_combination"))
    return combines and WebSearchTool in profile.get("supported_native_tools", ())
