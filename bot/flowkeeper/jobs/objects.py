"""A claimed job's commits and large results, on their way between the host's repository and the database."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from pydantic import BaseModel

from flowkeeper.engine.data import Snapshot
from flowkeeper.engine.run import Run
from flowkeeper.git.repository import GitError
from flowkeeper.jobs.claims import Claim, JobClaims
from flowkeeper.remotes.remote import Remote
from flowkeeper.store.blobs import Blob, Kind


@dataclass(frozen=True)
class JobObjects:
    job_claims: JobClaims
    remote: Remote
    claim: Claim
    results: list[Blob] = field(default_factory=list)

    @property
    def refs(self) -> list[str]:
        return refs_of(self.claim.run)

    def restore_commits(self) -> None:
        run = self.claim.run
        wanted = {*_commits_in([self.claim.job.work, run.trees, run.landings]), run.spec.base.commit}
        wanted |= {run.spec.origin, run.branch.head or run.spec.origin}
        restore(self.job_claims, self.remote, run, wanted, self.refs)

    def keep(self, *snapshots: Snapshot | None) -> None:
        commits = [snapshot.commit for snapshot in snapshots if snapshot]
        self.store("bundle", self.remote.repository.export(commits, self.claim.run.spec.base.commit))

    def store(self, kind: Kind, content: str | bytes, suffix: str = "") -> None:
        if content:
            data = content.encode(errors="replace") if isinstance(content, str) else content
            self.results.append(Blob(kind, self.claim.job.key + suffix, data))


def refs_of(run: Run) -> list[str]:
    """Between them, these lead to every commit of the run's that we didn't make."""
    subject, branch = run.spec.subject, run.branch.name
    if subject.kind == "checkout":
        return ["HEAD", f"refs/heads/{branch}"]
    pull = [f"refs/pull/{subject.number}/head"] if subject.kind != "issue" else []
    return [f"refs/heads/{subject.target}", *pull, *([f"refs/heads/{branch}"] if branch else [])]


def restore(job_claims: JobClaims, remote: Remote, run: Run, wanted: set[str], refs: list[str]) -> None:
    """The host's copy of the repository is only a cache of the remote and of the stored bundles."""
    repository = remote.repository

    def restore_bundles() -> None:
        for bundle in job_claims.bundles(run.id):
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
    restore_bundles()


def _commits_in(value: object) -> Iterator[str]:
    if isinstance(value, Snapshot):
        yield value.commit
    elif isinstance(value, BaseModel | list):
        for part in value if isinstance(value, list) else vars(value).values():
            yield from _commits_in(part)
