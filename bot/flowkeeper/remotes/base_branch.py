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
    return (_obstacle(repository, run, caught) or caught) if caught else Unmoved()


def _obstacle(repository: Repository, run: Run, caught: CaughtUp) -> LeftBehind | None:
    head, merged = run.branch.head, caught.merged.trees.work
    entries = repository.entries(merged.commit, caught.conflicts)
    links = {path for path, entry in entries.items() if entry.mode == SUBMODULE or path == ".gitmodules"}
    if out_of_reach := [path for path in caught.conflicts if is_protected(path) or path in links]:
        return LeftBehind(reason="protected", paths=out_of_reach)
    if head is None:
        # The branch will simply begin at the tip.
        return None
    if run.spec.rules.linear:
        return LeftBehind(reason="linear")
    # GitHub counts what a merge brings in as the pusher's change, and the App has no `workflows` permission.
    changed = (printable(change.path) for change in repository.changes(head, merged.tree))
    workflows = [path for path in changed if path.startswith(WORKFLOWS)]
    return LeftBehind(reason="workflows", paths=workflows) if workflows else None
