"""Follows what a program prints, by its preset's rules."""

from flowkeeper.engine.protocol import MAX_ARTIFACT_BYTES
from flowkeeper.executors.images import IN_JSON
from flowkeeper.executors.transcript import parsed
from flowkeeper.executors.vendors.presets import Preset
from flowkeeper.executors.vendors.templates import rule
from flowkeeper.sandbox.output import Output

# The room above an artifact's limit lets an oversized answer be seen as one, and not be cut to fit.
KEPT_BYTES = 2 * MAX_ARTIFACT_BYTES
LONGEST_LINE = 16_000_000
LONGEST_ACTIVITY = 100


class Printed:
    def __init__(self, preset: Preset) -> None:
        self._preset = preset
        self._whole = Output(KEPT_BYTES)
        self._answer = Output(KEPT_BYTES)
        self._line = bytearray()
        self.failure = ""
        self.activity = ""

    @property
    def text(self) -> str:
        return self._whole.text

    @property
    def answer(self) -> str:
        return self._answer.text if self._preset.answer else self.text

    def add(self, chunk: bytes) -> None:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            self._line += end + b"\n"
            self.end_line()
        if len(self._line) < LONGEST_LINE:
            self._line += rest

    def end_line(self) -> None:
        # Programs print the images that they read. A transcript or a failure's log must not hold them.
        line, self._line = IN_JSON.sub(b'"[an image]"', self._line), bytearray()
        self._whole.add(line)
        if isinstance(event := parsed(line), dict):
            self._follow(event)

    def _follow(self, event: dict[str, object]) -> None:
        preset = self._preset
        if activity := _apply(preset.activity, event):
            self.activity = " ".join(activity[:LONGEST_ACTIVITY].split())
            # What was said on the way to a tool is not the report.
            self._answer = Output(KEPT_BYTES)
        if answer := _apply(preset.answer, event):
            if not preset.answer_in_pieces:
                self._answer = Output(KEPT_BYTES)
            self._answer.add(answer.encode(errors="replace"))
        self.failure = _apply(preset.failure, event) or self.failure


def _apply(expression: str | None, event: dict[str, object]) -> str:
    try:
        value = rule(expression)(event=event) if expression else None
    except (TypeError, ValueError):
        # The agent's commands can print events too, of any shape.
        return ""
    return str(value).encode(errors="replace").decode() if value else ""
