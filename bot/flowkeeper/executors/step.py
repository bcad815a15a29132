"""An agent step under way: its limits, its line to the engine, and what it has to show if it stops."""

import json
import threading
import time
from typing import Protocol

from pydantic import JsonValue

from flowkeeper.engine.attachments import FOLDER
from flowkeeper.engine.protocol import (
    MAX_ARTIFACT_BYTES,
    AgentSpec,
    AttachedFile,
    Checkpoint,
    Guidance,
    Heartbeat,
    JobError,
    JobResult,
    Omission,
    Progress,
    Usage,
)
from flowkeeper.message import Message
from flowkeeper.sandbox.errors import Cancelled, OutOfTime
from flowkeeper.sandbox.shell import Shell

CHECK_IN_SECONDS = 0.25
CANCELLED = JobError(cause="cancelled", message=Message("The stage was cancelled."))
ARTIFACT_TOO_LARGE = JobError(
    cause="agent",
    message=Message(
        "The agent's artifact is over the limit of {limit:,} bytes. Ask for a shorter one.",
        MAX_ARTIFACT_BYTES,
    ),
)


class Stopped(Exception):
    def __init__(self, problem: JobError) -> None:
        super().__init__(problem.message)
        self.problem = problem


class WorkspaceFiles(Protocol):
    """The workspace, for checkpoints."""

    def changes(self) -> bytes | None:
        """As a bundle, which is empty when there are none. None: they couldn't be bundled."""

    def restore(self, bundle: bytes) -> bool:
        """False when the bundle is no good, and the workspace is as it was."""


def worded(note: str) -> str:
    return f"A maintainer has left you a note:\n\n{note}"


class AgentStep:
    def __init__(self, spec: AgentSpec, heartbeat: Heartbeat) -> None:
        self.spec = spec
        self.model = ""
        self.usage = Usage()
        self.left_out: dict[str, Omission] = {}
        # Those that are in the workspace, and by an image's name, the model that didn't take it.
        self.attachments: dict[str, AttachedFile] = {}
        self.refused_images: dict[str, str] = {}
        self._shell: Shell | None = None
        self._heartbeat = heartbeat
        # A gateway reports from its own threads, and an older total must not replace a newer.
        self._reporting = threading.Lock()
        self._deadline = time.monotonic() + spec.seconds
        self.notes_taken = 0
        self._transcript: list[dict[str, JsonValue]] = []

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def out_of_time(self) -> JobError:
        return JobError(
            cause="time",
            message=Message("The stage reached its limit of {number:,} seconds.", self.spec.seconds),
        )

    @property
    def share_spent(self) -> float:
        """How near the nearest limit is, from 0 to 1. Only for a step that has passed `check_budget`."""
        spec, usage = self.spec, self._counted
        return max(
            usage.cost / spec.max_cost,
            usage.tokens / spec.max_tokens,
            usage.calls / spec.max_calls,
            1 - self.seconds_left / spec.seconds,
        )

    def count_time(self, seconds: float) -> None:
        """That was spent before an interruption."""
        self._deadline -= seconds

    def save(self, checkpoint: Checkpoint) -> None:
        self._heartbeat(Progress(checkpoint=checkpoint))

    def report(self, activity: str = "") -> None:
        """Sends the usage so far. Like `check_in`, it raises when the step must stop."""
        with self._reporting:
            self._beat(Progress(activity=activity, usage=self.usage))

    def check_in(self) -> None:
        """Raises Cancelled or OutOfTime when the step must stop."""
        self._beat(Progress())

    def take_notes(self) -> list[str]:
        """The notes that the agent has yet to see, worded for it."""
        guidance = self._beat(Progress())
        self._lay(guidance.attachments)
        fresh = guidance.notes[self.notes_taken :]
        self.notes_taken += len(fresh)
        return list(map(worded, fresh))

    def lay_attachments(self, shell: Shell) -> None:
        """Now, and from now on whenever a note brings more."""
        self._shell = shell
        self._lay(self.spec.attachments)

    def _lay(self, files: list[AttachedFile]) -> None:
        for file in files:
            if self._shell and file.name not in self.attachments:
                if not self.attachments:
                    # The repository may have put a link or a file in the way.
                    self._shell.run(f"rm -rf {FOLDER}")
                self.attachments[file.name] = file
                try:
                    self._shell.write(f"{FOLDER}/{file.name}", file.content)
                except OSError as error:
                    self.record("warning", text=f"The attachment `{file.name}` could not be saved: {error}")

    def all_notes(self) -> list[str]:
        """For an agent that starts afresh."""
        self.notes_taken = 0
        return self.take_notes()

    def check_budget(self) -> None:
        """Raises when there is nothing left for another model call."""
        spec, usage = self.spec, self._counted
        if usage.cost >= spec.max_cost:
            message = Message(
                "The stage spent ${spent:.2f}, and its cost limit was ${limit:.2f}.",
                usage.cost,
                spec.max_cost,
            )
            raise Stopped(JobError(cause="cost", message=message))
        if usage.tokens >= spec.max_tokens:
            message = Message("The stage reached its limit of {number:,} tokens.", spec.max_tokens)
            raise Stopped(JobError(cause="tokens", message=message))
        if usage.calls >= spec.max_calls:
            message = Message("The stage reached its limit of {number:,} model calls.", spec.max_calls)
            raise Stopped(JobError(cause="calls", message=message))
        with self._reporting:
            guidance = self._heartbeat(Progress(usage=self.usage, before_call=True))
        if problem := CANCELLED if guidance.cancel else guidance.refusal:
            raise Stopped(problem)

    def record(self, kind: str, **details: JsonValue) -> None:
        self._transcript.append({"kind": kind, **details})

    def result(self, *, artifact: str = "", problem: JobError | None = None) -> JobResult:
        return JobResult(
            artifact=artifact,
            problem=problem,
            model=self.model,
            usage=self.usage,
            left_out=self.left_out,
            notes_read=self.notes_taken,
            refused_images={name: by for name, by in self.refused_images.items() if name in self.attachments},
            transcript=json.dumps(self._transcript, indent=1),
        )

    @property
    def _counted(self) -> Usage:
        """What earlier claims cost has been taken off `max_cost` already."""
        return self.usage + self.spec.spent.model_copy(update={"cost": 0})

    def _beat(self, progress: Progress) -> Guidance:
        guidance = self._heartbeat(progress)
        if guidance.cancel:
            raise Cancelled
        if self.seconds_left <= 0:
            raise OutOfTime
        return guidance
