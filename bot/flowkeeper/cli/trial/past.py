"""The repository as it was before a fix. Its path is part of the key of setup's result, so none is shared."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from flowkeeper.caching import cached_property
from flowkeeper.cli.revisions import CommittedChange
from flowkeeper.engine.jobs import Blocked, Job, Moved, Pushed, PushWork
from flowkeeper.engine.run import Run
from flowkeeper.git import checkout
from flowkeeper.git.repository import GitRemote
from flowkeeper.git.source import Source
from flowkeeper.remotes.remote import CheckoutRemote
from flowkeeper.settings import Settings


@dataclass(frozen=True)
class PastRemote(CheckoutRemote):
    """`folder` is the host's copy itself, so a run's branch goes there and not to the person's `root`."""

    root: Path

    def fill(self, change: CommittedChange) -> None:
        """A sandbox gets the parent's history with its tags, so those that were written later must go."""
        repository = self.repository
        repository.fetch(GitRemote(str(self.root)), change.since)
        fixed_at = int(checkout.ask(self.root, "rev-list", "-1", "--timestamp", change.commit).split()[0])
        listing = repository.git("for-each-ref", "--format=%(refname) %(taggerdate:unix)", "refs/tags")
        written = (line.partition(" ") for line in os.fsdecode(listing).split("\n")[:-1])
        later = [ref for ref, _, seconds in written if int(seconds or 0) >= fixed_at]
        repository.git(
            "update-ref", "--stdin", stdin=os.fsencode("".join(f"delete {ref}\n" for ref in later))
        )

    @cached_property
    def _source(self) -> Source:
        """Submodules and LFS content come from the checkout. The name of its branch may describe the fix."""
        source = Source.of_checkout(self.settings, self.root)
        current = checkout.ask(self.root, "branch", "--show-current")
        first = [name for name in source.branches if name != current or name in ("main", "master")][:1]
        return replace(source, branches={name: source.branches[name] for name in first})

    def push(self, run: Run, job: Job, work: PushWork) -> Pushed | Blocked | Moved:
        # With our source, new LFS content would be written to the checkout.
        return CheckoutRemote(self.repository, self.folder, self.secrets, self.settings).push(run, job, work)


def without_the_present(settings: Settings, root: Path) -> Settings:
    """The checkout holds the fix, and so may a package cache, the web, or whatever an MCP server reads."""
    git_folder = root / checkout.ask(root, "rev-parse", "--git-common-dir")
    worktrees = checkout.ask(root, "worktree", "list", "--porcelain").split("\n")
    others = [line.removeprefix("worktree ") for line in worktrees if line.startswith("worktree ")]
    hidden = ":".join(filter(None, [settings.sandbox_hidden, str(root), str(git_folder), *others]))
    return settings.model_copy(
        update={"sandbox_hidden": hidden, "sandbox_caches": {}, "web_search": False, "mcp_servers": {}}
    )
