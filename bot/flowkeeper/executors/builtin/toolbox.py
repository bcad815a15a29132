"""Offers a role its tools, and turns each call, however malformed, into an answer for the model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter, ValidationError
from pydantic_ai.messages import ToolCallPart
from pydantic_ai.tools import ToolDefinition
from pydantic_core import ErrorDetails

from flowkeeper.definitions.role import Tool
from flowkeeper.executors.builtin.editing import EditTool, WriteTool
from flowkeeper.executors.builtin.mistakes import CALL_TRIES, COMMAND_TRIES, CUT_CALL, Mistake
from flowkeeper.executors.builtin.scratch import ScratchFiles
from flowkeeper.executors.builtin.tools import (
    SUCCEEDED,
    Action,
    ReadTool,
    RunTool,
    SearchTool,
    ToolError,
    WithImages,
)
from flowkeeper.executors.builtin.write_checks import Seen
from flowkeeper.executors.images import Image
from flowkeeper.executors.step import AgentStep
from flowkeeper.sandbox.shell import Shell

if TYPE_CHECKING:
    from flowkeeper.executors.builtin.mcp_tools import McpTool

ACTIONS: dict[Tool, list[type[Action]]] = {
    "read": [ReadTool],
    "search": [SearchTool],
    "edit": [EditTool, WriteTool],
    "run": [RunTool],
}
ACTIVITY_LENGTH = 100
_ARGUMENTS = TypeAdapter(dict[str, Any])


@dataclass(frozen=True)
class Outcome:
    activity: str
    text: str
    # The call itself was not carried out.
    failed: bool = False
    mistake: Mistake | None = None
    images: Sequence[Image] = ()


class _CutOff(Exception):
    """The call's arguments end early."""


class Toolbox:
    def __init__(self, step: AgentStep, shell: Shell, mcp_tools: Sequence["McpTool"]) -> None:
        self._step = step
        self._shell = shell
        self._seen = Seen(step.spec.prompt)
        self._scratch = ScratchFiles(shell, step.spec.toolchain)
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
        return self._actions.get(call.tool_name) not in (ReadTool, SearchTool)

    def use(self, call: ToolCallPart, *, cut_off: bool = False) -> Outcome:
        """A call that was cut off is never made: some providers close its JSON, so that it looks whole."""
        activity = _one_line(call.tool_name)
        try:
            if cut_off:
                raise _CutOff
            subject, perform = self._parse(call)
            activity = _one_line(f"{call.tool_name} {subject}")
            self._step.report(activity)
            result, mistake = perform(), None
            text, images = (result, ()) if isinstance(result, str) else (result.text, result.images)
            self.note(call, text)
            if call.tool_name == RunTool.name() and not text.endswith(SUCCEEDED):
                mistake = Mistake(f"kept repeating a command that fails, `{activity}`", text, COMMAND_TRIES)
            if self._step.spec.writes == "all" and self.may_change_files(call):
                text += self._scratch.remark(subject)
            outcome = Outcome(activity, text, mistake=mistake, images=images)
        except _CutOff:
            outcome = Outcome(activity, CUT_CALL.reply, failed=True, mistake=CUT_CALL)
        except (ToolError, OSError) as error:
            mistake = Mistake(f"kept making a call that fails, `{activity}`", str(error), CALL_TRIES)
            outcome = Outcome(activity, mistake.reply, failed=True, mistake=mistake)
        self._step.record(
            "tool", name=call.tool_name, arguments=call.args, result=outcome.text, failed=outcome.failed
        )
        return outcome

    def note(self, call: ToolCallPart, result: str) -> None:
        """Keeps track of what the model has seen of the files."""
        self._seen.add(call.tool_name, call.args_as_dict().values(), result)

    def _parse(self, call: ToolCallPart) -> tuple[str, Callable[[], str | WithImages]]:
        """What the call acts on, and how to make it."""
        names = [*self._actions, *self._mcp_tools]
        if call.tool_name not in names:
            raise ToolError(
                f"There is no tool `{_one_line(call.tool_name)}`. You have: {', '.join(names) or 'none'}."
            )
        # The library would wrap broken JSON in an object, which hides the fault.
        written = (call.args if isinstance(call.args, str) else call.args_as_json_str()).strip() or "{}"
        try:
            if tool := self._mcp_tools.get(call.tool_name):
                return "", partial(tool.call, _ARGUMENTS.validate_json(written))
            action = self._actions[call.tool_name].model_validate_json(written)
            return action.subject, partial(action.perform, self._shell, self._seen)
        except ValidationError as error:
            # Some servers give the usual reason for ending, even at the limit.
            if "EOF while parsing" in error.errors()[0]["msg"]:
                raise _CutOff from None
            raise ToolError(self._correction(call.tool_name, error)) from None

    def _correction(self, name: str, error: ValidationError) -> str:
        faults = "; ".join(map(_worded, error.errors()[:5]))
        if name not in self._actions:
            return f"Nothing was done: {faults}."
        fields = self._actions[name].model_fields.items()
        taken = ", ".join(
            f"`{key}`" + ("" if field.is_required() else " (optional)") for key, field in fields
        )
        return f"Nothing was done: {faults}. The arguments of {name} are a JSON object with {taken}."


def _worded(fault: ErrorDetails) -> str:
    name = _one_line(".".join(map(str, fault["loc"])))
    if fault["type"] == "missing":
        return f"`{name}` is missing"
    if fault["type"] == "extra_forbidden":
        return f"there is no argument `{name}`"
    return f"`{name}`: {fault['msg']}" if name else fault["msg"]


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= ACTIVITY_LENGTH else f"{line[: ACTIVITY_LENGTH - 1]}…"
