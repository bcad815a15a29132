"""What GitHub itself reads from a workflow file: its triggers, inputs, names and permissions."""

import json
import re
from collections.abc import Mapping
from typing import Any, Literal, Self

import yaml
from pydantic import BaseModel, Field, ValidationError, field_validator

from flowkeeper.playground.github.refusal import Refusal

FOLDER = ".github/workflows"
SCOPES = ("actions", "checks", "contents", "id-token", "issues", "pull-requests", "statuses")
EXPRESSION = re.compile(r"\$\{\{\s*(.*?)\s*\}\}")

Permissions = Literal["read-all", "write-all"] | dict[str, Literal["none", "read", "write"]]


class Input(BaseModel):
    required: bool = False
    default: str | None = None


class Trigger(BaseModel):
    inputs: dict[str, Input] = {}


class JobDefinition(BaseModel):
    name: str | None = None
    permissions: Permissions | None = None


class Workflow(BaseModel):
    path: str
    name: str | None = None
    run_name: str | None = Field(None, alias="run-name")
    on: dict[str, Trigger] = {}
    permissions: Permissions = {"contents": "read"}
    jobs: dict[str, JobDefinition] = Field(min_length=1)

    @classmethod
    def parse(cls, path: str, text: str) -> Self:
        try:
            # Any other loader reads the key `on` as True.
            return cls.model_validate({**yaml.load(text, yaml.BaseLoader), "path": path})
        except (yaml.YAMLError, ValidationError, TypeError) as error:
            raise Refusal(422, f"Invalid workflow file {path}: {error}") from error

    @field_validator("on", mode="before")
    @classmethod
    def _as_mapping(cls, on: Any) -> Any:
        if isinstance(on, dict):
            return {event: settings if isinstance(settings, dict) else {} for event, settings in on.items()}
        return {event: {} for event in ([on] if isinstance(on, str) else on)}

    @property
    def title(self) -> str:
        return self.name or self.path

    def trigger(self, event: str) -> Trigger:
        if event not in self.on:
            raise Refusal(422, f"Workflow does not have '{event}' trigger")
        return self.on[event]

    def filled_inputs(self, given: Mapping[str, str]) -> dict[str, str]:
        declared = self.trigger("workflow_dispatch").inputs
        if unexpected := sorted(given.keys() - declared.keys()):
            raise Refusal(422, f"Unexpected inputs provided: {json.dumps(unexpected)}")
        values = {name: each.default for name, each in declared.items() if each.default} | dict(given)
        for name, each in declared.items():
            if each.required and not values.get(name):
                raise Refusal(422, f"Required input '{name}' not provided")
        return values

    def permissions_of(self, job: str) -> dict[str, str]:
        """By the names that Apps use. A job's own permissions replace the workflow's whole."""
        own = self.jobs[job].permissions
        asked = self.permissions if own is None else own
        levels = dict.fromkeys(SCOPES, asked.removesuffix("-all")) if isinstance(asked, str) else asked
        return {name.replace("-", "_"): level for name, level in levels.items() if level != "none"}

    def display_title(self, contexts: Mapping[str, Any]) -> str:
        return EXPRESSION.sub(lambda match: _look_up(match[1], contexts), self.run_name or self.title)


def _look_up(expression: str, contexts: Mapping[str, Any]) -> str:
    if not re.fullmatch(r"[\w.-]+", expression):
        raise Refusal(422, f"The playground's run-name takes only names like inputs.id, not {expression}")
    value: Any = contexts
    for name in expression.split("."):
        value = value.get(name, "") if isinstance(value, Mapping) else ""
    return str(value)
