"""Refuses a request that would have the provider reach the network, or spend out of the gateway's sight."""

import re
from collections.abc import Iterator

from pydantic.alias_generators import to_snake

from flowkeeper.executors.gateway.endpoints import Json
from flowkeeper.executors.gateway.refusals import CallRefused
from flowkeeper.executors.transcript import parsed

# Tools that the caller runs, or that only look among those. Any other kind is taken to reach the network.
CALLERS_TOOL = re.compile(
    r"function|function_declarations|custom|namespace|local_shell|apply_patch|tool_search"
    r"|(bash|text_editor|memory|tool_search_tool_[a-z0-9]+)(_\d{8})?"
)
SEARCH_TOOL = re.compile(r"(openrouter:)?web_search(_preview)?[\d_]*|google_search(_retrieval)?")
SEARCH_FIELDS = {"web_search_options", "search_parameters", "enable_search"}
# Remote tools; stored settings, which may hold tools; other models; work that is billed after the reply.
REFUSED_FIELDS = {
    *("mcp_servers", "container", "plugins"),
    *("prompt", "preset", "conversation", "cached_content"),
    *("models", "fallbacks"),
    "background",
}
LINK_FIELD = re.compile(r"(.*_)?ur[li]")
# A tool's schema, arguments and result are the caller's own data, in which any key may appear.
OWN_DATA = {
    *("input_schema", "input_examples", "parameters", "schema", "json_schema", "function_declarations"),
    *("generation_config", "args", "arguments", "response", "metadata", "client_metadata"),
    # These give back what a search found. Their addresses are not fetched.
    *("citations", "annotations", "action"),
}
FOUND_BY_SEARCH = ("web_search_tool_result", "web_search_call")


def vetted(content: bytes, family: str, web_search: bool) -> Json:
    """The request's body. Raises CallRefused."""
    body = parsed(content)
    if not isinstance(body, dict):
        raise CallRefused("The request's body must be a JSON object.")
    for field in (to_snake(key) for key, value in body.items() if value or value == {}):
        if field in REFUSED_FIELDS or (field in SEARCH_FIELDS and not web_search):
            raise CallRefused(f"The gateway doesn't pass on `{field}`. Leave it out.")
    for field, value in _fields(body, web_search):
        if field == "tools":
            _check_tools(value, family, web_search)
        elif _is_link(field, value):
            raise CallRefused(
                "The gateway doesn't let the provider fetch an address. Send the content itself."
            )
    return body


def _fields(body: Json, web_search: bool) -> Iterator[tuple[str, object]]:
    """Each field of the protocol, at any depth. Google takes a name in either spelling."""
    names: dict[str, str] = {}
    waiting: list[object] = [body]
    while waiting:
        node = waiting.pop()
        if isinstance(node, list):
            waiting += node
        elif isinstance(node, dict) and not (web_search and node is not body and _is_search_result(node)):
            is_call = node is not body and node.get("type") in ("tool_use", "server_tool_use")
            for key, value in node.items():
                field = names.get(key) or names.setdefault(key, to_snake(key))
                if field not in OWN_DATA and not (is_call and field == "input"):
                    yield field, value
                    waiting.append(value)


def _is_search_result(node: Json) -> bool:
    # A message may carry any `type`, and a server that ignores it would still fetch its content.
    return node.get("type") in FOUND_BY_SEARCH and "role" not in node


def _is_link(field: str, value: object) -> bool:
    if not isinstance(value, str):
        return False
    if field == "file_data":
        # OpenRouter takes an address here as well as base64, which has no colon.
        return ":" in value and not value.startswith("data:")
    return bool(LINK_FIELD.fullmatch(field)) and not value.startswith("data:")


def _check_tools(tools: object, family: str, web_search: bool) -> None:
    for tool in tools if isinstance(tools, list) else [tools]:
        for kind in _kinds(tool, family) if isinstance(tool, dict) else ():
            if SEARCH_TOOL.fullmatch(kind):
                if not web_search:
                    raise CallRefused("Web search is not allowed for this stage.")
            elif not CALLERS_TOOL.fullmatch(kind):
                raise CallRefused(
                    f"The gateway doesn't allow `{kind[:80]}`, a tool that the provider would run."
                )


def _kinds(tool: Json, family: str) -> list[str]:
    if family == "google":
        return [to_snake(key) for key, value in tool.items() if value is not None]
    if tool.get("type") == "shell" and tool.get("environment") == {"type": "local"}:
        return ["local_shell"]
    return [str(tool.get("type") or "custom")]
