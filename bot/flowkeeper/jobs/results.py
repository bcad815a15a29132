"""Turns a runner's result into an outcome for the engine. Commits go to the database, and come back."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from flowkeeper.definitions.catalog import is_definition
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.definitions.syntax import yaml_events
from flowkeeper.engine.answers.parts import split_replies
from flowkeeper.engine.data import Snapshot
from flowkeeper.engine.jobs import AgentWork, Answered, Outcome, Ran
from flowkeeper.engine.protocol import JobError, JobResult
from flowkeeper.engine.run import Run
from flowkeeper.engine.trees import Accepted
from flowkeeper.git import merging, policy
from flowkeeper.git.committing import commit_on
from flowkeeper.git.dropping import OMISSIONS
from flowkeeper.git.objects import Content
from flowkeeper.git.repository import GitError, Repository
from flowkeeper.jobs.claims import Claim
from flowkeeper.jobs.setup_search import with_candidate
from flowkeeper.remotes.remote import Remote
from flowkeeper.runs.start import catalog_at
from flowkeeper.store import blobs
from flowkeeper.store.blobs import Blob, Kind
from flowkeeper.store.database import Database
from flowkeeper.text.secrets import redact

_GITHUB_YAML = re.compile(r"\.github/.*\.ya?ml")


@dataclass(frozen=True)
class JobResults:
    secrets: Sequence[str]
    repository: Repository
    claim: Claim
    # Stored with the report.
    blobs: list[Blob] = field(default_factory=list)

    def keep(self, *snapshots: Snapshot | None) -> None:
        commits = [snapshot.commit for snapshot in snapshots if snapshot]
        self.store("bundle", self.repository.export(commits, self.claim.run.spec.base.commit))

    def store(self, kind: Kind, content: str | bytes, suffix: str = "") -> None:
        if content:
            data = content.encode(errors="replace") if isinstance(content, str) else content
            self.blobs.append(Blob(kind, self.claim.job.key + suffix, data))

    def outcome(self, result: JobResult) -> Outcome:
        claim, work, problem = self.claim, self.claim.job.work, result.problem
        if claim.job.runs_on != "external":
            claim.missing, claim.versions = result.missing, result.versions
        if not isinstance(work, AgentWork):
            return problem or result.suite or Ran(reports=result.commands)
        run, claim.usage = claim.run, result.usage
        self.store("transcript", result.transcript)
        omitted = {redact(path, self.secrets): why for path, why in result.left_out.items()}
        answer = Answered(
            artifact=result.artifact,
            model=result.model,
            usage=result.usage,
            problem=problem,
            # Notes from between the job's making and this claim were in its prompt.
            notes_read=result.notes_read + claim.notes - claim.job.notes,
            left_out={path: OMISSIONS[why] for path, why in omitted.items() if why != "ignored"},
            ignored=[path for path, why in omitted.items() if why == "ignored"],
        )
        try:
            if work.purpose == "setup":
                answer = with_candidate(self.repository, run, answer, self.secrets)
                if answer.candidate:
                    self.keep(*answer.candidate.spoilt.values())
                return answer
            self.store("artifact", result.artifact)
            path = run.plan.saves(run.stage)
            if work.purpose == "stage" and path and result.artifact.strip() and not problem:
                return answer.model_copy(update={"change": self._save_plan(work, path, result.artifact)})
            if work.purpose == "stage" and run.writes_of(claim.job) != "none" and result.bundle:
                return answer.model_copy(update=self._accept_change(work, result.bundle))
            return answer
        except GitError as error:
            # This is no outage to wait out: each new try would pay for the agent again.
            return answer.model_copy(update={"problem": JobError(cause="git", message=str(error))})

    def _accept_change(self, work: AgentWork, bundle: bytes) -> dict[str, object]:
        """Gives fields of the agent's outcome."""
        claim, run, repository, parent = self.claim, self.claim.run, self.repository, work.on
        scopes = [scope for scope in (run.stage.scope, run.scope_of(claim.job)) if scope]
        try:
            change = policy.accept(
                repository,
                bundle,
                parent,
                writes=run.writes_of(claim.job),
                toolchain=run.spec.toolchain,
                message=f"Stage {run.stage.id}, attempt {run.state.attempts}",
                base=run.trees.base,
                known_secrets=self.secrets,
                scopes=scopes,
                plan_file=run.spec.plan_file,
                doubts=run.doubts,
                is_tester=run.plan.adds_doubts(run.stage),
                propose_onto=(work.parent or parent) if run.lints_proposal(claim.job) else None,
            )
            self._check_definitions(change)
        except (policy.ChangeRefused, DefinitionError) as refused:
            return {"refusal": str(refused)}
        merged, conflicts = None, list[str]()
        if change.changed and run.plan.reproduces(run.stage) and parent != run.trees.work:
            trees = run.trees.model_copy(update={"tests": parent})
            merged, conflicts = merging.merge_tests(repository, trees, change.snapshot, run.spec.toolchain)
        self.keep(change.snapshot, merged, change.proposed)
        self.store("artifact", change.withheld_patch, ".patch")
        return {"change": change, "merged": merged, "conflicts": conflicts}

    def _save_plan(self, work: AgentWork, path: str, artifact: str) -> Accepted:
        text = redact(split_replies(artifact)[0], self.secrets).strip() + "\n"
        file = {path: Content("100644", text.encode(errors="replace"))}
        saved = commit_on(self.repository, work.on.commit, file, "Keep the plan")
        self.keep(saved)
        return Accepted(snapshot=saved, changed=[path] if saved != work.on else [])

    def _check_definitions(self, change: Accepted) -> None:
        """What wouldn't load is not worth offering. No linter need be installed to see that."""
        repository = self.repository
        withheld = repository.changes(change.snapshot.tree, change.proposed.tree) if change.proposed else []
        paths = [each.path for each in withheld if each.new and is_definition(each.path)]
        if paths and change.proposed:
            catalog = catalog_at(repository, change.proposed.commit)
            for path in paths:
                catalog.check_own(path)
        written = {each.path: each.new for each in withheld if each.new and _GITHUB_YAML.fullmatch(each.path)}
        contents = repository.blobs(written.values())
        for path, entry in written.items():
            for _ in yaml_events(path, contents[entry].decode("utf-8-sig", "replace")):
                pass


