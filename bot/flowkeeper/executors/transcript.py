"""What was said and done in an agent's step, in one form for every executor."""

import json
from typing import Literal

from pydantic import BaseModel

Kind = Literal[
    "instructions", "prompt", "message", "thought", "reply", "tool", "output", "warning", "fallback", "exit",
    "compaction", "resumed",
]  # fmt: skip


class Remark(BaseModel):
    kind: Kind
    # For a tool, its result.
    text: str = ""
    tool: str = ""
    arguments: dict[str, str] = {}
    failed: bool = False


class Conversation:
    """Takes any JSON value where text is due."""

    def __init__(self) -> None:
        self.remarks: list[Remark] = []
        self._unanswered: dict[str, Remark] = {}

    def add(self, kind: Kind, value: object) -> None:
        if (text := as_text(value)).strip():
            self.remarks.append(Remark(kind=kind, text=text))

    def mark(self, kind: Kind) -> None:
        self.remarks.append(Remark(kind=kind))

    def use(
        self, tool: object, given: object, result: object = None, *, failed: bool = False, call: object = None
    ) -> None:
        """With `call`, its result comes later."""
        named = parsed(given) if isinstance(given, str) else given
        if not isinstance(named, dict):
            named = {"input": given} if given else {}
        arguments = {as_text(name): as_text(value) for name, value in named.items()}
        remark = Remark(
            kind="tool", tool=as_text(tool), arguments=arguments, text=as_text(result), failed=failed
        )
        self.remarks.append(remark)
        self._unanswered[as_text(call)] = remark

    def answer(self, call: object, result: object, *, failed: bool) -> None:
        if remark := self._unanswered.pop(as_text(call), None):
            remark.text, remark.failed = as_text(result), failed
        else:
            self.add("output", result)


def parsed(text: str | bytes | bytearray) -> object:
    """None for what isn't JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def as_text(value: object) -> str:
    if value is None:
        return ""
    try:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    except RecursionError:
        return "…"
    # JSON can hold half a character.
    return text.encode(errors="replace").decode()
