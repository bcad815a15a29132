"""Saves the agent's work after each turn, and takes it up again after an interruption."""

from concurrent.futures import Future, ThreadPoolExecutor

import structlog
from pydantic import BaseModel, ValidationError
from pydantic_core import PydanticSerializationError

from flowkeeper.engine.protocol import Checkpoint
from flowkeeper.executors.builtin.history import History
from flowkeeper.executors.step import AgentStep, WorkspaceFiles

log = structlog.get_logger()


class Saved(BaseModel):
    memory: History
    warned: bool
    seconds_spent: float
    # Set once the agent has finished, when only collecting its changes and reporting are left.
    answer: str = ""


class Checkpoints:
    """One is made while the model thinks, so it delays nothing. With no `files`, none is."""

    def __init__(self, step: AgentStep, files: WorkspaceFiles | None, thread: ThreadPoolExecutor) -> None:
        self._step, self._files, self._thread = step, files, thread
        self._saving: Future[None] | None = None
        # The workspace's changes, or None when they couldn't be bundled; and those last sent.
        self._bundle: bytes | None = b""
        self._sent: bytes | None = None

    def restore(self) -> Saved | None:
        """None means starting from the beginning, in an untouched workspace."""
        checkpoint = self._step.spec.checkpoint
        if not (checkpoint and self._files):
            return None
        try:
            saved = Saved.model_validate_json(checkpoint.conversation)
        except ValidationError:
            saved = None
        if saved is None or (checkpoint.bundle and not self._files.restore(checkpoint.bundle)):
            self._step.record("warning", text="The checkpoint was damaged, so the stage starts again.")
            return None
        self._bundle = self._sent = checkpoint.bundle
        return saved

    def save(self, saved: Saved, *, files_touched: bool) -> None:
        if self._files is None:
            return
        try:
            conversation = saved.model_dump_json().encode()
        except PydanticSerializationError:
            # Such as for half a character in a model's words. The files must still be kept track of.
            conversation = b""
        checkpoint = Checkpoint(conversation=conversation, notes_read=self._step.notes_taken)
        self._saving = self._thread.submit(self._send, checkpoint, self._files if files_touched else None)

    def wait(self) -> None:
        """Call it before any tool runs, so that the files are saved as the conversation knew them."""
        if self._saving:
            self._saving.result()

    def _send(self, checkpoint: Checkpoint, touched: WorkspaceFiles | None) -> None:
        """Whatever can't be saved leaves the last checkpoint standing."""
        if touched:
            self._bundle = touched.changes()
        whole = checkpoint.model_copy(update={"bundle": self._bundle})
        if self._bundle is None or not whole.conversation or whole.is_oversized:
            return
        is_sent, self._sent = self._bundle == self._sent, None
        try:
            self._step.save(checkpoint if is_sent else whole)
            self._sent = self._bundle
        except Exception:
            log.exception("a checkpoint was not stored")
