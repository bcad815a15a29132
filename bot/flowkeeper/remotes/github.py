"""Pushes to GitHub, and keeps approvals of one tree from counting toward merging another."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from flowkeeper.engine.branch.pushes import can_relocate, superseded_pulls
from flowkeeper.engine.gates.rounds import stage_accepted_by
from flowkeeper.engine.jobs import Blocked, CiSeen, CiWork, Job, Moved, Pushed, PushWork, Swept
from flowkeeper.engine.protocol import JobError
from flowkeeper.engine.run import Run
from flowkeeper.git.program import RemoteDown
from flowkeeper.git.pushing import Author, PushRefused
from flowkeeper.git.repository import GitRemote, Repository
from flowkeeper.git.source import Source
from flowkeeper.github.actions import WORKFLOW_PATH
from flowkeeper.github.client import Denied, GitHubError, NoAccess, Refused, Throttled
from flowkeeper.github.models import Pull, Review
from flowkeeper.github.rate_limits import HOUR
from flowkeeper.github.repo import Repo, ignoring
from flowkeeper.message import Message
from flowkeeper.publish.view import View
from flowkeeper.publish.wording import render
from flowkeeper.remotes.base_branch import WORKFLOWS, workflows_unlike_default
from flowkeeper.remotes.ci import read_ci
from flowkeeper.remotes.remote import NotServed, Pusher
from flowkeeper.remotes.signing import SigningPusher


def failure(error: Exception, *, is_final: bool) -> JobError:
    """Unless it is final, the run tries again by itself."""
    if is_final:
        return JobError(cause="git", message=str(error))
    if isinstance(error, Throttled):
        return JobError(cause="github", message=str(error), retry_after=math.ceil(min(error.wait, HOUR)))
    if isinstance(error, Denied):
        return JobError(cause="github", message=str(error), retry_after=1)
    if isinstance(error, NoAccess):
        return JobError(cause="github", message=str(error))
    return JobError(cause="github", message=Message("GitHub is not answering as it should. {detail}", error))


@dataclass(frozen=True)
class GitHubRemote:
    repository: Repository
    repo: Repo
    view_of: Callable[[Run], View]

    def git_remote(self, *, after_failure: bool = False) -> GitRemote:
        token = self.repo.token_for_git(after_failure=after_failure)
        return GitRemote(f"{self.repo.url}.git", token)

    def denial_may_pass(self, work: str) -> bool:
        return self.repo.app.denials.may_pass(work)

    def source(self, run: Run) -> Source:
        subject = run.spec.subject
        branches = [subject.default_branch, subject.target]
        return Source.hosted(self.repo.app.settings, f"{self.repo.url}.git", branches, self._sign_in)

    def _sign_in(self, url: str) -> GitRemote:
        owner, name = url.removesuffix(".git").split("/")[-2:]
        is_own = f"{owner}/{name}".lower() == self.repo.name.lower()
        try:
            return GitRemote(
                url, self.repo.token_for_git() if is_own else self.repo.token_to_read(owner, name)
            )
        except Refused:
            # The installation doesn't cover it, but it may be public.
            return GitRemote(url)
        except (Throttled, Denied):
            raise
        except GitHubError as error:
            raise RemoteDown(str(error)) from None

    def admit(self) -> None:
        self.repo.grant()
        if not self.repo.app.serves(owner := self.repo.name.partition("/")[0]):
            raise NotServed(owner)

    def author(self) -> Author:
        bot = self.repo.bot()
        return Author(bot.login, self.repo.app.email(bot))

    def is_confidential(self, run: Run) -> bool:
        """Its repository may have been made public since the run last heard."""
        return run.is_embargoed or (run.spec.relies_on_privacy and not self.repo.info().private)

    def push(self, run: Run, job: Job, work: PushWork) -> Pushed | Blocked | Moved:
        result = self._with_pusher(self._push, run, job, work)
        # The API's refusal doesn't name its cause, so the files are compared whatever GitHub said.
        if isinstance(result, Blocked) and result.refusal and not (work.expected or self.may_push_workflows):
            return result.model_copy(
                update={"workflows": workflows_unlike_default(self, run, work.work.tree)}
            )
        return result

    @property
    def may_push_workflows(self) -> bool:
        """Only if an operator has given the App more than it asks for."""
        return (self.repo.grant().permissions or {}).get("workflows") == "write"

    def _with_pusher(
        self, push: Callable[[Pusher], Pushed | Blocked | Moved], run: Run, job: Job, work: PushWork
    ) -> Pushed | Blocked | Moved:
        if self.is_confidential(run):
            return Blocked(made_public=True)
        # A push is best not begun while the writes that follow it would have to wait.
        self.repo.app.check_room(self.repo.installation, "POST", f"/repos/{self.repo.name}/pulls")
        given = self, run, job, work, self.author(), self.view_of(run).secrets
        if not run.spec.rules.signed:
            result = push(Pusher(*given))
            # An App can't read classic protection, and a rule may be newer than the run.
            if not (isinstance(result, Blocked) and "verified signatures" in result.refusal):
                return result
        try:
            return push(SigningPusher(*given, repo=self.repo))
        except PushRefused as refused:
            return Blocked(refusal=str(refused))

    def _push(self, pusher: Pusher) -> Pushed | Blocked | Moved:
        run, work, branch, commit = pusher.run, pusher.work, pusher.run.branch, pusher.commit()
        if branch.replaces and not branch.pull:
            self.repo.edit_pull(branch.replaces, state="closed")
        if branch.pull and (standing := self._dismiss_others(run, branch.pull, commit)):
            if can_relocate(run):
                return Blocked(standing=standing)
            self._set_draft(self.repo.pull(branch.pull), True)
        if work.replaces and branch.own and branch.pull:
            # The push starts CI, which has to see the new title.
            self.repo.edit_pull(branch.pull, title=self.view_of(run).title())
        landed = pusher.push(commit)
        if not isinstance(landed, str):
            return landed

        pushed = Pushed(branch=landed, head=commit, pull=branch.pull)
        try:
            pull = self.repo.pull(branch.pull) if branch.pull else self._open(run, landed)
            pushed = pushed.model_copy(update={"pull": pull.number})
            # Someone may have approved the old head while the push was on its way.
            standing = self._dismiss_others(run, pull.number, commit) if branch.pull else []
            if work.hand_over and branch.own:
                self._set_draft(pull, bool(standing))
        except GitHubError as error:
            return pushed.model_copy(update={"problem": failure(error, is_final=isinstance(error, Refused))})
        return pushed.model_copy(update={"standing": standing})

    def sweep(self, run: Run) -> Swept:
        branch = run.branch
        if not branch.pull or (pull := self.repo.pull(branch.pull)).state != "open":
            return Swept()
        reviews = self.repo.reviews(pull.number)
        approvals = {review.id: _commit_of(run, review) for review in reviews if review.state == "APPROVED"}
        # Once a run has ended, later commits and their reviews are other people's business.
        stale = {
            review
            for review, commit in approvals.items()
            if commit != pull.head.sha and (not run.ending or commit in (*branch.earlier, None))
        }
        makers = run.spec.starter, *run.contributors
        own = {review.id for review in reviews if review.id in approvals and review.author in makers}
        # One that the engine has yet to hear of may be the answer to its gate.
        own = own if run.ending else own & run.reviews.keys()
        if not (own and self._needs_second_person(run)):
            own = set()
        standing = self._dismiss(run, pull.number, reviews, stale, own - stale)
        if branch.own and branch.handed_over and (standing or branch.standing):
            self._set_draft(pull, bool(standing))
        return Swept(standing=standing)

    def ci(self, run: Run, work: CiWork) -> CiSeen:
        workflows = self.repository.entries(work.commit, [WORKFLOWS]).keys() - {WORKFLOW_PATH}
        return read_ci(self.repo, work, run.spec.subject.target, has_workflows=bool(workflows))

    def _needs_second_person(self, run: Run) -> bool:
        applies = run.branch.tree != run.spec.base.tree and not run.spec.config.self_approval
        return applies and self.repo.is_protected(run.spec.subject.target)

    def _open(self, run: Run, branch: str) -> Pull:
        view, target = self.view_of(run), run.spec.subject.target
        pull = self.repo.open_pull_from(branch) or self.repo.open_draft(
            branch, target, view.title(), view.description()
        )
        for old in superseded_pulls(run):
            # Tidying up must not stop the run.
            with ignoring(403, 404, 422):
                self._supersede(run, self.repo.pull(old), pull.number)
        return pull

    def _supersede(self, run: Run, old: Pull, new: int) -> None:
        """Whether to close one that is ready for review is for people to say."""
        note, body = render("replies", "superseded_description", new, run=run), old.body or ""
        if not (old.merged_at or body.startswith(note)):
            closing = {"state": "closed"} if old.draft else {}
            self.repo.edit_pull(old.number, body=f"{note}\n\n---\n\n{body}", **closing)

    def _set_draft(self, pull: Pull, draft: bool) -> None:
        if pull.draft != draft:
            self.repo.set_draft(pull, draft)

    def _dismiss_others(self, run: Run, pull: int, head: str) -> list[str]:
        reviews = self.repo.reviews(pull)
        stale = {each.id for each in reviews if each.state == "APPROVED" and _commit_of(run, each) != head}
        return self._dismiss(run, pull, reviews, stale, set())

    def _dismiss(
        self, run: Run, pull: int, reviews: list[Review], stale: set[int], own: set[int]
    ) -> list[str]:
        """Returns the reviewers whose approval still counts afterwards."""
        unwanted = {review.id for review in reviews if review.id in stale | own and self._counts(review)}
        if not unwanted:
            return []
        for review in reviews:
            if review.id in unwanted:
                self.repo.dismiss(pull, review.id, _why_dismissed(run, review, is_own=review.id in own))
        # Only a reviewer's latest verdict counts.
        latest = {
            each.author: each
            for each in self.repo.reviews(pull)
            if each.state not in ("COMMENTED", "PENDING")
        }
        return sorted(
            login for login, each in latest.items() if each.id in unwanted and each.state == "APPROVED"
        )

    def _counts(self, review: Review) -> bool:
        """A stranger's approval counts for nothing. Another App's may, and its access can't be looked up."""
        return review.user is not None and (
            review.user.is_bot or self.repo.is_shown_to_write(review.user, review.author_association)
        )


def _why_dismissed(run: Run, review: Review, *, is_own: bool) -> str:
    if is_own:
        return render("replies", "own_approval", run=run)
    if accepted := stage_accepted_by(run, review.id, _commit_of(run, review) or review.commit_id):
        return render("rounds", "accepted", *accepted, run=run)
    return render("replies", "stale_approval", run=run)


def _commit_of(run: Run, review: Review) -> str | None:
    return run.reviews.get(review.id, review.commit_id)
