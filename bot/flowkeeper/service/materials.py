"""A claimed job's commits and large results, on their way between the host's repository and the database."""

from dataclasses import dataclass, field

from flowkeeper.engine.protocol import Snapshot
from flowkeeper.service.desk import Claim, Desk
from flowkeeper.service.homes import Home
from flowkeeper.store.blobs import Blob, Kind


@dataclass(frozen=True)
class Materials:
    desk: Desk
    home: Home
    claim: Claim
    results: list[Blob] = field(default_factory=list)

    @property
    def refs(self) -> list[str]:
        """Between them, these lead to every commit of the run's that we didn't make."""
        subject, branch = self.claim.run.charter.subject, self.claim.run.branch.name
        if subject.kind == "checkout":
            return ["HEAD", f"refs/heads/{branch}"]
        pull = [f"refs/pull/{subject.number}/head"] if subject.kind != "issue" else []
        return [f"refs/heads/{subject.target}", *pull, *([f"refs/heads/{branch}"] if branch else [])]

    def restore_commits(self) -> None:
        """The host's copy of the repository is only a cache of the remote and of the stored bundles."""
        run, repository = self.claim.run, self.home.repository
        named = {value.commit for _, value in self.claim.job.work if isinstance(value, Snapshot)}
        if all(
            map(repository.has, {*named, run.trees.work.commit, run.branch.head or run.trees.work.commit})
        ):
            return
        for ref in self.refs:
            repository.fetch(self.home.remote(), ref)
        for bundle in self.desk.bundles(run.id):
            repository.restore(bundle)

    def keep(self, *snapshots: Snapshot | None) -> None:
        commits = [snapshot.commit for snapshot in snapshots if snapshot]
        self.store("bundle", self.home.repository.export(commits, self.claim.run.charter.base.commit))

    def store(self, kind: Kind, content: str | bytes, suffix: str = "") -> None:
        if content:
            data = content.encode(errors="replace") if isinstance(content, str) else content
            self.results.append(Blob(kind, self.claim.job.key + suffix, data))
