"""What a runner is given for a job, and what is made of its result. Both are the same for every runner."""

from collections.abc import Sequence
from dataclasses import dataclass

from flowkeeper.engine import budget, jobs
from flowkeeper.engine.protocol import JobResult, JobSpec, Problem, Snapshot
from flowkeeper.executors.routes import UnusableModel
from flowkeeper.git import merging, policy
from flowkeeper.git.repository import GitError
from flowkeeper.service.materials import Materials
from flowkeeper.service.prompts import spec_for
from flowkeeper.settings import Settings


@dataclass(frozen=True)
class Briefing:
    settings: Settings
    secrets: Sequence[str]
    materials: Materials
    work: jobs.RunnerWork

    def spec(self) -> JobSpec | Problem:
        claim = self.materials.claim
        dollars, restore_patch = 0.0, ""
        if isinstance(self.work, jobs.AgentWork):
            spent_today = self.materials.desk.spent_today(claim.run.charter.subject.installation)
            left_today = self.settings.daily_dollars - spent_today
            if left_today <= 0:
                return self._spent_for_today
            dollars = min(left_today, budget.dollars_left(claim.run) - claim.carried.cost)
            restore_patch = self._restore_patch()
        try:
            return spec_for(self.settings, claim.run, self.work, dollars, restore_patch)
        except UnusableModel as error:
            return Problem(cause="model", message=str(error))

    def outcome(self, result: JobResult) -> jobs.Outcome:
        if not isinstance(self.work, jobs.AgentWork):
            return result.problem or result.suite or jobs.Ran(reports=result.commands)
        claim, problem = self.materials.claim, result.problem
        run, claim.usage = claim.run, result.usage
        self.materials.store("artifact", result.artifact)
        self.materials.store("transcript", result.transcript)
        if (
            problem
            and problem.cause == "cost"
            and (claim.carried + result.usage).cost < budget.dollars_left(run)
        ):
            problem = self._spent_for_today
        answer = jobs.Answered(
            artifact=result.artifact,
            model=result.model,
            usage=result.usage,
            problem=problem,
            notes_heard=result.notes_heard,
        )
        if self.work.purpose != "stage" or run.plan.writes(run.stage) == "none" or not result.bundle:
            return answer
        try:
            return answer.model_copy(update=self._accept(result.bundle, self.work.on))
        except GitError as error:
            # This is no outage to wait out: each new try would pay for the agent again.
            return answer.model_copy(update={"problem": Problem(cause="git", message=str(error))})

    @property
    def _spent_for_today(self) -> Problem:
        return Problem(
            cause="daily-cost", message=f"Today's budget of ${self.settings.daily_dollars:.2f} is spent."
        )

    def _accept(self, bundle: bytes, parent: Snapshot) -> dict[str, object]:
        run, repository = self.materials.claim.run, self.materials.home.repository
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
        self.materials.keep(change.snapshot, merged)
        self.materials.store("artifact", change.withheld_patch, ".patch")
        return {"change": change, "merged": merged}

    def _restore_patch(self) -> str:
        """An agent can't undo its edits to frozen files without knowing what they held."""
        run = self.materials.claim.run
        feedback = run.state.feedback
        if not feedback or feedback.name not in ("tests-edited", "config-edited"):
            return ""
        between = run.trees.work.commit, run.trees.tests.commit
        patch = self.materials.home.repository.git(
            "diff-tree", "--patch", "--binary", *between, "--", *feedback.names
        )
        return patch.decode(errors="replace")
