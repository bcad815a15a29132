"""The only requests that pass, and how each is put to the provider."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import httpx

from flowkeeper.engine.protocol import Route
from flowkeeper.executors.gateway.addresses import base_url, model_name

Json = dict[str, Any]

PASSED_HEADERS = ("anthropic-version", "anthropic-beta", "openai-beta", "user-agent")
PASSED_QUERY = ("alt", "beta")
KEY_HEADERS = {"anthropic": ("x-api-key", ""), "google": ("x-goog-api-key", "")}
BEARER = ("authorization", "Bearer ")


@dataclass(frozen=True)
class Endpoint:
    family: str
    # After the provider's base URL, which for OpenAI's family ends in the version.
    path: str
    # genai-prices' name for the shape of the reply's usage. None: the call is free.
    flavor: str | None

    @property
    def own_path(self) -> str:
        return ("/v1" if self.family == "openai" else "") + self.path.replace("{model}", "{model:path}")


ENDPOINTS = (
    Endpoint("anthropic", "/v1/messages", "default"),
    Endpoint("anthropic", "/v1/messages/count_tokens", None),
    Endpoint("openai", "/chat/completions", "chat"),
    Endpoint("openai", "/responses", "responses"),
    Endpoint("google", "/v1beta/models/{model}:generateContent", "default"),
    Endpoint("google", "/v1beta/models/{model}:streamGenerateContent", "default"),
    Endpoint("google", "/v1beta/models/{model}:countTokens", None),
)


def caller_token(headers: Mapping[str, str], query: Mapping[str, str]) -> str:
    bearer = headers.get("authorization", "").partition(" ")[2].strip()
    return headers.get("x-api-key") or headers.get("x-goog-api-key") or bearer or query.get("key", "")


def hides_usage(endpoint: Endpoint, body: Json) -> bool:
    """A streamed chat completion gives its usage only when asked."""
    if endpoint.flavor != "chat" or not body.get("stream"):
        return False
    options = body.get("stream_options")
    return not (isinstance(options, dict) and options.get("include_usage") is True)


def upstream_request(
    endpoint: Endpoint, route: Route, body: Json, headers: Mapping[str, str], query: Mapping[str, str]
) -> httpx.Request:
    sent = {name: headers[name] for name in PASSED_HEADERS if name in headers and headers[name].isascii()}
    if route.key:
        name, scheme = KEY_HEADERS.get(endpoint.family, BEARER)
        sent[name] = scheme + route.key
    return httpx.Request(
        "POST",
        base_url(route) + endpoint.path.format(model=model_name(route).removeprefix("models/")),
        params={name: query[name] for name in PASSED_QUERY if name in query},
        headers=sent | {"content-type": "application/json"},
        # Written afresh, so that the provider can't read a repeated key differently from us.
        content=json.dumps(_held(endpoint, route, body), separators=(",", ":")).encode(),
    )


def _held(endpoint: Endpoint, route: Route, body: Json) -> Json:
    """Agents ask for other models for side jobs, such as titles. They get the route's."""
    if endpoint.family != "google":
        metered = {"stream_options": {"include_usage": True}} if hides_usage(endpoint, body) else {}
        return body | metered | {"model": model_name(route)}
    held = {key: value for key, value in body.items() if key != "model"}
    for key in ("generateContentRequest", "generate_content_request"):
        if isinstance(held.get(key), dict):
            held[key] = held[key] | {"model": f"models/{model_name(route).removeprefix('models/')}"}
    return held
