"""Does one claimed job on this machine."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import structlog
from pydantic import BaseModel
from sqlalchemy.exc import OperationalError

from flowkeeper.caching import cached_property
from flowkeeper.engine import jobs
from flowkeeper.engine.branch.pushes import DOCUMENTS
from flowkeeper.engine.branch.upstream import CaughtUp
from flowkeeper.engine.data import Snapshot
from flowkeeper.engine.protocol import AgentSpec, Heartbeat, JobError, JobResult, JobSpec, Usage
from flowkeeper.engine.trees import Adoption
from flowkeeper.git import (
    adding_tests,
    catching_up,
    comparing,
    differences,
    locating,
    merging,
    mutating,
    quarantine,
    reverting,
    splitting,
)
from flowkeeper.git.program import GitError, NoRoom, TooLarge
from flowkeeper.github.client import (
    RATE_LIMITED,
    Denied,
    GitHubError,
    NoAccess,
    Refused,
    Throttled,
    Unavailable,
)
from flowkeeper.jobs.attachments import Attachments
from flowkeeper.jobs.claims import Claim, JobClaims
from flowkeeper.jobs.facts import describe_repository
from flowkeeper.jobs.results import JobResults, refs_of, restore_commits
from flowkeeper.jobs.spec import prepare_job
from flowkeeper.message import Message
from flowkeeper.remotes.base_branch import look_at_base
from flowkeeper.remotes.github import failure
from flowkeeper.remotes.remote import NotServed, Remote, wait_out_denial
from flowkeeper.runner.disk_limits import DISK_IS_FULL
from flowkeeper.runner.job import Runner
from flowkeeper.runs.earlier_runs import saved_plan
from flowkeeper.settings import Settings
from flowkeeper.store.disk import FULL_DISK_PAUSE
from flowkeeper.telemetry import logs, meters
from flowkeeper.text.secrets import redact

log = structlog.get_logger()
Done = TypeVar("Done")

MAX_CLAIMS = 10
MAX_PATCH_IN_ROUND = 5_000
RETRY_PAUSES = (0.2, 1)
OWN_ERROR = JobError(
    cause="internal", message=Message("Flowkeeper hit an error of its own, which is in its log.")
)
TOO_MANY_CLAIMS = JobError(
    cause="internal", message=Message("This step was interrupted {count} times.", MAX_CLAIMS)
)


def do_job(job_claims: JobClaims, worker_for: Callable[[Claim], "Worker"], key: str) -> float | None:
    """The service's task, whose key is `RUN JOB`. Returns a pause if the job is left to be done again."""
    if job_claims.disk and job_claims.disk.is_full():
        return FULL_DISK_PAUSE
    run_id, job = key.split(" ", 1)
    if not (claim := job_claims.claim(run_id, job)):
        return None
    logs.about_run(claim.run, job=job)
    log.info("job", kind=claim.job.work.kind)
    with meters.timing(claim.job):
        worker_for(claim).work()
    return FULL_DISK_PAUSE if claim.withdrawn else None


