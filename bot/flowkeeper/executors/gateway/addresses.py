"""Where a route leads, and how to reach the same model by way of a gateway."""

from urllib.parse import urlsplit

from flowkeeper.engine.protocol import Route
from flowkeeper.executors.providers import provider_name, provider_of


def model_name(route: Route) -> str:
    return route.model.partition(":")[2]


def family(route: Route) -> str:
    """Whose protocol the route's provider speaks."""
    provider = provider_name(route.model)
    return provider if provider in ("anthropic", "google") else "openai"


def base_url(route: Route) -> str:
    url = (route.url or provider_of(route.model).own_url).rstrip("/")
    # Other programs take Ollama's address without the path of its OpenAI-compatible API.
    return f"{url.removesuffix('/v1')}/v1" if provider_name(route.model) == "ollama" else url


def speaks_responses(route: Route) -> bool:
    """Only Responses keeps a model's reasoning between tool calls, but few servers but OpenAI's speak it."""
    if provider_name(route.model) == "openai":
        return f".{urlsplit(base_url(route)).hostname}".endswith(".api.openai.com")
    return provider_name(route.model) == "openai-responses"


def through(route: Route, gateway_url: str, token: str) -> Route:
    """The route for a client of the gateway, which speaks what a client of `route` would have."""
    return Route(
        model=f"openai-responses:{model_name(route)}" if speaks_responses(route) else route.model,
        key=token,
        key_variable=route.key_variable,
        url=gateway_url.rstrip("/") + ("/v1" if family(route) == "openai" else ""),
    )
