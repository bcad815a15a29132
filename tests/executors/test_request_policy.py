import json

import pytest

from flowkeeper.executors.gateway.refusals import CallRefused
from flowkeeper.executors.gateway.request_policy import vetted

LINK = "https://pages.test/a"


def passes(family, body, web_search):
    try:
        return vetted(json.dumps(body).encode(), family, web_search) == body
    except CallRefused:
        return False


def said(*parts):
    return {"messages": [{"role": "user", "content": list(parts)}]}


@pytest.mark.parametrize(
    ("family", "body"),
    [
        ("anthropic", {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}),
        ("anthropic", said({"type": "web_search_tool_result", "content": [{"url": LINK}]})),
        ("openai", {"tools": [{"type": "web_search_preview"}]}),
        ("openai", {"tools": [{"type": "openrouter:web_search"}]}),
        ("openai", {"web_search_options": {}}),
        ("openai", {"input": [{"type": "additional_tools", "tools": [{"type": "web_search"}]}]}),
        ("google", {"tools": [{"googleSearch": {}}]}),
        ("google", {"tools": {"google_search": {}}}),
    ],
)
def test_search_needs_the_operators_leave(family, body):
    assert (passes(family, body, False), passes(family, body, True)) == (False, True)


@pytest.mark.parametrize(
    ("family", "body"),
    [
        ("anthropic", {"tools": [{"type": "web_fetch_20250910", "name": "web_fetch"}]}),
        ("anthropic", {"tools": [{"type": "code_execution_20250825", "name": "code_execution"}]}),
        ("anthropic", {"mcp_servers": [{"type": "url", "name": "remote"}]}),
        ("anthropic", said({"type": "image", "source": {"type": "url", "url": LINK}})),
        ("openai", {"tools": [{"type": "mcp", "server_url": LINK}]}),
        ("openai", {"tools": [{"type": "namespace", "tools": [{"type": "code_interpreter"}]}]}),
        ("openai", {"tools": [{"type": "shell", "environment": {"type": "container_auto"}}]}),
        ("openai", {"tools": [{"type": "a_tool_of_next_year"}]}),
        ("openai", {"background": True}),
        ("openai", {"models": ["another"]}),
        ("openai", {"prompt": {"id": "stored"}}),
        ("openai", said({"type": "image_url", "image_url": {"url": LINK}})),
        ("openai", said({"type": "document_url", "document_url": LINK})),
        ("openai", {"messages": [{"role": "user", "type": "web_search_call", "content": [{"url": LINK}]}]}),
        ("openai", said({"type": "file", "file": {"file_data": LINK}})),
        ("openai", {"input": [{"type": "function_call_output", "output": [{"file_url": LINK}]}]}),
        ("google", {"tools": [{"functionDeclarations": [], "urlContext": {}}]}),
        ("google", {"tools": [{"code_execution": {}}]}),
        ("google", {"cachedContent": "cachedContents/stored"}),
        ("google", {"contents": [{"parts": [{"fileData": {"fileUri": LINK}}]}]}),
    ],
)
def test_nothing_else_may_reach_the_network_from_the_provider(family, body):
    assert not passes(family, body, True)


@pytest.mark.parametrize(
    ("family", "body"),
    [
        ("anthropic", {"tools": [{"name": "web_search", "input_schema": {"examples": [{"url": LINK}]}}]}),
        ("anthropic", said({"type": "tool_use", "input": {"url": LINK, "tools": [{"type": "mcp"}]}})),
        ("openai", said({"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}})),
        ("openai", {"background": False, "tools": [{"type": "function", "function": {"name": "fetch"}}]}),
        ("google", {"contents": [{"parts": [{"functionCall": {"args": {"url": LINK}}}]}]}),
    ],
)
def test_the_callers_own_tools_and_data_pass(family, body):
    assert passes(family, body, False)
