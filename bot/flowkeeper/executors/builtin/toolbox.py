"""Offers a role its tools, and turns each call, however malformed, into an answer for the model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter, ValidationError
from pydantic_ai.messages import ToolCallPart
from pydantic_ai.tools import ToolDefinition

from flowkeeper.definitions.role import Tool
from flowkeeper.executors.builtin.editing import Edit, Write
from flowkeeper.executors.builtin.tools import Action, Read, Run, Search, ToolError
from flowkeeper.executors.step import Step
from flowkeeper.sandbox.shell import Shell

if TYPE_CHECKING:
    from flowkeeper.executors.builtin.mcp_tools import McpTool

ACTIONS: dict[Tool, list[type[Action]]] = {
    "read": [Read],
    "search": [Search],
    "edit": [Edit, Write],
    "run": [Run],
}
ACTIVITY_LENGTH = 100
_ARGUMENTS = TypeAdapter(dict[str, Any])


@dataclass(frozen=True)
class Outcome:
    activity: str
    text: str
    failed: bool = False


class Toolbox:
    def __init__(self, step: Step, shell: Shell, mcp_tools: Sequence["McpTool"]) -> None:
        self._step = step
        self._shell = shell
        self._actions = {action.name(): action for tool in step.spec.tools for action in ACTIONS[tool]}
        self._mcp_tools = {tool.definition.name: tool for tool in mcp_tools}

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
        return definitions + [tool.definition for tool in self._mcp_tools.values()]

    def may_change_files(self, call: ToolCallPart) -> bool:
        return self._actions.get(call.tool_name) not in (Read, Search)

    def use(self, call: ToolCallPart) -> Outcome:
        activity = _one_line(call.tool_name)
        try:
            subject, perform = self._parse(call)
            activity = _one_line(f"{call.tool_name} {subject}")
            self._step.report(activity)
            outcome = Outcome(activity, perform())
        except (ToolError, OSError) as error:
            outcome = Outcome(activity, str(error), failed=True)
        self._step.record(
            "tool", name=call.tool_name, arguments=call.args, result=outcome.text, failed=outcome.failed
        )
        return outcome

    def _parse(self, call: ToolCallPart) -> tuple[str, Callable[[], str]]:
        """What the call acts on, and how to make it."""
        names = [*self._actions, *self._mcp_tools]
        if call.tool_name not in names:
            raise ToolError(f"There is no such tool. You have: {', '.join(names) or 'none'}.")
        try:
            if tool := self._mcp_tools.get(call.tool_name):
                # Broken JSON would come back wrapped in an object, which a server might accept.
                written = call.args if isinstance(call.args, str) else call.args_as_json_str()
                return "", partial(tool.call, _ARGUMENTS.validate_json(written or "{}"))
            action = self._actions[call.tool_name].model_validate_json(call.args_as_json_str())
            return action.subject, partial(action.perform, self._shell)
        except ValidationError as error:
            faults = (": ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in error.errors()[:5])
            raise ToolError(f"Nothing was done. Correct the arguments: {'; '.join(faults)}.") from None


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= ACTIVITY_LENGTH else f"{line[: ACTIVITY_LENGTH - 1]}…"
