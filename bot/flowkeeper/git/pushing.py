"""Makes the commits that people see, and moves a remote branch forward to them."""

import os
import re
from datetime import datetime

from flowkeeper.engine.data import Snapshot
from flowkeeper.git import partial_clones, program
from flowkeeper.git.committing import commit_on
from flowkeeper.git.objects import FILE, Author, Content
from flowkeeper.git.remote import ANY_OWNER
from flowkeeper.git.repository import GitError, GitRemote, Repository, valid_branch

__all__ = ["Author", "BranchElsewhere", "PushDenied", "PushRefused", "make_commit", "push"]

# A person's own configuration could run a hook, or update their working tree, when we push to their checkout.
_QUIET_RECEIVER = (
    f"{ANY_OWNER} -c core.hooksPath={os.devnull} -c receive.denyCurrentBranch=refuse"
    " -c receive.autoGc=false receive-pack"
)
_REJECTION = re.compile(r"\[remote rejected\] \((.*)\)")
_PASSING_FAULT = re.compile(r"internal server error|unpacker error|timed? ?out", re.IGNORECASE)


class BranchElsewhere(Exception):
    """The branch is not where it was expected. `head` is None when it has been deleted."""

    def __init__(self, head: str | None) -> None:
        super().__init__(f"The branch has moved to {head}." if head else "The branch has been deleted.")
        self.head = head


class PushRefused(Exception):
    """The remote's rules or permissions forbid the push, so trying again won't help."""


class PushDenied(PushRefused):
    """For the token, whatever the push holds."""


def make_commit(
    repository: Repository,
    *,
    tree: str,
    documents: dict[str, str],
    parent: str,
    message: str,
    author: Author,
    when: datetime,
    merges: str | None = None,
) -> Snapshot:
    """The tree plus the documents, on `parent`; or `parent` itself, if it already holds just that."""
    edits = {path: Content(FILE, text.encode(errors="replace")) for path, text in documents.items()}
    # A person may have merged that commit in already.
    merges = merges if merges and repository.merge_base(parent, merges) != merges else None
    return commit_on(repository, parent, edits, message, tree=tree, author=author, when=when, merges=merges)


def push(
    repository: Repository,
    remote: GitRemote,
    commit: str,
    branch: str,
    expected: str | None,
    *,
    replaces: bool = False,
) -> None:
    """Moves the branch from `expected` (None: it must not exist). Repeating it is harmless.

    It only moves forward, unless the commit `replaces` some of ours.
    """
    if not valid_branch(branch):
        raise PushRefused(f"Git does not allow a branch named {branch!r}.")
    if expected and not replaces and repository.merge_base(expected, commit) != expected:
        raise GitError(f"Pushing {commit[:7]} would discard commits on {branch}, so it was not pushed.")
    ref = f"refs/heads/{branch}"
    # The lease makes the comparison atomic, so that nobody's push is overwritten.
    options = ["--porcelain", f"--force-with-lease={ref}:{expected or ''}"]
    if remote.is_local:
        # A partial clone may lack the files that a thin pack builds on.
        options += f"--receive-pack={_QUIET_RECEIVER}", "--no-thin"
    # Where the checkout has no branch that we know, git would send a history that our copy only partly has.
    config = remote.config | {"push.negotiate": str(partial_clones.is_partial(repository.path))}
    done = program.run(
        repository.path, "push", *options, remote.address, f"{commit}:{ref}",
        config=config, ok=(0, 1, 128),
    )  # fmt: skip
    if done.returncode == 0:
        return
    report, errors = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
    if "returned error: 403" in errors:
        raise PushDenied(_explain("no permission to push", errors))
    head = repository.remote_branches(remote, branch).get(branch)
    if head == commit:
        return
    if head != expected:
        raise BranchElsewhere(head)
    rejection = _REJECTION.search(report)
    if rejection and not _PASSING_FAULT.search(rejection[1]):
        raise PushRefused(_explain(rejection[1], errors))
    raise program.failure("push", done.stderr, repository.path)


def _explain(reason: str, errors: str) -> str:
    said = [
        line.removeprefix("remote:").strip() for line in errors.splitlines() if line.startswith("remote:")
    ]
    return "\n".join([f"The push was refused: {reason}.", *filter(None, said)])[:2000]
