"""Takes the scratch repository through a run's pushes and posts, and then removes them."""

from collections.abc import Callable, Iterator
from pathlib import Path

from flowkeeper.cli.checks.context import Diagnosis, Verdict
from flowkeeper.cli.checks.live import webhook
from flowkeeper.cli.checks.live.scratch import FAILURES, IN_AN_OUTAGE, StepFailed, explain
from flowkeeper.engine.branch.pushes import DOCUMENTS, pushed
from flowkeeper.engine.gates.rounds import open_round
from flowkeeper.engine.jobs import Blocked, CiWork, Job, Pushed, PushWork
from flowkeeper.engine.protocol import JobError
from flowkeeper.engine.run import Run
from flowkeeper.engine.stages.routing import end, enter
from flowkeeper.git.committing import commit_on
from flowkeeper.git.objects import FILE, Content
from flowkeeper.github.client import Unavailable
from flowkeeper.github.git_data import GitData
from flowkeeper.publish.check_writer import CheckWriter
from flowkeeper.publish.idempotent import comment_once
from flowkeeper.remotes.github import GitHubRemote
from flowkeeper.remotes.remote import branch_name, possible_branch
from flowkeeper.remotes.signing import NOT_SIGNED
from flowkeeper.store.database import Database
from flowkeeper.store.writes import Writes

Said = tuple[Verdict, str]
COMMENT = "`flowkeeper doctor --live` wrote this comment, to see whether its webhook arrives."
_RULES = "Let the App push to such a branch in the repository's rulesets and branch protection."


def _needs(permissions: str) -> str:
    return f"See that the App's installation has accepted {permissions}."


def _failed(problem: JobError, permissions: str) -> StepFailed:
    """For what follows a push."""
    return StepFailed(
        f"{problem.message}\n{IN_AN_OUTAGE if problem.cause == 'github' else _needs(permissions)}"
    )


