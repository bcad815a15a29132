"""Does one claimed job on this machine, and checks what comes back from the sandbox."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import structlog

from flowkeeper.engine import budget, jobs
from flowkeeper.engine.delivery import DOCUMENTS
from flowkeeper.engine.protocol import JobResult, Problem, Snapshot
from flowkeeper.engine.trees import Adoption
from flowkeeper.git import comparing, merging, policy
from flowkeeper.git.repository import GitError
from flowkeeper.github.client import GitHubError, Refused
from flowkeeper.runner.job import Runner
from flowkeeper.service.desk import Claim, Desk
from flowkeeper.service.github_home import failure
from flowkeeper.service.homes import Home
from flowkeeper.service.prompts import spec_for
from flowkeeper.settings import Settings
from flowkeeper.store.blobs import Blob, Kind

log = structlog.get_logger()

MAX_CLAIMS = 10
RETRY_PAUSES = (0.2, 1)


@dataclass
class Worker:
    settings: Settings
    desk: Desk
    runner: Runner
    secrets: Sequence[str]
    home: Home
    claim: Claim
    _results: list[Blob] = field(default_factory=list)

    def work(self) -> None:
        try:
            outcome = self._with_retries()
        except Exception:
            log.exception("job failed", run=self.claim.run.id, job=self.claim.job.key)
            outcome = Problem(
                cause="internal", message="Flowkeeper hit an error of its own, which is in its log."
            )
        if isinstance(outcome, Problem) and isinstance(self.claim.job.work, jobs.AgentWork):
            outcome = jobs.Answered(problem=outcome, usage=self.claim.usage)
        self.desk.report(self.claim, outcome, self._results)

    def _with_retries(self) -> jobs.Outcome:
        if self.claim.fence > MAX_CLAIMS:
            return Problem(
                cause="internal", message=f"Flowkeeper was stopped {MAX_CLAIMS} times during this step."
            )
        outcome, may_pass = self._try()
        for pause in RETRY_PAUSES:
            if may_pass:
                time.sleep(pause)
                again, may_pass = self._try(fresh_token=True)
                # A push that has landed must be reported, whatever fails afterwards.
                outcome = (
                    outcome if isinstance(outcome, jobs.Pushed) and isinstance(again, Problem) else again
                )
        return outcome

    def _try(self, *, fresh_token: bool = False) -> tuple[jobs.Outcome, bool]:
        """The outcome, and whether it is a failure that may pass."""
        try:
            if fresh_token:
                self.home.remote(fresh=True)
            outcome = self._perform()
        except (GitError, GitHubError) as error:
            is_final = isinstance(error, Refused) or self.claim.run.charter.subject.kind == "checkout"
            # An agent that has run is not paid for twice.
            return failure(error, is_final=is_final), not is_final and not self.claim.usage.calls
        return outcome, isinstance(outcome, jobs.Pushed) and outcome.problem is not None

    def _perform(self) -> jobs.Outcome:
        run, job, repository = self.claim.run, self.claim.job, self.home.repository
        if isinstance(job.work, jobs.SweepWork):
            return self.home.sweep(run)
        if run.ending:
            return Problem(cause="cancelled", message="The run has ended.")
        self._restore_commits()
        match job.work:
            case jobs.AgentWork():
                return self._ask_agent(job.work)
            case jobs.SuiteWork() | jobs.CommandWork():
                result = self._run(job.work)
                return result.problem or result.suite or jobs.Ran(reports=result.commands)
            case jobs.CompareWork(trees=trees):
                comparison = comparing.compare(repository, trees, run.charter.toolchain)
                self._keep(comparison.with_tests_restored)
                return comparison
            case jobs.DiffWork(since=since, to=to):
                patch = repository.diff(since, to.commit)
                self._store("diff", job.key, patch)
                return jobs.Diffed(patch=patch)
            case jobs.PushWork():
                return self.home.push(run, job, job.work)
            case jobs.AdoptWork():
                return self._adopt()

    def _run(self, work: jobs.RunnerWork, dollars: float = 0, restore_patch: str = "") -> JobResult:
        spec = spec_for(self.claim.run, work, dollars, restore_patch)
        return self.runner.run(spec, self.home.repository.path, partial(self.desk.heartbeat, self.claim))

    def _ask_agent(self, work: jobs.AgentWork) -> jobs.Outcome:
        run, key = self.claim.run, self.claim.job.key
        daily = self.settings.daily_dollars
        spent_for_today = Problem(cause="daily-cost", message=f"Today's budget of ${daily:.2f} is spent.")
        left_today = daily - self.desk.spent_today(run.charter.subject.installation)
        left_in_run = budget.dollars_left(run) - self.claim.carried.cost
        if left_today <= 0:
            return spent_for_today

        result = self._run(work, min(left_today, left_in_run), self._restore_patch())
        self.claim.usage = result.usage
        self._store("artifact", key, result.artifact)
        self._store("transcript", key, result.transcript)
        is_daily = result.problem and result.problem.cause == "cost" and left_today < left_in_run
        answer = jobs.Answered(
            artifact=result.artifact,
            model=result.model,
            usage=result.usage,
            problem=spent_for_today if is_daily else result.problem,
        )
        if work.purpose != "stage" or run.plan.writes(run.stage) == "none" or not result.bundle:
            return answer
        return answer.model_copy(update=self._accept(result.bundle, work.on))

    def _accept(self, bundle: bytes, parent: Snapshot) -> dict[str, object]:
        run, repository = self.claim.run, self.home.repository
        try:
            change = policy.accept(
                repository,
                bundle,
                parent,
                writes=run.plan.writes(run.stage),
                toolchain=run.charter.toolchain,
                message=f"Stage {run.stage.id}, attempt {run.state.attempts}",
                known_secrets=self.secrets,
            )
        except policy.Refused as refused:
            return {"refusal": str(refused)}
        merged = None
        if change.changed and parent != run.trees.work:
            merged, _ = merging.merge(
                repository, parent.commit, run.trees.work.commit, change.snapshot.commit
            )
        self._keep(change.snapshot, merged)
        self._store("artifact", f"{self.claim.job.key}.patch", change.withheld_patch)
        return {"change": change, "merged": merged}

    def _restore_patch(self) -> str:
        """An agent can't undo its edits to frozen files without knowing what they held."""
        trees, feedback = self.claim.run.trees, self.claim.run.state.feedback
        if not feedback or feedback.name not in ("tests-edited", "config-edited"):
            return ""
        between = trees.work.commit, trees.tests.commit
        patch = self.home.repository.git("diff-tree", "--patch", "--binary", *between, "--", *feedback.names)
        return patch.decode(errors="replace")

    def _adopt(self) -> Adoption | jobs.Unmoved | Problem:
        run, repository, remote = self.claim.run, self.home.repository, self.home.remote()
        branch, target = run.branch, run.charter.subject.target
        if branch.head is None:
            return jobs.Unmoved()
        head = repository.fetch(remote, f"refs/heads/{branch.name}")
        if head is None:
            return Problem(cause="git", message=f"The branch {branch.name} was deleted. Restore it to go on.")
        if head == branch.head:
            return jobs.Unmoved()
        adoption = merging.adopt(
            repository,
            run.trees,
            old_head=branch.head,
            new_head=head,
            target_tip=repository.fetch(remote, f"refs/heads/{target}") or run.charter.origin,
            documents=[DOCUMENTS + run.plan.artifact(stage) for stage in run.plan.stages if branch.own],
            toolchain=run.charter.toolchain,
        )
        self._keep(adoption.trees.base, adoption.trees.tests, adoption.trees.work)
        return adoption

    def _restore_commits(self) -> None:
        """The host's copy of the repository is only a cache of GitHub and of the stored bundles."""
        run, repository = self.claim.run, self.home.repository
        if all(map(repository.has, {run.trees.work.commit, run.branch.head or run.trees.work.commit})):
            return
        subject, remote = run.charter.subject, self.home.remote()
        for ref in (f"heads/{subject.target}", f"heads/{run.branch.name}", f"pull/{subject.number}/head"):
            repository.fetch(remote, f"refs/{ref}")
        for bundle in self.desk.bundles(run.id):
            repository.restore(bundle)

    def _keep(self, *snapshots: Snapshot | None) -> None:
        commits = [snapshot.commit for snapshot in snapshots if snapshot]
        self._store(
            "bundle",
            self.claim.job.key,
            self.home.repository.export(commits, self.claim.run.charter.base.commit),
        )

    def _store(self, kind: Kind, name: str, content: str | bytes) -> None:
        if content:
            self._results.append(Blob(kind, name, content.encode() if isinstance(content, str) else content))
