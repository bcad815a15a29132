"""The runner protocol over HTTP, under /runner. Each request is a POST with a bearer token."""

from flowkeeper.engine.protocol import Data, JobResult, JobSpec, Progress

# A bundle at its limit in base64, with an artifact and a transcript.
MAX_REPORT_BYTES = 100_000_000


class Introduction(Data):
    """To /claim, with the job's OIDC token."""

    job: str
    version: str


class Admission(Data):
    # For every later request.
    token: str


class Assignment(Data):
    """From /next, which answers 204 while there is nothing to do yet, and 410 when there will be no more."""

    key: str
    spec: JobSpec
    # Where to fetch the spec's origin from, and the run's commits on top of it.
    repository: str
    refs: list[str]
    bundle: bytes


class Beat(Data):
    key: str
    progress: Progress


class Report(Data):
    key: str
    commit: str
    result: JobResult