class LiveCheck:
    def __init__(self, remote: GitHubRemote, run: Run, folder: Path) -> None:
        self.remote, self.repo, self.run = remote, remote.repo, run
        spec = run.spec
        wanted = branch_name(0, spec.subject.title, spec.config.branch_prefix)
        # Known before the push, which may land unheard.
        self.branch, _ = possible_branch(remote, wanted)
        # The service's database is left alone.
        self.writes = Writes(Database(f"sqlite:///{folder / 'writes.db'}"), run.id)
        edits = {"flowkeeper-doctor.txt": Content(FILE, f"{spec.subject.title}\n".encode())}
        self.change = commit_on(remote.repository, spec.base.commit, edits, spec.subject.title)
        self._pull_problem: JobError | None = None

    def diagnoses(self) -> Iterator[Diagnosis]:
        yield Diagnosis("ok", "repository", f"{self.repo.name}, whose permissions and rulesets allow a run")
        # Each with its remedy, should GitHub deny it.
        steps: list[tuple[str, Callable[[], Said], str]] = [
            ("branch", self._branch, _needs("contents: write")),
            ("draft", self._draft, _needs("pull_requests: write")),
            ("signing", self._signed_commit, _needs("contents: write")),
            ("check run", self._check_run, _needs("checks: write")),
            ("ci", self._ci, _needs("statuses: read and actions: read")),
            ("comment", self._comment, _needs("issues: write and pull_requests: write")),
            ("ready", self._ready, _needs("contents: write and pull_requests: write")),
            ("arrival", self._arrival, "Turn the webhook on in the App's settings on GitHub."),
        ]
        while steps:
            subject, step, remedy = steps.pop(0)
            try:
                verdict, text = step()
                yield Diagnosis(verdict, subject, text)
            except FAILURES as error:
                yield Diagnosis("FAIL", subject, explain(error, remedy))
                # In an outage, each further step would wait for its own timeout.
                if steps and (not self.run.branch.pull or isinstance(error, Unavailable)):
                    yield Diagnosis("note", "not tried", ", ".join(name for name, _, _ in steps))
                    return

    def _push(self, document: str = "", *, signed: bool = False) -> Pushed:
        """With no document, it is the hand-over."""
        run, rules = self.run, self.run.spec.rules
        work = PushWork(
            work=self.change,
            documents={f"{DOCUMENTS}doctor.md": document} if document else {},
            expected=run.branch.head,
            hand_over=not document,
        )
        job = Job(key="doctor", stage="doctor", created_at=run.now, runs_on="host", notes=0, work=work)
        spec = run.spec.model_copy(
            update={"rules": rules.model_copy(update={"signed": signed or rules.signed})}
        )
        result = self.remote.push(run.model_copy(update={"spec": spec}), job, work)
        if isinstance(result, Blocked) and result.refusal:
            raise StepFailed(
                result.refusal if result.refusal == NOT_SIGNED else f"{result.refusal}\n{_RULES}"
            )
        if not isinstance(result, Pushed):
            raise StepFailed("Someone changed the branch or its pull request meanwhile. Try again.")
        pushed(run, work, result)
        return result

    def _branch(self) -> Said:
        # One push does this step and the next.
        self._pull_problem = self._push("A first document.").problem
        return "ok", f"pushed {self.run.branch.name}"

    def _draft(self) -> Said:
        if self._pull_problem:
            raise _failed(self._pull_problem, "pull_requests: write")
        if self.repo.pull(self.run.thread).draft:
            return "ok", f"opened {self._pull_url}"
        return "note", (
            f"{self._pull_url} is no draft, since this plan has none. Runs work, but nothing keeps people"
            " from merging an unfinished one.\nTo get drafts, make the repository public or change the plan."
        )

    def _signed_commit(self) -> Said:
        try:
            return "ok", f"GitHub signed {self._push('A second document.', signed=True).head[:7]}"
        except StepFailed as failed:
            if str(failed) != NOT_SIGNED:
                raise
        return "note", f"{NOT_SIGNED}\nThat matters only where commits must be signed."

    def _check_run(self) -> Said:
        run = self.run.model_copy(deep=True)
        stage, checks = run.plan.stages[0], CheckWriter(self.repo, self.writes, self.remote.view_of(run))
        enter(run, stage)
        checks.write(self._head, stage)
        open_round(run, "gate", "", "")
        checks.write(self._head, stage)
        end(run, "cancelled")
        checks.write(self._head, stage)
        return "ok", "created, given a gate's buttons, and ended"

    def _ci(self) -> Said:
        self.remote.ci(self.run, CiWork(commit=self._head, excuse_base=False, rerun=[]))
        return "ok", "read the commit's checks and statuses"

    def _comment(self) -> Said:
        comment_once(self.repo, self.writes, "doctor", self.run.thread, COMMENT)
        return "ok", "posted on the pull request"

    def _ready(self) -> Said:
        was_draft = self.repo.pull(self.run.thread).draft
        if problem := self._push().problem:
            raise _failed(problem, "contents: write and pull_requests: write")
        if self.repo.pull(self.run.thread).draft:
            raise StepFailed("It is still a draft. Try again, and leave the pull request alone meanwhile.")
        if was_draft:
            return "ok", "pushed the last commit, and marked the pull request ready"
        return "note", "The last commit was pushed, but there was no draft to mark ready."

    def _arrival(self) -> Said:
        if not (comment := self.writes.get("doctor").id):
            return "note", "No webhook was awaited, since there is no comment to cause one."
        return webhook.arrival(self.repo, comment)

    @property
    def _head(self) -> str:
        assert self.run.branch.head
        return self.run.branch.head

    @property
    def _pull_url(self) -> str:
        return f"{self.repo.url}/pull/{self.run.branch.pull}"

    def clean_up(self) -> Diagnosis:
        """It goes by the branch's name, since a write that failed or was interrupted may have landed."""
        pull = self._pull_url if self.run.branch.pull else f"any pull request from {self.branch}"
        left = {f"Close {pull}": self._close, f"Delete the branch {self.branch}": self._delete}
        done, causes = [], []
        for task, remove in list(left.items()):
            try:
                done.append(remove())
                del left[task]
            except FAILURES as error:
                causes.append(str(error))
            except KeyboardInterrupt:
                causes.append("Clean-up was interrupted.")
                break
        if left:
            tasks = f"Finish it yourself in {self.repo.name}:", *left
            return Diagnosis("FAIL", "clean-up", "\n".join([*dict.fromkeys(causes), *tasks]))
        return Diagnosis("ok", "clean-up", "\n".join(filter(None, done)) or "nothing was left")

    def _close(self) -> str:
        number = self.run.branch.pull
        if not number and (pull := self.repo.open_pull_from(self.branch)) and pull.head.ref == self.branch:
            number = pull.number
        if not number:
            return ""
        self.repo.edit_pull(number, state="closed")
        return f"closed #{number}, which GitHub lets nobody delete"

    def _delete(self) -> str:
        was_there = GitData(self.repo, self.remote.repository).delete_branch(self.branch)
        return f"deleted {self.branch}" if was_there else ""
