"""Where a route leads, and how to reach the same model by way of a gateway."""

from urllib.parse import urlsplit

from flowkeeper.engine.protocol import Route

OWN_ADDRESSES = {
    "anthropic": "https://api.anthropic.com",
    "google": "https://generativelanguage.googleapis.com",
    "openai": "https://api.openai.com/v1",
    "openai-responses": "https://api.openai.com/v1",
    "openrouter": "https://openrouter.ai/api/v1",
    "ollama": "http://localhost:11434/v1",
}


def provider_name(route: Route) -> str:
    return route.model.partition(":")[0]


def model_name(route: Route) -> str:
    return route.model.partition(":")[2]


def family(route: Route) -> str:
    """Whose protocol the route's provider speaks."""
    return provider_name(route) if provider_name(route) in ("anthropic", "google") else "openai"


def base_url(route: Route) -> str:
    url = (route.url or OWN_ADDRESSES[provider_name(route)]).rstrip("/")
    # Other programs take Ollama's address without the path of its OpenAI-compatible API.
    return f"{url.removesuffix('/v1')}/v1" if provider_name(route) == "ollama" else url


def speaks_responses(route: Route) -> bool:
    """Only Responses keeps a model's reasoning between tool calls, but few servers but OpenAI's speak it."""
    if provider_name(route) == "openai":
        return f".{urlsplit(base_url(route)).hostname}".endswith(".api.openai.com")
    return provider_name(route) == "openai-responses"


def through(route: Route, gateway_url: str, token: str) -> Route:
    """The route for a client of the gateway, which speaks what a client of `route` would have."""
    return Route(
        model=f"openai-responses:{model_name(route)}" if speaks_responses(route) else route.model,
        key=token,
        url=gateway_url.rstrip("/") + ("/v1" if family(route) == "openai" else ""),
    )
