"""Does the jobs of one stage for a Flowkeeper server, by the runner protocol."""

import os
import time
from collections.abc import Mapping
from functools import partial
from importlib.metadata import version

import httpx

from flowkeeper.engine.protocol import JobError, JobResult
from flowkeeper.git.repository import GitError, GitRemote, Repository
from flowkeeper.git.source import Source
from flowkeeper.message import Message
from flowkeeper.runner.client import GONE, Abandoned, HeartbeatThread, RunnerClient
from flowkeeper.runner.job import Runner
from flowkeeper.runner.messages import ClaimReply, ClaimRequest, NextJob, ReportRequest
from flowkeeper.settings import Settings

POLL_SECONDS = 0.3


def work(
    server: str, job: str, github_token: str, settings: Settings, environ: Mapping[str, str] = os.environ
) -> None:
    """Raises Abandoned, with which the step fails. The server hears of that from GitHub."""
    server = server.rstrip("/")
    with httpx.Client(base_url=server, timeout=300) as http:
        client = RunnerClient(http, _oidc_token(server, environ))
        admitted = client.post("claim", ClaimRequest(job=job, version=version("flowkeeper")))
        if admitted.status_code == GONE:
            print("The server no longer needs this job.")
            return
        client.token = ClaimReply.model_validate_json(admitted.content).token
        runner, repository = Runner(settings), Repository(settings.data_dir / "repository.git")
        while (answer := client.post("next")).status_code != GONE:
            if not answer.content:
                time.sleep(POLL_SECONDS)
                continue
            next_job = NextJob.model_validate_json(answer.content)
            print(f"Running {next_job.key}: {next_job.spec.kind}.", flush=True)
            with HeartbeatThread(client, next_job.key) as heartbeat:
                problem = _fetch(repository, next_job, github_token)
                sign_in = partial(GitRemote, token=github_token)
                source = Source.hosted(settings, next_job.repository, next_job.branches, sign_in)
                result = (
                    JobResult(problem=problem)
                    if problem
                    else runner.run(next_job.spec, repository.path, heartbeat, source)
                )
            client.post("report", ReportRequest(key=next_job.key, commit=next_job.spec.commit, result=result))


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


def _fetch(repository: Repository, next_job: NextJob, token: str) -> JobError | None:
    try:
        for ref in next_job.refs:
            if not repository.has(next_job.spec.origin):
                repository.fetch(GitRemote(next_job.repository, token), ref)
        repository.restore(next_job.bundle)
    except GitError as error:
        return JobError(
            cause="actions",
            message=Message("The job could not fetch the code. It needs `contents: read`."),
            log=str(error),
        )
    return None
