"""The repository as a job sees it, with the job's own token in the App's place."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from flowkeeper.caching import cached_property
from flowkeeper.engine.jobs import Blocked, CiSeen, CiWork, Job, Moved, Pushed, PushWork
from flowkeeper.engine.run import Run
from flowkeeper.github.app import App, Scope
from flowkeeper.github.client import Refused
from flowkeeper.github.credentials import Credentials
from flowkeeper.github.models import Authored, Grant
from flowkeeper.remotes.github import GitHubRemote
from flowkeeper.remotes.remote import Pusher
from flowkeeper.settings import Settings


class JobToken(App):
    def __init__(self, settings: Settings, token: str) -> None:
        # There are no credentials to mint a token with.
        super().__init__(settings, Credentials(0, "", ""))
        self._given = token

    @cached_property
    def login(self) -> str:
        return "github-actions[bot]"

    @cached_property
    def person(self) -> str | None:
        """Whose token this is, if the workflow gave a person's."""
        with suppress(Refused):
            return str(self.send("GET", "/user", self._given)["login"])
        return None

    def may_have_posted(self, post: Authored) -> bool:
        """An App's token can't ask for its own login."""
        return post.user is not None and (post.user.is_bot or post.author == self.person)

    def grant(self, scope: Scope, *, fresh: bool = False) -> Grant:
        return Grant(token=self._given, expires_at=datetime.max)

    def token_to_read(self, scope: Scope, owner: str, name: str) -> str:
        return self._given

    def check_token(self, scope: Scope, path: str, *, again: bool) -> None:
        """It is older than the job, and there is no other."""

    def serves(self, owner: str) -> bool:
        """The keys are the repository's own."""
        return True


@dataclass(frozen=True)
class JobRemote(GitHubRemote):
    """What the token may not do is noted for the report, and fails nothing."""

    # GitHub's words, by what it refused: "push" or "pull".
    refusals: dict[str, str] = field(default_factory=dict)

    def push(self, run: Run, job: Job, work: PushWork) -> Pushed | Blocked | Moved:
        is_unfinished = run.branch.own and not work.hand_over
        result = (
            self._with_pusher(self._keep, run, job, work) if is_unfinished else super().push(run, job, work)
        )
        # Catching up is sure to help only there. Anywhere else, the report offers the change as a patch.
        subject = run.spec.subject
        catches_up = subject.kind == "issue" and subject.target == subject.default_branch and work.hand_over
        if isinstance(result, Blocked) and result.refusal and not (result.workflows and catches_up):
            self.refusals["push"] = result.refusal
            return Pushed(branch="", head=work.work.commit)
        if isinstance(result, Pushed) and result.problem and result.problem.cause == "git":
            self.refusals["pull"] = result.problem.message
            return result.model_copy(update={"problem": None})
        return result

    def ci(self, run: Run, work: CiWork) -> CiSeen:
        """A push with the job's token starts no workflow, and this job is itself a pending check."""
        return CiSeen()

    def _keep(self, pusher: Pusher) -> Pushed | Blocked | Moved:
        """On a branch alone: no later job would finish a draft pull request."""
        commit = pusher.commit()
        landed = pusher.push(commit)
        return Pushed(branch=landed, head=commit) if isinstance(landed, str) else landed