@dataclass
class Worker:
    settings: Settings
    job_claims: JobClaims
    runner: Runner
    secrets: Sequence[str]
    remote: Remote
    claim: Claim

    @cached_property
    def results(self) -> JobResults:
        return JobResults(self.secrets, self.remote.repository, self.claim)

    @cached_property
    def attachments(self) -> Attachments:
        return Attachments(self.settings, self.job_claims.runs, self.remote)

    def work(self) -> None:
        """On a server, raises Unavailable when the job is to be given out again later."""
        outcome = self._attempt(self._perform)
        if (delay := _delay_in(outcome)) and self.claim.run.spec.has_server:
            self.job_claims.postpone(self.claim)
            raise delay
        self._report(outcome)

    def hand_out(self, work: jobs.RunnerWork) -> JobSpec | None:
        """For a runner elsewhere. None when the job can't be given out, which has then been reported."""
        spec = self._attempt(partial(self._prepare, work))
        if isinstance(spec, JobError):
            self._report(spec)
            return None
        return spec

    def take_result(self, result: JobResult) -> None:
        """From a runner elsewhere."""
        self.attachments.note_refusals(self.claim.run, result)
        self._report(self._attempt(partial(self.results.outcome, result)))

    def restore_commits(self) -> None:
        run = self.claim.run
        wanted = {*_commits_in([self.claim.job.work, run.trees, run.unmerged]), run.spec.base.commit}
        wanted |= {run.spec.origin, run.branch.head or run.spec.origin}
        restore_commits(self.job_claims.database, self.remote, run, wanted, refs_of(run))

    def _prepare(self, work: jobs.RunnerWork) -> JobSpec | JobError:
        return prepare_job(self.settings, self.job_claims, self.attachments, self.claim, work)

    def _report(self, outcome: jobs.Outcome) -> None:
        self.job_claims.report(self.claim, outcome, self.results.blobs)

    def _attempt(self, action: Callable[[], Done]) -> Done | JobError:
        # People may take an external stage and give it back as often as they like.
        if self.claim.job.runs_on != "external" and self.job_claims.tries(self.claim) > MAX_CLAIMS:
            return TOO_MANY_CLAIMS
        outcome, may_pass = self._try(action, after_failure=False)
        for pause in RETRY_PAUSES:
            if may_pass and not isinstance(_delay_in(outcome), Throttled):
                time.sleep(pause)
                again, may_pass = self._try(action, after_failure=True)
                # A push that has landed must be reported, whatever fails afterwards.
                if isinstance(outcome, jobs.Pushed) and isinstance(again, JobError):
                    again = outcome.model_copy(update={"problem": again})
                outcome = again
        return outcome

    def _try(self, action: Callable[[], Done], *, after_failure: bool) -> tuple[Done | JobError, bool]:
        """The outcome, and whether it is a failure that may pass."""
        try:
            if after_failure:
                self.remote.git_remote(after_failure=True)
            self.remote.admit()
            outcome = self._on_sound_cache(action, _may_be_damage)
        except NotServed as refusal:
            return failure(refusal, is_final=True), False
        except NoRoom as error:
            disk = self.job_claims.disk
            if not disk or disk.excuses(error, self.claim.began):
                return DISK_IS_FULL, False
            return JobError(cause="disk", message=str(error)), not isinstance(error, TooLarge)
        except (GitError, GitHubError) as error:
            is_final = isinstance(error, Refused) or self.claim.run.spec.mode == "local"
            return failure(error, is_final=is_final), not (is_final or isinstance(error, NoAccess))
        except OperationalError:
            # An outage of the database is no outcome. Unreported, the job is given out again.
            raise
        except Exception:
            log.exception("job failed", run=self.claim.run.id, job=self.claim.job.key)
            return OWN_ERROR, False
        return outcome, isinstance(outcome, jobs.Pushed) and outcome.problem is not None

    def _on_sound_cache(self, action: Callable[[], Done], failed: Callable[[Done], bool]) -> Done:
        def from_the_start() -> Done:
            self.results.blobs.clear()
            self.restore_commits()
            return action()

        try:
            return self.remote.repository.with_repair(from_the_start, failed)
        except GitError as error:
            wait_out_denial(self.remote, f"{self.claim.run.id} {self.claim.job.key}", error)
            raise

    def _perform(self) -> jobs.Outcome:
        run, job, repository = self.claim.run, self.claim.job, self.remote.repository
        if isinstance(job.work, jobs.SweepWork):
            return self.remote.sweep(run)
        if run.ending:
            return JobError(cause="cancelled", message=Message("The run has ended."))
        match job.work:
            case jobs.CommandWork(purpose="context"):
                return describe_repository(repository, run, job, job.work.on)
            case jobs.AgentWork() | jobs.SuiteWork() | jobs.CommandWork():
                return self._run(job.work)
            case jobs.CompareWork(trees=trees):
                comparison = comparing.compare(repository, trees, run.spec.toolchain)
                self.results.keep(comparison.with_tests_restored)
                return comparison
            case jobs.SplitWork():
                split = splitting.split(repository, job.work, run.spec.toolchain)
                self.results.keep(*(each for _, each in split if isinstance(each, Snapshot)))
                return split
            case jobs.PruneWork():
                pruned = splitting.prune(repository, job.work, run.spec.toolchain)
                self.results.keep(pruned.tests, pruned.change)
                return pruned
            case jobs.RevertWork():
                reverted = reverting.revert_parts(repository, job.work)
                self.results.keep(*(each for trees in reverted.parts.values() for each in trees))
                return reverted
            case jobs.MutateWork():
                mutated = mutating.mutate(repository, job.work, run.spec.toolchain)
                self.results.keep(*mutated.mutants)
                return mutated
            case jobs.AddTestWork():
                added = adding_tests.add_test(repository, job.work, run.spec.toolchain, self.secrets)
                self.results.keep(*added.trees)
                return added
            case jobs.LocateWork():
                return locating.locate(repository, job.work)
            case jobs.DifferenceWork():
                return self._compare_versions(job.work)
            case jobs.MergeWork(base=base, on=ours, theirs=theirs):
                merged, conflicts = merging.merge(repository, base.commit, ours.commit, theirs.commit)
                self.results.keep(merged)
                return jobs.Merged(snapshot=merged, conflicts=conflicts)
            case jobs.DiffWork(since=since, to=to):
                patch = repository.diff(since, to.commit)
                self.results.store("diff", patch)
                return jobs.Diffed(patch=patch)
            case jobs.PushWork():
                return self.remote.push(run, job, job.work)
            case jobs.CiWork():
                return self.remote.ci(run, job.work)
            case jobs.AdoptWork():
                return self._adopt()
            case jobs.BaseWork():
                found = look_at_base(self.remote, run, job.work)
                if isinstance(found, CaughtUp):
                    trees = found.merged.trees
                    self.results.keep(trees.base, trees.tests, trees.work)
                return found
            case jobs.MarkersWork(trees=trees):
                return catching_up.markers_in(repository, trees)

    def _run(self, work: jobs.RunnerWork) -> jobs.Outcome:
        spec = self._prepare(work)
        if isinstance(spec, JobError):
            return spec
        heartbeat: Heartbeat = partial(self.job_claims.heartbeat, self.claim)
        if isinstance(spec, AgentSpec):
            spec = self.job_claims.resuming(self.claim, spec)
            heartbeat = self.attachments.following(heartbeat, self.claim)
        repository, source = self.remote.repository.path, self.remote.source(self.claim.run)
        result = self.runner.run(spec, repository, heartbeat, source)
        self.attachments.note_refusals(self.claim.run, result)
        outcome = self.results.outcome(result)
        if result.bundle and _was_not_taken_in(outcome):
            # The agent has been paid, so only its result is taken in again.
            return self._on_sound_cache(partial(self.results.outcome, result), _was_not_taken_in)
        return outcome

    def _compare_versions(self, work: jobs.DifferenceWork) -> jobs.Differed:
        files, patch = differences.between(self.remote.repository, work)
        patch = redact(patch, self.results.secrets)
        self.results.store("diff", patch)
        short = patch if len(patch.encode()) <= MAX_PATCH_IN_ROUND else ""
        return jobs.Differed(files=files, patch=short, source=self.claim.job.key)

    def _adopt(self) -> Adoption | jobs.Unmoved | JobError:
        run, repository, git_remote = self.claim.run, self.remote.repository, self.remote.git_remote()
        branch, target = run.branch, run.spec.subject.target
        if branch.head is None:
            return jobs.Unmoved()
        head = repository.fetch(git_remote, f"refs/heads/{branch.name}")
        if head is None:
            return JobError(
                cause="git",
                message=Message("The branch {branch} was deleted. Restore it to go on.", branch.name),
            )
        if head == branch.head:
            return jobs.Unmoved()
        adoption = merging.adopt(
            repository,
            run.trees,
            old_head=branch.head,
            new_head=head,
            target_tip=repository.fetch(git_remote, f"refs/heads/{target}") or run.spec.origin,
            documents=[DOCUMENTS + run.plan.artifact(stage) for stage in run.plan.stages if branch.own],
            toolchain=run.spec.toolchain,
        )
        self.results.keep(adoption.trees.base, adoption.trees.tests, adoption.trees.work)
        return adoption.model_copy(update={"plan": saved_plan(repository, adoption.trees.work.commit, run)})


def _delay_in(outcome: object) -> Unavailable | None:
    """A rate limit, or a 401 or 403 that may pass. Neither stops a run."""
    problem = outcome.problem if isinstance(outcome, jobs.Pushed) else outcome
    if not (isinstance(problem, JobError) and problem.cause == "github" and problem.retry_after):
        return None
    return Throttled(problem.retry_after) if problem.message == RATE_LIMITED else Denied(problem.message)


def _may_be_damage(outcome: object) -> bool:
    """These are the ways in which git's failures are reported, and not raised."""
    if isinstance(outcome, jobs.Answered) and outcome.usage == Usage():
        outcome = outcome.problem
    if isinstance(outcome, jobs.Blocked):
        return "unpack" in outcome.refusal
    return isinstance(outcome, JobError) and outcome.cause == "git"


def _was_not_taken_in(outcome: object) -> bool:
    return isinstance(outcome, jobs.Answered) and (
        outcome.refusal == quarantine.DAMAGED or _may_be_damage(outcome.problem)
    )


def _commits_in(value: object) -> Iterator[str]:
    if isinstance(value, Snapshot):
        yield value.commit
    elif isinstance(value, BaseModel | list):
        for part in value if isinstance(value, list) else vars(value).values():
            yield from _commits_in(part)
