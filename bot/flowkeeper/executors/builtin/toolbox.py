"""Offers a role its tools, and turns each call, however malformed, into an answer for the model."""

from dataclasses import dataclass

from pydantic import ValidationError
from pydantic_ai.messages import ToolCallPart
from pydantic_ai.tools import ToolDefinition

from flowkeeper.definitions.role import Tool
from flowkeeper.executors.builtin.editing import Edit, Write
from flowkeeper.executors.builtin.tools import Action, Read, Run, Search, ToolError
from flowkeeper.executors.step import Step
from flowkeeper.sandbox.shell import Shell

ACTIONS: dict[Tool, list[type[Action]]] = {
    "read": [Read],
    "search": [Search],
    "edit": [Edit, Write],
    "run": [Run],
}
ACTIVITY_LENGTH = 100


@dataclass(frozen=True)
class Outcome:
    activity: str
    text: str
    failed: bool = False


class Toolbox:
    def __init__(self, step: Step, shell: Shell) -> None:
        self._step = step
        self._shell = shell
        self._actions = {action.name(): action for tool in step.spec.tools for action in ACTIONS[tool]}

    @property
    def definitions(self) -> list[ToolDefinition]:
        definitions = []
        for name, action in self._actions.items():
            schema = action.model_json_schema()
            description = schema.pop("description")
            definitions.append(
                ToolDefinition(
                    name=name, description=description, parameters_json_schema=schema, strict=False
                )
            )
        return definitions

    def use(self, call: ToolCallPart) -> Outcome:
        activity = _one_line(call.tool_name)
        try:
            action = self._parse(call)
            activity = _one_line(f"{action.name()} {action.subject}")
            self._step.report(activity)
            outcome = Outcome(activity, action.perform(self._shell))
        except (ToolError, OSError) as error:
            outcome = Outcome(activity, str(error), failed=True)
        self._step.record(
            "tool", name=call.tool_name, arguments=call.args, result=outcome.text, failed=outcome.failed
        )
        return outcome

    def _parse(self, call: ToolCallPart) -> Action:
        if call.tool_name not in self._actions:
            raise ToolError(f"There is no such tool. You have: {', '.join(self._actions) or 'none'}.")
        try:
            return self._actions[call.tool_name].model_validate_json(call.args_as_json_str())
        except ValidationError as error:
            faults = (": ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in error.errors()[:5])
            raise ToolError(f"Nothing was done. Correct the arguments: {'; '.join(faults)}.") from None


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= ACTIVITY_LENGTH else f"{line[: ACTIVITY_LENGTH - 1]}…"
