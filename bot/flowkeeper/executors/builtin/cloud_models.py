"""Builds the client for a cloud's model. Each SDK is imported only when it is used."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from importlib import import_module
from typing import Any

from pydantic_ai.models import Model

from flowkeeper.engine.protocol import Route
from flowkeeper.executors.clouds import credentials
from flowkeeper.executors.clouds.locations import cloud_url, google_location, google_project, is_claude
from flowkeeper.executors.gateway.addresses import model_name
from flowkeeper.executors.providers import provider_name


def import_sdk(model: str) -> None:
    """Makes no client, since that would look for a credential."""
    modules = {
        "bedrock": "bedrock",
        "azure": "openai",
        "vertex": "anthropic" if is_claude(model) else "google",
    }
    import_module(f"pydantic_ai.models.{modules[provider_name(model)]}")


@asynccontextmanager
async def connect_cloud(route: Route) -> AsyncIterator[Model]:
    """Raises NoCredential."""
    build = {"bedrock": _bedrock, "vertex": _vertex, "azure": _azure}[provider_name(route.model)]
    async with AsyncExitStack() as clients:
        yield await clients.enter_async_context(await build(route, clients))


async def _bedrock(route: Route, clients: AsyncExitStack) -> Model:
    from pydantic_ai.models.bedrock import BedrockConverseModel
    from pydantic_ai.providers.bedrock import BedrockProvider

    client = clients.enter_context(closing(await asyncio.to_thread(credentials.bedrock_client, route)))
    return BedrockConverseModel(model_name(route), provider=BedrockProvider(bedrock_client=client))


async def _vertex(route: Route, clients: AsyncExitStack) -> Model:
    found = await asyncio.to_thread(credentials.google_credentials, route)
    project, location, url = google_project(), google_location(), cloud_url(route)
    if is_claude(route.model):
        from anthropic.lib.vertex import AsyncAnthropicVertex
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        client = AsyncAnthropicVertex(
            region=location, project_id=project, credentials=found, base_url=f"{url}/v1"
        )
        clients.push_async_callback(client.close)
        return AnthropicModel(model_name(route), provider=AnthropicProvider(anthropic_client=client))
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google_cloud import GoogleCloudProvider

    provider = GoogleCloudProvider(credentials=found, project=project, location=location, base_url=url)
    return GoogleModel(model_name(route), provider=provider)


async def _azure(route: Route, clients: AsyncExitStack) -> Model:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.azure import AzureProvider

    async def token() -> str:
        return await asyncio.to_thread(credentials.azure_token, route)

    await token()
    # Azure's v1 API takes OpenAI's plain client, which the provider's signature doesn't say.
    client: Any = AsyncOpenAI(base_url=cloud_url(route), api_key=token)
    clients.push_async_callback(client.close)
    return OpenAIResponsesModel(model_name(route), provider=AzureProvider(openai_client=client))
