"""Holds a playground, and whatever calls it, to GitHub's published OpenAPI descriptions.

checker = OpenApiChecker.attach(hub)
...
assert checker.violations == []
"""

import functools
import hashlib
import json
import re
from pathlib import Path

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from flowkeeper.playground.github.api import REST
from flowkeeper.playground.github.apps import EVENT_PERMISSIONS
from flowkeeper.playground.github.webhooks import Delivery
from tests.support.downloads import cache_entry, npm_package

DESCRIPTION = "generated/api.github.com.json"
EVENTS = sorted({*EVENT_PERMISSIONS, "ping", "installation", "installation_repositories"})
PROSE = {"description", "example", "examples", "title", "summary"}
# Any endpoint can answer with these, and the description lists them only here and there.
COMMON_ERRORS = {301, 304, 307, 400, 401, 403, 404, 422}


class OpenApiChecker:
    def __init__(self):
        self.violations = []
        self.seen = set()

    @classmethod
    def attach(cls, hub):
        # On first use they are downloaded, which would stall the playground in the middle of a request.
        _descriptions()
        checker = cls()
        hub.observers.append(checker)
        return checker

    def __call__(self, message):
        if isinstance(message, Delivery):
            name, problems = f"webhook {message.name}", _webhook_problems(message)
            self.seen.add(message.name)
        else:
            name, problems = f"{message.method} {message.path}", _call_problems(message)
            self.seen.add((message.method, message.route))
        self.violations += [f"{name}: {problem}" for problem in problems]


def is_described(endpoint, status, place):
    """Whether the answer's description names the field. `place` is its keys, with `[]` for a list's items."""

    def has(schema, place):
        schema = _resolved(schema)
        if not place:
            return True
        inner = schema.get("items") if place[0] == "[]" else schema.get("properties", {}).get(place[0])
        options = [*schema.get("oneOf", []), *schema.get("anyOf", []), *schema.get("allOf", [])]
        options += [schema["else"]] if "else" in schema else []
        return (inner is not None and has(inner, place[1:])) or any(has(each, place) for each in options)

    operation = _descriptions()["rest"]["operations"].get(endpoint.replace("~", "/repos/{}/{}"))
    return operation and has(_json_schema(_resolved(operation["responses"][str(status)])), place)


def _webhook_problems(delivery):
    key = re.sub("[._]", "-", delivery.name)
    webhook = _descriptions()["webhooks"]["operations"].get(key)
    if webhook is None:
        yield "GitHub has no such event"
    else:
        yield from _mismatches("webhooks", _json_schema(webhook["requestBody"]), delivery.payload, "payload")


def _call_problems(call):
    if call.route == "/graphql":
        return
    operation = _descriptions()["rest"]["operations"].get(call.route and _key(call.method, call.route))
    if operation is None:
        yield "the playground or GitHub has no such endpoint"
        return
    yield from _query_problems(operation, call.query)
    yield from _body_problems(operation, call.body)
    if not call.faulted:
        yield from _response_problems(operation, call)


def _query_problems(operation, query):
    parameters = [_resolved(parameter) for parameter in operation.get("parameters", [])]
    schemas = {each["name"]: each["schema"] for each in parameters if each["in"] == "query"}
    for name, text in query.items():
        if name not in schemas:
            yield f"unknown query parameter {name!r}"
        else:
            value = int(text) if schemas[name].get("type") == "integer" and text.isdigit() else text
            yield from _mismatches("rest", schemas[name], value, f"query {name}")


def _body_problems(operation, body):
    expected = operation.get("requestBody")
    if body is None:
        if expected and expected.get("required"):
            yield "the request needs a body"
    elif expected:
        yield from _mismatches("rest", _json_schema(expected), body, "request")
        yield from _unknown_keys(_json_schema(expected), body, "request")
    elif body:
        yield "the request takes no body"


def _response_problems(operation, call):
    response = operation["responses"].get(str(call.status))
    if response is None:
        if call.status not in COMMON_ERRORS:
            yield f"GitHub never answers {call.status}"
    elif "content" in (response := _resolved(response)):
        yield from _mismatches("rest", _json_schema(response), call.response, f"response {call.status}")


