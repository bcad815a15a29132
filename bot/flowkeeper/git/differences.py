"""The difference between two versions of a stage's work: its files, and its document."""

from difflib import unified_diff

from flowkeeper.engine.jobs import DifferenceWork
from flowkeeper.git.objects import printable
from flowkeeper.git.repository import Repository


def between(repository: Repository, work: DifferenceWork) -> tuple[list[str], str]:
    """The files that differ, and the patch."""
    files = [printable(each.path) for each in repository.changes(work.since.commit, work.to.commit)]
    names = f"a/{work.document}", f"b/{work.document}"
    lines = unified_diff(work.old.splitlines(), work.new.splitlines(), *names, lineterm="")
    return files, repository.diff(work.since.commit, work.to.commit) + "".join(f"{each}\n" for each in lines)
