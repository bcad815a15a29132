"""Does the jobs of one stage for a Flowkeeper server, by the runner protocol."""

import os
import threading
import time
from collections.abc import Mapping
from importlib.metadata import version

import httpx
from pydantic import BaseModel

from flowkeeper.engine.protocol import Guidance, JobResult, Problem, Progress
from flowkeeper.git.repository import GitError, Remote, Repository
from flowkeeper.runner.job import Runner
from flowkeeper.service.actions.wire import Admission, Assignment, Beat, Introduction, Report
from flowkeeper.settings import Settings

BEAT_SECONDS, POLL_SECONDS = 2, 0.3
# Long enough for the server to restart.
RETRY_PAUSES = (1, 2, 4, 8, 15, 30, 30, 30)
GONE = 410


class Abandoned(Exception):
    """The step fails with this message. The server hears of it from GitHub."""


def work(
    server: str, job: str, github_token: str, settings: Settings, environ: Mapping[str, str] = os.environ
) -> None:
    server = server.rstrip("/")
    with httpx.Client(base_url=f"{server}/runner", timeout=300) as http:
        line = Line(http, _oidc_token(server, environ))
        admitted = line.post("claim", Introduction(job=job, version=version("flowkeeper")))
        if admitted.status_code == GONE:
            print("The server no longer needs this job.")
            return
        line.token = Admission.model_validate_json(admitted.content).token
        runner, repository = Runner(settings), Repository(settings.data_dir / "repository.git")
        while (answer := line.post("next")).status_code != GONE:
            if not answer.content:
                time.sleep(POLL_SECONDS)
                continue
            assignment = Assignment.model_validate_json(answer.content)
            print(f"Running {assignment.key}: {assignment.spec.kind}.", flush=True)
            with Pulse(line, assignment.key) as pulse:
                problem = _fetch(repository, assignment, github_token)
                result = (
                    JobResult(problem=problem)
                    if problem
                    else runner.run(assignment.spec, repository.path, pulse)
                )
            line.post("report", Report(key=assignment.key, commit=assignment.spec.commit, result=result))


class Line:
    def __init__(self, http: httpx.Client, token: str) -> None:
        self._http, self.token = http, token

    def post(self, path: str, message: BaseModel | None = None, *, patient: bool = True) -> httpx.Response:
        """A success, or the news that the job is over."""
        content = message.model_dump_json() if message else ""
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        for pause in (*RETRY_PAUSES, 0) if patient else (0,):
            try:
                answer = self._http.post(path, content=content, headers=headers)
            except httpx.HTTPError as error:
                failure = f"{self._http.base_url} could not be reached: {error}"
            else:
                if answer.is_success or answer.status_code == GONE:
                    return answer
                failure = f"The server answered {answer.status_code}: {answer.text[:500]}"
                if not answer.is_server_error:
                    break
            time.sleep(pause)
        raise Abandoned(failure)


class Pulse:
    """Sends heartbeats from a thread of its own, so that a slow network never holds up the job."""

    def __init__(self, line: Line, key: str) -> None:
        self._line, self._key = line, key
        self._activity, self._guidance = "", Guidance()
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._beat, daemon=True)

    def __call__(self, progress: Progress, /) -> Guidance:
        self._activity = progress.activity or self._activity
        return self._guidance

    def __enter__(self) -> "Pulse":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()

    def _beat(self) -> None:
        while not self._ended.wait(BEAT_SECONDS):
            beat = Beat(key=self._key, progress=Progress(activity=self._activity[:200]))
            try:
                answer = self._line.post("heartbeat", beat, patient=False)
            except Abandoned:
                continue
            is_over = answer.status_code == GONE
            self._guidance = (
                Guidance(cancel=True) if is_over else Guidance.model_validate_json(answer.content)
            )


def _oidc_token(audience: str, environ: Mapping[str, str]) -> str:
    url, bearer = (environ.get(f"ACTIONS_ID_TOKEN_REQUEST_{part}") for part in ("URL", "TOKEN"))
    if not url or not bearer:
        raise Abandoned("The job can't prove who it is. Give it the permission `id-token: write`.")
    try:
        address = httpx.URL(url).copy_add_param("audience", audience)
        answer = httpx.get(address, headers={"Authorization": f"Bearer {bearer}"}, timeout=30)
        return str(answer.raise_for_status().json()["value"])
    except httpx.HTTPError as error:
        raise Abandoned(f"GitHub gave the job no OIDC token ({type(error).__name__}).") from None


def _fetch(repository: Repository, assignment: Assignment, token: str) -> Problem | None:
    try:
        for ref in assignment.refs:
            if not repository.has(assignment.spec.origin):
                repository.fetch(Remote(assignment.repository, token), ref)
        repository.restore(assignment.bundle)
    except GitError as error:
        return Problem(
            cause="actions",
            message="The job could not fetch the code. It needs `contents: read`.",
            log=str(error),
        )
    return None
