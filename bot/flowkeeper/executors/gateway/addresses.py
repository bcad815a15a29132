"""Where a route leads, and how to reach the same model by way of a gateway."""

from urllib.parse import urlsplit

from flowkeeper.engine.protocol import Route
from flowkeeper.executors.clouds.errors import credential_source
from flowkeeper.executors.clouds.locations import cloud_url, is_claude
from flowkeeper.executors.providers import provider_name, provider_of


def model_name(route: Route) -> str:
    return route.model.partition(":")[2]


def family(route: Route) -> str:
    """Whose protocol the route's provider speaks."""
    provider = provider_name(route.model)
    if provider in ("bedrock", "vertex"):
        return "anthropic" if provider == "bedrock" or is_claude(route.model) else "google"
    return provider if provider in ("anthropic", "google") else "openai"


def base_url(route: Route) -> str:
    if provider_of(route.model).is_cloud:
        return cloud_url(route)
    url = (route.url or provider_of(route.model).own_url).rstrip("/")
    # Other programs take Ollama's address without the path of its OpenAI-compatible API.
    return f"{url.removesuffix('/v1')}/v1" if provider_name(route.model) == "ollama" else url


def speaks_responses(route: Route) -> bool:
    """Only Responses keeps a model's reasoning between tool calls, but few servers but OpenAI's speak it."""
    if provider_name(route.model) == "openai":
        return f".{urlsplit(base_url(route)).hostname}".endswith(".api.openai.com")
    return provider_name(route.model) in ("openai-responses", "azure")


def through(route: Route, gateway_url: str, token: str) -> Route:
    """The route for a client of the gateway, which speaks what a client of `route` would have."""
    is_cloud = provider_of(route.model).is_cloud
    provider = family(route) if is_cloud else provider_name(route.model)
    return Route(
        model=f"{'openai-responses' if speaks_responses(route) else provider}:{model_name(route)}",
        key=token,
        key_variable=credential_source(route) if is_cloud else route.key_variable,
        url=gateway_url.rstrip("/") + ("/v1" if family(route) == "openai" else ""),
    )
