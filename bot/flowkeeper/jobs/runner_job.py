"""What a runner is given for a job, and what is made of its result. Both are the same for every runner."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from flowkeeper.engine import jobs
from flowkeeper.engine.protocol import AgentSpec, JobError, JobResult, JobSpec
from flowkeeper.engine.run import Run
from flowkeeper.engine.stages import budget
from flowkeeper.executors.routes import UnusableModel
from flowkeeper.git.repository import GitError
from flowkeeper.jobs.facts import facts_for
from flowkeeper.jobs.objects import JobObjects
from flowkeeper.jobs.prompts import spec_for
from flowkeeper.jobs.results import Acceptor
from flowkeeper.runs.earlier_runs import PlanTooLong, read_plan
from flowkeeper.settings import Settings


@dataclass(frozen=True)
class RunnerJob:
    settings: Settings
    secrets: Sequence[str]
    objects: JobObjects
    work: jobs.RunnerWork

    def spec(self) -> JobSpec | JobError:
        claim = self.objects.claim
        dollars, restore_patch, facts = 0.0, "", None
        run = self._with_plan_reread()
        if isinstance(self.work, jobs.AgentWork) and claim.job.runs_on != "external":
            spent_today = self.objects.job_claims.spent_today(claim.run.spec.subject.installation)
            left_today = self.settings.daily_dollars - spent_today
            if left_today <= 0:
                return self._spent_for_today
            dollars = min(left_today, self._allowed - claim.carried.cost)
        if isinstance(self.work, jobs.AgentWork):
            restore_patch = self._restore_patch()
            facts = facts_for(self.objects.remote.repository, run, claim.job, self.work)
        try:
            spec = spec_for(self.settings, run, claim.job, self.work, dollars, restore_patch, facts)
        except UnusableModel as error:
            return JobError(cause="model", message=str(error))
        if isinstance(spec, AgentSpec):
            self.objects.job_claims.staff(claim, spec)
        return spec

    def outcome(self, result: JobResult) -> jobs.Outcome:
        if self.objects.claim.job.runs_on != "external":
            self.objects.claim.missing = result.missing
        if not isinstance(self.work, jobs.AgentWork):
            return result.problem or result.suite or jobs.Ran(reports=result.commands)
        claim, problem = self.objects.claim, result.problem
        run, claim.usage = claim.run, result.usage
        self.objects.store("artifact", result.artifact)
        self.objects.store("transcript", result.transcript)
        if problem and problem.cause == "cost" and (claim.carried + result.usage).cost < self._allowed:
            problem = self._spent_for_today
        answer = jobs.Answered(
            artifact=result.artifact,
            model=result.model,
            usage=result.usage,
            problem=problem,
            notes_heard=result.notes_heard,
        )
        acceptor, path = Acceptor(self.objects, self.work, self.secrets), run.plan.saves(run.stage)
        answer = answer.model_copy(update=acceptor.omissions(result.left_out))
        try:
            if self.work.purpose == "stage" and path and result.artifact.strip() and not problem:
                return answer.model_copy(update=acceptor.document(path, result.artifact))
            if self.work.purpose == "stage" and run.writes_of(claim.job) != "none" and result.bundle:
                return answer.model_copy(update=acceptor.change(result.bundle))
            return answer
        except GitError as error:
            # This is no outage to wait out: each new try would pay for the agent again.
            return answer.model_copy(update={"problem": JobError(cause="git", message=str(error))})

    @property
    def _allowed(self) -> float:
        claim = self.objects.claim
        return budget.dollars_left(claim.run) if claim.job.dollars is None else claim.job.dollars

    @property
    def _spent_for_today(self) -> JobError:
        return JobError(
            cause="daily-cost", message=f"Today's budget of ${self.settings.daily_dollars:.2f} is spent."
        )

    def _with_plan_reread(self) -> Run:
        """A person may have pushed an edit to the plan since the last job."""
        run, path = self.objects.claim.run, self.objects.claim.run.spec.plan_file
        text = ""
        with suppress(PlanTooLong):
            text = read_plan(self.objects.remote.repository, self.work.on.commit, path) if path else ""
        if not text:
            return run
        task = [
            each.model_copy(update={"text": text}) if each.source == "plan" else each
            for each in run.spec.task
        ]
        return run.model_copy(update={"spec": run.spec.model_copy(update={"task": task})})

    def _restore_patch(self) -> str:
        """An agent can't undo its edits to frozen files without knowing what they held."""
        run = self.objects.claim.run
        feedback = run.state.feedback
        if not feedback or feedback.name not in ("tests-edited", "config-edited", "pins-edited"):
            return ""
        between = run.trees.work.commit, run.trees.tests.commit
        patch = self.objects.remote.repository.git(
            "diff-tree", "--patch", "--binary", *between, "--", *feedback.names
        )
        return patch.decode(errors="replace")
