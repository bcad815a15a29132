"""The tools for doing external stages. Their docstrings are what a model reads."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel, Field

from flowkeeper.engine.answers import parts
from flowkeeper.mcp_server.claim import ClaimedStage, ClaimIsOver, explained
from flowkeeper.mcp_server.connection import ApiClient
from flowkeeper.mcp_server.folder import file_name
from flowkeeper.runner.leftovers import WORKBENCH
from flowkeeper.runner.messages import ExternalClaimReply, ExternalStage, ExternalStages

POLL_SECONDS = 1
ClaimId = Annotated[str, Field(description="From claim_stage.")]
Question = Annotated[str, Field(pattern=r"\S", max_length=2000)]


class StageInstructions(BaseModel):
    claim: str
    folder: str = Field(description="A git checkout for this stage alone. Work only here.")
    is_resumed: bool = Field(description="Whether the folder holds work from an earlier claim.")
    may_change: str = Field(description="none, tests or all.")
    instructions: str
    prompt: str
    earlier_artifacts: list[str] = Field(description="Files in the folder.")


class Notes(BaseModel):
    new_notes: list[str]


class Stages:
    def __init__(self, connection: ApiClient, root: Path) -> None:
        self._connection, self._root = connection, root
        self._claims: dict[str, ClaimedStage] = {}

    def list_open_stages(
        self, run_id: str = "", wait_seconds: Annotated[int, Field(ge=0, le=50)] = 0
    ) -> ExternalStages:
        """List the stages for an agent like you, in one run or all. One is open if claimed_by is null.

        With wait_seconds, waits that long for an open one, as after asking a question.
        """
        deadline = time.monotonic() + wait_seconds
        while True:
            path = ("runs", run_id, "external") if run_id else ("external",)
            with explained():
                found = ExternalStages.model_validate(self._connection.ask("GET", *path))
            if any(not each.claimed_by for each in found.stages) or time.monotonic() >= deadline:
                return found
            time.sleep(POLL_SECONDS)

    def claim_stage(
        self,
        run_id: Annotated[str, Field(min_length=1)],
        stage: Annotated[str, Field(description="A stage, subtask or job. Empty: the first open one.")] = "",
    ) -> StageInstructions:
        """Take an open stage. Do what the result's instructions and prompt say, then call submit_stage.

        Work only in the result's folder. Don't push or open a pull request.
        """
        chosen = self._choose(run_id, stage.strip().lower())
        name = f"{chosen.run_id}/{chosen.job}"
        with explained():
            if name not in self._claims or not self._claims[name].is_alive():
                self._forget(name)
                admitted = self._connection.ask(
                    "POST", "runs", chosen.run_id, "external", chosen.job, "claim"
                )
                claimed = ExternalClaimReply.model_validate(admitted)
                self._claims[name] = ClaimedStage(self._connection.http, chosen, claimed, self._root)
        claim = self._claims[name]
        return StageInstructions(
            claim=name,
            folder=str(claim.folder.path),
            is_resumed=claim.is_resumed,
            may_change=claim.spec.writes,
            instructions=claim.spec.instructions,
            prompt=claim.spec.prompt,
            earlier_artifacts=[f"{WORKBENCH}/artifacts/{file_name(each)}" for each in claim.spec.artifacts],
        )

    def report_progress(self, claim: ClaimId, activity: str) -> Notes:
        """Say in one short line what you are doing; it is shown on GitHub. Call it at each step.

        Returns the maintainers' new notes, which you must follow.
        """
        with self._holding(claim) as held:
            return Notes(new_notes=held.new_notes(activity))

    def ask_question(
        self,
        claim: ClaimId,
        questions: Annotated[list[Question], Field(min_length=1, max_length=parts.MAX_QUESTIONS)],
        work_so_far: Annotated[
            str, Field(description="What you have found and done, to be given back to you.")
        ] = "",
    ) -> str:
        """Ask the maintainers for a decision that you can't go on without. Say what you would assume.

        This hands in the folder's changes and ends the claim. When a person has answered, claim it again.
        """
        with self._holding(claim) as held:
            if not held.may_ask:
                raise ToolError("This stage may ask no more questions. Decide, and say what you assumed.")
            # They go first, where no open code fence can swallow them.
            asked = [f"QUESTION: {' '.join(each.split())}" for each in questions]
            if len(parts.questions("\n".join(asked))) != len(asked):
                raise ToolError("Nothing was sent: one of these asks nothing.")
            reply = held.report("\n\n".join([*asked, work_so_far]))
        self._forget(claim)
        return reply.text

    def submit_stage(
        self,
        claim: ClaimId,
        artifact: Annotated[
            str, Field(pattern=r"\S", description="The final answer that the prompt asks for, in Markdown.")
        ],
    ) -> str:
        """Hand in the artifact and every change in the folder, committed or not, and end the claim.

        Returns what the run made of it. The run tests the work itself, and only a person can approve it.
        """
        with self._holding(claim) as held:
            reply = held.report(artifact)
        self._forget(claim)
        return reply.text

    def release_stage(self, claim: ClaimId) -> str:
        """Give a stage back undone, so that it is open again. Nothing is sent, and the folder is kept."""
        with self._holding(claim) as held:
            held.release()
        self._forget(claim)
        return f"The stage is open again. Your files stay in {held.folder.path}."

    def close(self) -> None:
        for name in list(self._claims):
            self._forget(name)

    def _choose(self, run_id: str, wanted: str) -> ExternalStage:
        offered = self.list_open_stages(run_id).stages
        named = [
            each
            for each in offered
            if wanted in ("", each.job.lower(), each.stage.lower(), (each.subtask or "").lower())
        ]
        if not offered:
            raise ToolError(
                "This run has no stage for you now. get_run says what it is doing or waiting for."
            )
        if not named:
            raise ToolError(
                f"This run offers no such stage. It offers: {', '.join(each.job for each in offered)}."
            )
        # An open one first, and then one that is ours already.
        return min(
            named, key=lambda each: (bool(each.claimed_by), f"{each.run_id}/{each.job}" not in self._claims)
        )

    @contextmanager
    def _holding(self, name: str) -> Iterator[ClaimedStage]:
        if (held := self._claims.get(name)) is None:
            raise ToolError(
                f"You hold no such claim. Use claim_stage. You hold: {', '.join(self._claims) or 'none'}."
            )
        try:
            with explained():
                yield held
        except ClaimIsOver:
            self._forget(name)
            raise

    def _forget(self, name: str) -> None:
        if held := self._claims.pop(name, None):
            held.close()
