"""The list of subtasks in a plan, and the rules that let them run side by side."""

from graphlib import CycleError, TopologicalSorter
from itertools import combinations, product
from typing import Annotated, Literal

from pydantic import Field, model_validator

from flowkeeper.definitions.errors import FieldError
from flowkeeper.definitions.flow import StageId
from flowkeeper.definitions.format import Format, OneOrMore
from flowkeeper.definitions.names import quoted, suggestion
from flowkeeper.definitions.scopes import Scope, overlap
from flowkeeper.message import Message

MAX_SUBTASKS = 30
Kind = Literal["feature", "refactor", "investigation", "migration", "simple"]
PHASES: dict[Kind, tuple[str, ...]] = {
    "feature": ("foundation", "core", "integration", "polish"),
    "refactor": ("pin", "restructure", "clean-up"),
    "investigation": ("reproduce", "diagnose", "remedy"),
    "migration": ("add", "move", "remove"),
    "simple": ("change",),
}


class Subtask(Format):
    id: StageId
    title: str = Field(max_length=200)
    goal: str = ""
    phase: str | None = None
    # Empty: it only reads.
    files: Annotated[Scope, Field(max_length=40)]
    needs: Annotated[list[str], OneOrMore] = []


class Subtasks(Format):
    kind: Kind = "simple"
    subtasks: list[Subtask] = Field(min_length=1, max_length=MAX_SUBTASKS)

    @model_validator(mode="after")
    def _can_run(self) -> "Subtasks":
        self._check_names()
        try:
            order = list(
                TopologicalSorter({each.id: self.waits_for(each) for each in self.subtasks}).static_order()
            )
        except CycleError as cycle:
            circle = " → ".join(cycle.args[1])
            raise FieldError(
                Message("These wait for each other, by `needs` or by phase: {circle}.", circle), "subtasks"
            ) from None
        self._check_scopes(order)
        return self

    def waits_for(self, subtask: Subtask) -> set[str]:
        """Those that it needs, and every subtask of an earlier phase."""
        earlier = {each.id for each in self.subtasks if self._rank(each) < self._rank(subtask)}
        return earlier | set(subtask.needs)

    def _rank(self, subtask: Subtask) -> int:
        return PHASES[self.kind].index(subtask.phase) if subtask.phase else 0

    def _check_names(self) -> None:
        ids, phases = [each.id for each in self.subtasks], PHASES[self.kind]
        for index, each in enumerate(self.subtasks):
            if each.id in ids[:index]:
                raise FieldError(Message("Two subtasks are called `{id}`.", each.id), "subtasks", index, "id")
            if each.phase not in phases and (each.phase or len(phases) > 1):
                message = Message(
                    "`{id}` needs a `phase` of the kind `{kind}`: {phases}.",
                    each.id,
                    self.kind,
                    ", ".join(phases),
                )
                raise FieldError(message, "subtasks", index, "phase")
            for need in each.needs:
                if need not in ids:
                    message = Message(
                        "There is no subtask {name}. {hint}", quoted(need), suggestion(need, ids)
                    )
                    raise FieldError(message, "subtasks", index, "needs")

    def _check_scopes(self, order: list[str]) -> None:
        by_id = {each.id: each for each in self.subtasks}
        before: dict[str, set[str]] = {}
        for name in order:
            direct = self.waits_for(by_id[name])
            before[name] = direct.union(*(before[each] for each in direct))
        for first, second in combinations(order, 2):
            pairs = product(by_id[first].files, by_id[second].files) if first not in before[second] else ()
            if shared := next((pair for pair in pairs if overlap(*pair)), None):
                raise FieldError(
                    Message(
                        "`{first}` and `{second}` could run side by side, but their files overlap: {path}"
                        " and {other}. Narrow them, or make one need the other.",
                        first,
                        second,
                        quoted(shared[0]),
                        quoted(shared[1]),
                    ),
                    "subtasks",
                    self.subtasks.index(by_id[second]),
                    "files",
                )
