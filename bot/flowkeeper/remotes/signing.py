"""A push whose commit GitHub signs. Such a commit differs each time, so one that has landed is looked for."""

from dataclasses import dataclass, field
from itertools import takewhile

from flowkeeper.caching import cached_property
from flowkeeper.git import pushing
from flowkeeper.github.client import Denied, Refused
from flowkeeper.github.git_data import GitData
from flowkeeper.github.repo import Repo
from flowkeeper.remotes.base_branch import workflows_unlike_default
from flowkeeper.remotes.remote import Pusher

NOT_SIGNED = "GitHub did not sign the App's commit. On Enterprise Server, turn on web commit signing."
# Its tree, parents and message, which names the run: all but who made it and when.
_SUBSTANCE = "%T %P %B"


@dataclass(frozen=True)
class SigningPusher(Pusher):
    repo: Repo = field(kw_only=True)

    @cached_property
    def _data(self) -> GitData:
        return GitData(self.repo, self.remote.repository)

    def commit(self) -> str:
        """Raises PushRefused."""
        repository, draft = self.remote.repository, super().commit()
        if draft == self.parent:
            return draft
        if landed := self._landed(draft):
            return landed
        tree, *parents = repository.describe(draft, "%T %P").split()
        self._data.upload_tree(tree, parents)
        signed = self._data.signed_commit(tree, parents, repository.describe(draft, "%B"))
        if signed is None:
            raise pushing.PushRefused(NOT_SIGNED)
        return signed

    def _landed(self, draft: str) -> str | None:
        repository, own = self.remote.repository, self.run.branch.name
        names = [own] if own else (name for name, _ in takewhile(lambda each: each[1], self.names()))
        wanted = repository.describe(draft, _SUBSTANCE)
        heads = filter(None, map(self._head_of, names))
        return next((head for head in heads if repository.describe(head, _SUBSTANCE) == wanted), None)

    def move(self, branch: str, commit: str) -> None:
        # GitHub checks only for a fast-forward, which would bring back commits that a person has dropped.
        if self._is_at(branch, commit):
            return
        if self.work.replaces:
            # The API can force a branch only blindly, which would lose a push that came just before.
            self.remote.repository.fetch(self.remote.git_remote(), commit)
            super().move(branch, commit)
            return
        try:
            self._data.move_branch(branch, commit, create=self.work.expected is None)
        except Denied as denied:
            # The 403 for a new branch's workflow files reads like one that passes, but waiting won't help.
            is_new = denied.status == 403 and self.work.expected is None
            if is_new and workflows_unlike_default(self.remote, self.run, self.work.work.tree):
                raise pushing.PushRefused(str(denied)) from None
            raise
        except Refused as refused:
            if not self._is_at(branch, commit):
                raise pushing.PushRefused(str(refused)) from None
        # Later jobs need the commit.
        self._head_of(branch)

    def _is_at(self, branch: str, commit: str) -> bool:
        """Raises Moved when the branch is neither there nor where it was expected."""
        head = self._head_of(branch)
        if head not in (commit, self.work.expected):
            raise pushing.BranchElsewhere(head)
        return head == commit

    def _head_of(self, branch: str) -> str | None:
        return self.remote.repository.fetch(self.remote.git_remote(), f"refs/heads/{branch}")
