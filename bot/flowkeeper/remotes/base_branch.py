"""Looks at a run's base branch, and merges it in where that is due and could be pushed."""

from flowkeeper.engine.branch.upstream import CaughtUp, LeftBehind
from flowkeeper.engine.jobs import BaseWork, Unmoved
from flowkeeper.engine.run import Run
from flowkeeper.git.catching_up import catch_up
from flowkeeper.git.dropping import is_protected
from flowkeeper.git.objects import SUBMODULE, printable
from flowkeeper.git.repository import Repository
from flowkeeper.remotes.remote import Remote

WORKFLOWS = ".github/workflows/"


def look_at_base(remote: Remote, run: Run, work: BaseWork) -> CaughtUp | LeftBehind | Unmoved:
    repository, branch = remote.repository, run.branch
    tip = remote.repository.fetch(remote.git_remote(), f"refs/heads/{run.spec.subject.target}")
    taken_in = filter(None, (branch.head or branch.parent, run.upstream.unpushed))
    fork = tip and repository.merge_base(tip, *taken_in)
    if not tip or not fork or fork == tip:
        return Unmoved()
    marks_tests = any(map(run.plan.reproduces, run.plan.stages))
    caught = catch_up(repository, work.trees, fork, tip, always=work.always, marks_tests=marks_tests)
    return (_obstacle(remote, run, caught) or caught) if caught else Unmoved()


def changed_workflows(repository: Repository, old: str, new: str) -> list[str]:
    changed = (printable(change.path) for change in repository.changes(old, new))
    return [path for path in changed if path.startswith(WORKFLOWS)]


def workflows_unlike_default(remote: Remote, run: Run, tree: str) -> list[str]:
    """GitHub takes these for the change of whoever creates a branch, even one that is merely behind."""
    default = remote.repository.fetch(remote.git_remote(), f"refs/heads/{run.spec.subject.default_branch}")
    return changed_workflows(remote.repository, default, tree) if default else []


def _obstacle(remote: Remote, run: Run, caught: CaughtUp) -> LeftBehind | None:
    repository, head, merged = remote.repository, run.branch.head, caught.merged.trees.work
    entries = repository.entries(merged.commit, caught.conflicts)
    links = {path for path, entry in entries.items() if entry.mode == SUBMODULE or path == ".gitmodules"}
    if out_of_reach := [path for path in caught.conflicts if is_protected(path) or path in links]:
        return LeftBehind(reason="protected", paths=out_of_reach)
    # An issue's new branch will simply begin at the tip.
    if run.spec.rules.linear and (head or run.spec.subject.kind != "issue"):
        return LeftBehind(reason="linear")
    if head:
        # What a merge brings in counts as the pusher's change, and the App has no `workflows` permission.
        workflows = changed_workflows(repository, head, merged.tree)
    else:
        workflows = run.upstream.stale_workflows and workflows_unlike_default(remote, run, merged.tree)
    return LeftBehind(reason="workflows", paths=workflows) if workflows else None