def refs_of(run: Run) -> list[str]:
    """Between them, these lead to every commit of the run's that we didn't make."""
    subject, branch = run.spec.subject, run.branch.name
    if run.spec.mode == "local":
        return ["HEAD", f"refs/heads/{branch}"]
    pull = [f"refs/pull/{subject.number}/head"] if subject.kind != "issue" else []
    return [f"refs/heads/{subject.target}", *pull, *([f"refs/heads/{branch}"] if branch else [])]


def restore_commits(database: Database, remote: Remote, run: Run, wanted: set[str], refs: list[str]) -> None:
    """The host's copy of the repository is only a cache of the remote and of the stored bundles."""
    repository = remote.repository

    def restore_bundles() -> None:
        with database.reading() as connection:
            bundles = blobs.read(connection, run.id, "bundle")
        for bundle in bundles:
            repository.restore(bundle)

    if repository.has_all(wanted):
        return
    # After a job on another machine, the bundles are usually all that is lacking.
    if repository.has(run.spec.base.commit):
        with suppress(GitError):
            restore_bundles()
        if repository.has_all(wanted):
            return
    for ref in refs:
        repository.fetch(remote.git_remote(), ref)
    # A branch may have been rewritten since, or a person's HEAD moved to another.
    for commit in {run.spec.origin, run.spec.base.commit}:
        if not repository.has(commit):
            with suppress(GitError):
                repository.fetch(remote.git_remote(), commit)
    restore_bundles()
