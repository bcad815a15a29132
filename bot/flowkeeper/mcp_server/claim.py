"""One claimed stage, from its checkout to its report."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel, ValidationError

from flowkeeper.engine.protocol import MAX_ARTIFACT_BYTES, AgentSpec, JobResult, Progress
from flowkeeper.git.repository import GitError, Repository
from flowkeeper.mcp_server.folder import Folder, clear_delivered, file_name
from flowkeeper.runner.client import GONE, Abandoned, HeartbeatThread, RunnerClient
from flowkeeper.runner.failure import JobFailed
from flowkeeper.runner.messages import (
    ExternalClaimReply,
    ExternalStage,
    HistoryRequest,
    NextJob,
    ReportReply,
    ReportRequest,
)

# An editor waits for a tool for about a minute.
RETRY_PAUSES = (1, 2, 4, 8)
BEATS_IN_A_SILENCE = 10
# The last commit whose history was fetched.
_FETCHED = "refs/fetched"


class ClaimIsOver(ToolError):
    def __init__(self) -> None:
        super().__init__(
            "This claim is over: the stage was cancelled, restarted or submitted, the claim lapsed, or the"
            " token or write access was revoked. Stop working on it. If list_open_stages still shows it,"
            " claim it again: the folder is kept."
        )


@contextmanager
def explained() -> Iterator[None]:
    """The SDK shows a model only a ToolError's words."""
    try:
        yield
    except ValidationError:
        raise ToolError("The server's answer is not understood. Install its version of Flowkeeper.") from None
    except (Abandoned, JobFailed, GitError, OSError) as error:
        raise ToolError(str(error)) from None


class ClaimedStage:
    """It is kept alive from when it is made until it is closed."""

    def __init__(
        self, http: httpx.Client, stage: ExternalStage, claimed: ExternalClaimReply, root: Path
    ) -> None:
        self.stage, self.may_ask = stage, claimed.may_ask
        self._client, self._notes_told = RunnerClient(http, claimed.token, RETRY_PAUSES), 0
        self._heartbeat = HeartbeatThread(
            self._client, stage.job, claimed.silence_seconds / BEATS_IN_A_SILENCE
        )
        with ExitStack() as undo:
            undo.callback(self.close)
            next_job = self._next_job()
            self._heartbeat.__enter__()
            assert isinstance(next_job.spec, AgentSpec)
            self.spec = next_job.spec
            home = root / file_name(stage.repository)
            clear_delivered(home)
            history = self._fetched(Repository(home / "history.git"), next_job)
            self.folder = Folder(home / file_name(f"{stage.run_id}-{stage.job}"), history, self.spec)
            self.is_resumed = self.folder.prepare()
            undo.pop_all()

    def is_alive(self) -> bool:
        return not self._heartbeat.beat(retries=True).cancel

    def new_notes(self, activity: str = "") -> list[str]:
        self._heartbeat(Progress(activity=activity))
        guidance = self._heartbeat.beat(retries=True)
        if guidance.cancel:
            raise ClaimIsOver
        told, self._notes_told = self._notes_told, len(guidance.notes)
        if guidance.notes[told:]:
            self.folder.lay(guidance.attachments)
        return guidance.notes[told:]

    def report(self, artifact: str) -> ReportReply:
        if len(artifact.encode(errors="replace")) > MAX_ARTIFACT_BYTES:
            raise ToolError(f"Nothing was sent: the text is over {MAX_ARTIFACT_BYTES:,} bytes. Shorten it.")
        if notes := self.new_notes():
            raise ToolError(
                "Nothing was sent: the maintainers have left notes. Act on them, then call this again.\n\n"
                + "\n\n".join(notes)
            )
        result = self.folder.collect().added_to(JobResult(artifact=artifact, notes_read=self._notes_told))
        answer = self._post(
            "report", ReportRequest(key=self.stage.job, commit=self.spec.commit, result=result)
        )
        reply = ReportReply.model_validate_json(answer)
        if reply.is_whole:
            self.folder.mark_delivered()
        return reply

    def release(self) -> None:
        self._post("release")

    def close(self) -> None:
        """Gives the stage back, if it is still ours. Failing that, the claim lapses."""
        self._heartbeat.__exit__()
        with suppress(Abandoned):
            self._client.post("release", retries=False)

    def _post(self, path: str, message: BaseModel | None = None) -> bytes:
        answer = self._client.post(path, message)
        if answer.status_code == GONE:
            raise ClaimIsOver
        return answer.content

    def _next_job(self) -> NextJob:
        if not (answer := self._post("next")):
            raise ToolError("The server could not prepare this stage. get_run says why.")
        return NextJob.model_validate_json(answer)

    def _fetched(self, history: Repository, next_job: NextJob) -> Repository:
        origin = next_job.spec.origin
        if not history.has(origin):
            known = history.snapshot(_FETCHED).commit if history.has(_FETCHED) else None
            history.restore(self._post("history", HistoryRequest(commit=known)))
            history.git("update-ref", _FETCHED, history.snapshot(origin).commit)
        history.restore(next_job.bundle)
        return history
