"""The runner protocol over HTTP, under /runner. Each request is a POST with a bearer token."""

from pydantic import Field

from flowkeeper.engine.data import Data
from flowkeeper.engine.protocol import JobResult, JobSpec, Progress

# A bundle at its limit in base64, with an artifact and a transcript.
MAX_REPORT_BYTES = 100_000_000


class ClaimRequest(Data):
    """To /claim, with the job's OIDC token."""

    job: str
    version: str


class ClaimReply(Data):
    # For every later request.
    token: str


class ExternalClaimReply(ClaimReply):
    """From the API, to a writer's own agent. The token is good for this one claim."""

    # The claim lapses after so long without a heartbeat.
    silence_seconds: int
    may_ask: bool


class NextJob(Data):
    """From /next, which answers 204 while there is nothing to do yet, and 410 when there will be no more."""

    key: str
    spec: JobSpec
    # Where to fetch the spec's origin from, and the run's commits on top of it.
    repository: str
    refs: list[str]
    bundle: bytes
    # Those that the workspace shows of the remote, with the default branch first.
    branches: list[str] = []


class HistoryRequest(Data):
    """To /history, which answers with a bundle of what the spec's origin adds to this commit."""

    commit: str | None = Field(None, pattern=r"^[0-9a-f]{40}$")


class HeartbeatRequest(Data):
    key: str
    progress: Progress
    # How many of the guidance's notes it has, with their attachments.
    notes_held: int = Field(0, ge=0)


class ReportRequest(Data):
    key: str
    commit: str
    result: JobResult


class ReportReply(Data):
    """From /report, to a writer's own agent: what the run made of its work, in Markdown."""

    text: str
    # Whether nothing of the work was refused or left out.
    is_whole: bool


class ExternalStage(Data):
    """A stage, or one of its subtasks, that is for a writer's own agent."""

    run_id: str
    # Names it in a claim.
    job: str
    repository: str
    number: int
    title: str
    flow: str
    stage: str
    subtask: str | None
    role: str
    # None while it is open.
    claimed_by: str | None
    activity: str
    # Whether the task has text or code from someone without write access.
    has_outside_text: bool


class ExternalStages(Data):
    stages: list[ExternalStage]