def _mismatches(description, schema, value, where):
    validator = Draft202012Validator({**schema, "components": _descriptions()[description]["components"]})
    for error in validator.iter_errors(value):
        cause = best_match([error])
        yield f"{where}{cause.json_path[1:]}: {cause.message[-200:]}"


def _unknown_keys(schema, value, where):
    """GitHub ignores a misspelt key, and its description allows one, so nothing else would notice."""
    schema = _resolved(schema)
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _unknown_keys(schema.get("items", {}), item, f"{where}[{index}]")
    elif isinstance(value, dict) and "properties" in schema:
        for key, item in value.items():
            if key in schema["properties"]:
                yield from _unknown_keys(schema["properties"][key], item, f"{where}.{key}")
            else:
                yield f"{where}: unknown key {key!r}"


def _json_schema(holder):
    return holder["content"]["application/json"]["schema"]


def _resolved(node):
    if "$ref" not in node:
        return node
    *_, kind, name = node["$ref"].split("/")
    return _descriptions()["rest"]["components"][kind][name]


def _key(method, route):
    return f"{method.upper()} {re.sub(r'{[^}]*}', '{}', route)}"


@functools.cache
def _descriptions():
    keys = sorted(_key(endpoint.method, endpoint.route) for endpoint in REST)
    recipe = hashlib.sha256(repr((keys, EVENTS)).encode() + Path(__file__).read_bytes()).hexdigest()
    with cache_entry(f"openapi-{recipe[:12]}.json") as path:
        if not path.exists():
            path.write_text(json.dumps({"rest": _cut_rest(keys), "webhooks": _cut_webhooks()}))
        return json.loads(path.read_text())


def _cut_rest(keys):
    whole = json.loads((npm_package("@octokit/openapi", "24.0.0") / DESCRIPTION).read_bytes())
    operations = {
        _key(method, route): operation
        for route, methods in whole["paths"].items()
        for method, operation in methods.items()
    }
    cut = _cut(whole, {key: operations[key] for key in keys})
    schemas = cut["components"]["schemas"]
    _allow_deleted_fork(schemas["pull-request"])
    _allow_deleted_fork(schemas["pull-request-simple"])
    # An error in the description: it asks an installation's account to be both a user and an enterprise.
    account = schemas["installation"]["properties"]["account"]
    account = account.get("else", account)
    account["anyOf"] = account.pop("allOf")
    return cut


def _cut_webhooks():
    whole = json.loads((npm_package("@octokit/openapi-webhooks", "12.1.0") / DESCRIPTION).read_bytes())
    prefixes = tuple(event.replace("_", "-") for event in EVENTS)
    cut = _cut(
        whole, {key: item["post"] for key, item in whole["webhooks"].items() if key.startswith(prefixes)}
    )
    _allow_deleted_fork(cut["components"]["schemas"]["pull-request"])
    return cut


def _allow_deleted_fork(pull_schema):
    """A deleted fork leaves `head.repo` null, which only some of the description's schemas admit."""
    head = pull_schema["properties"]["head"]["properties"]
    head["repo"] = _or_null(head["repo"])


def _or_null(schema):
    return {"if": {"type": "null"}, "else": schema}


def _cut(whole, operations):
    """The operations and what they refer to, as plain JSON Schema without the prose."""
    components = {}

    def convert(node, keys_are_names=False):
        if isinstance(node, list):
            return [convert(item) for item in node]
        if not isinstance(node, dict):
            return node
        if keys_are_names:
            return {name: convert(value) for name, value in node.items()}
        if "$ref" in node:
            *_, kind, name = node["$ref"].split("/")
            if name not in components.setdefault(kind, {}):
                components[kind][name] = {}
                components[kind][name] = convert(whole["components"][kind][name])
        plain = {key: convert(value, key == "properties") for key, value in node.items() if key not in PROSE}
        return _or_null(plain) | _structure(plain) if plain.pop("nullable", False) else plain

    return {"operations": convert(operations), "components": components}


def _structure(schema):
    """Keeps a nullable object's property names where `_unknown_keys` looks for them."""
    return {"properties": {name: {} for name in schema["properties"]}} if "properties" in schema else {}
