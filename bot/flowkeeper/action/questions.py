"""Finds the question in a workflow's event, for a flow that answers one."""

from dataclasses import replace

from flowkeeper.github.models import Authored
from flowkeeper.intake.commands import Start, parse
from flowkeeper.intake.questions import expects_answer, mentioned_question
from flowkeeper.runs.trigger import Trigger


class NotAsked(Exception):
    """A workflow runs for every comment, so this is no failure. The message says why nothing was done."""


def question_in(said: Authored | None, command: Start, trigger: Trigger) -> Start:
    """The step's own `task` comes first. Raises NotAsked."""
    if not command.task and not (said and _asks(said.body, command.flow, trigger)):
        raise NotAsked("The event holds no question, and the step has no `task`, so nothing was done.")
    if said and not trigger.remote.repo.can_write(said.user):
        raise NotAsked("Only people with write access are answered, so nothing was done.")
    return command if command.task or not said else replace(command, task=said.body or "")


def _asks(body: str | None, flow: str, trigger: Trigger) -> bool:
    if command := parse(body):
        return isinstance(command, Start) and command.flow == flow and bool(command.task)
    return bool(mentioned_question(body, None)) or (expects_answer(body) and trigger.follows_own_comment)
