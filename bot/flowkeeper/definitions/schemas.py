"""JSON Schemas for editors. They know each file's shape; the rules between its keys are the loader's."""

from functools import cache
from pathlib import Path

import yaml
from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema as core

from flowkeeper.definitions.automation import Launch, by_flow
from flowkeeper.definitions.catalog import Kind
from flowkeeper.definitions.config import RepoConfig
from flowkeeper.definitions.flow import Flow, Stage
from flowkeeper.definitions.format import OneOrMore
from flowkeeper.definitions.people import People
from flowkeeper.definitions.role_file import FrontMatter

_MODELS: dict[Kind, type[BaseModel]] = {"flow": Flow, "config": RepoConfig, "role": FrontMatter}
# A key that is required unless another brings it along.
_BORROWED: dict[type[BaseModel], tuple[str, str]] = {Flow: ("stages", "extends"), Stage: ("id", "uses")}
_LEFT_OUT = {"enum": [None, ""]}
_SWITCHES = ["true", "false", "yes", "no", "on", "off"]


def schema_of(kind: Kind) -> JsonSchemaValue:
    schema = _MODELS[kind].model_json_schema(schema_generator=_AsWritten)
    schema["properties"]["$schema"] = {"type": "string", "description": "Where this schema is."}
    # Draft 7 is the newest that the editors' YAML and JSON servers all know.
    return {"$schema": "http://json-schema.org/draft-07/schema#", **schema, "title": f"Flowkeeper {kind}"}


@cache
def _meanings() -> dict[str, dict[str, str]]:
    return dict(yaml.safe_load(Path(__file__).with_name("meanings.yml").read_bytes()))


def _meanings_of(model: type) -> dict[str, str]:
    return {key: text for base in model.__mro__ for key, text in _meanings().get(base.__name__, {}).items()}


def _either(*choices: JsonSchemaValue) -> JsonSchemaValue:
    return {"anyOf": [each for choice in choices for each in choice.get("anyOf", [choice])]}


class _AsWritten(GenerateJsonSchema):
    """The loader reads every scalar as text, and takes shorthands for lists, people and launches."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def str_schema(self, schema: core.StringSchema) -> JsonSchemaValue:
        return super().str_schema(schema) | {"type": ["string", "number", "boolean"]}

    def bool_schema(self, schema: core.BoolSchema) -> JsonSchemaValue:
        return _either({"type": "boolean"}, {"enum": _SWITCHES})

    def int_schema(self, schema: core.IntSchema) -> JsonSchemaValue:
        return _either(super().int_schema(schema), {"type": "string", "pattern": r"^\d+$"})

    def float_schema(self, schema: core.FloatSchema) -> JsonSchemaValue:
        return _either(super().float_schema(schema), {"type": "string", "pattern": r"^\d*\.?\d+$"})

    def nullable_schema(self, schema: core.NullableSchema) -> JsonSchemaValue:
        return _either(self.generate_inner(schema["schema"]), {"type": "null"})

    def function_before_schema(self, schema: core.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        written = super().function_before_schema(schema)
        if schema["function"]["function"] is by_flow:
            return _either(written, written["additionalProperties"])
        if schema["function"]["function"] is OneOrMore.func:
            return _either(written, written["items"])
        return written

    def model_schema(self, schema: core.ModelSchema) -> JsonSchemaValue:
        model, written = schema["cls"], super().model_schema(schema)
        written.pop("description", None)
        required, meanings = written.get("required", []), _meanings_of(model)
        for key, value in written["properties"].items():
            shape = {name: part for name, part in value.items() if name != "default"}
            written["properties"][key] = (
                _either(shape) if key in required else _either(shape, _LEFT_OUT)
            ) | ({"description": meanings[key]} if key in meanings else {})
        if model in _BORROWED:
            required.remove(_BORROWED[model][0])
            written["anyOf"] = [{"required": [key]} for key in _BORROWED[model]]
        if issubclass(model, People):
            written |= {"type": ["object", "array", "string"], "items": {"type": ["string", "number"]}}
        if issubclass(model, Launch):
            written["type"] = ["object", "string"]
        if model is RepoConfig:
            written["type"] = ["object", "null"]
        return written
