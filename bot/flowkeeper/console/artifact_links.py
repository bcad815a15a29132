"""What did not fit in a comment. Its link opens only for those who could read the comment today."""

import hmac
import time
from collections import defaultdict, deque
from dataclasses import dataclass, field

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse, Response

from flowkeeper.console.context import RequestContext, request_context
from flowkeeper.console.errors import HttpError
from flowkeeper.console.rendering import renderer_for
from flowkeeper.engine.run import Run
from flowkeeper.github.client import GitHubError
from flowkeeper.github.models import RepositoryInfo
from flowkeeper.github.people import AsUser
from flowkeeper.github.repo import Repo
from flowkeeper.server.wiring import Bot
from flowkeeper.store import blobs, repositories, runs
from flowkeeper.store.sessions import TRUST_SECONDS
from flowkeeper.text.secrets import redact
from flowkeeper.text.visible import reveal

# Anyone can open a public link, so GitHub is asked only this often in TRUST_SECONDS about one repository.
MAX_CHECKS = 10

public = APIRouter()


@dataclass
class _Visibility:
    is_public: bool = False
    # GitHub doesn't count a request whose answer is unchanged.
    etag: str | None = None
    checks: deque[float] = field(default_factory=lambda: deque(maxlen=MAX_CHECKS))

    def refresh(self, repo: Repo) -> bool:
        """Whether it is public. In doubt, it isn't."""
        if len(self.checks) < MAX_CHECKS or self.checks[0] < time.monotonic() - TRUST_SECONDS:
            self.checks.append(time.monotonic())
            try:
                answer = repo.request("GET", "/repos/{repo}", etag=self.etag)
            except GitHubError:
                self.is_public, self.etag = False, None
                return False
            if answer.body:
                # It was asked for by a name, which another repository may have taken.
                found = RepositoryInfo.model_validate(answer.body)
                self.is_public = found.id == repo.id and not found.private
                self.etag = answer.headers.get("etag")
        return self.is_public


# By repository and when it was last made private, so that no process reuses an answer from before that.
_visibility: defaultdict[tuple[int, float | None], _Visibility] = defaultdict(_Visibility)


@public.get("/artifacts/{run_id}/{key}/{name}")
def whole_artifact(request: Request, run_id: str, key: str, name: str) -> Response:
    bot: Bot = request.app.state.bot
    missing = HttpError(
        404, renderer_for(request).t("There is no such artifact, or you have no access to it.")
    )
    with bot.database.reading() as connection:
        if not hmac.compare_digest((runs.link_key(connection, run_id) or "").encode(), key.encode()):
            raise missing
        run = runs.require(connection, run_id)
        installed = repositories.get(connection, run.spec.subject.repository_id)
        made_private_at = repositories.made_private_at(connection, run.spec.subject.repository_id)
    repo = bot.repo_of(run)
    if installed:
        # An ended run doesn't hear of a transfer, or of a new installation.
        repo = Repo(bot.app, installed.installation, repo.id, installed.name)
    is_public = _visibility[repo.id, made_private_at].refresh(repo)
    if not _may_read(request, run, repo, is_public):
        raise missing
    with bot.database.reading() as connection:
        diffs, found = (blobs.read(connection, run_id, kind, name) for kind in ("diff", "artifact"))
    if not (diffs or found):
        raise missing
    text = reveal(diffs[-1].decode()) if diffs else redact(found[-1].decode(), bot.known_secrets)
    return PlainTextResponse(text, headers={"content-security-policy": "sandbox"})


def _may_read(request: Request, run: Run, repo: Repo, is_public: bool) -> bool:
    """Raises HttpError when the answer depends on who is asking, and nobody is signed in."""
    if is_public and run.spec.flow.disclosure == "public":
        return True
    context = request_context(request)
    # A confidential flow's findings are for writers, unless comments in a private repository showed them.
    is_for_readers = not is_public and not run.spec.is_confidential
    return repo.id in context.viewer.repos or (is_for_readers and _is_reader(context, repo))


def _is_reader(context: RequestContext, repo: Repo) -> bool:
    return AsUser(context.bot.app, context.github_token()).can_read(repo.installation, repo.id)
