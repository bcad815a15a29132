"""Judges an agent's fix by the real fix's tests, as one more change for `prove`."""

from collections.abc import Sequence

from flowkeeper.engine.data import Snapshot
from flowkeeper.engine.jobs import SplitWork
from flowkeeper.engine.run import Run
from flowkeeper.git.committing import commit_on
from flowkeeper.git.repository import Repository
from flowkeeper.git.splitting import split, with_tests_from
from flowkeeper.publish.outcome import proof_outcome
from flowkeeper.publish.wording import render
from flowkeeper.text.markdown import plain


def with_real_tests(repository: Repository, real: Run, work: Snapshot) -> Snapshot:
    """One commit on the parent. The agent's own tests, and its changes to the runner's settings, are gone."""
    base, toolchain = real.trees.base, real.spec.toolchain
    changed = (each.path for each in repository.changes(base.tree, real.trees.work.tree))
    # A witness may be an example in a source file's documentation.
    tested = [path for path in changed if path.endswith(".py") and any(path in w for w in _witnesses(real))]
    tests = split(repository, SplitWork(trees=real.trees, tested=tested), toolchain).before
    exchanged = with_tests_from(repository, tests, work, toolchain, tested=tested)
    # The tests' samples may lie among the sources.
    added = {path: new for path, old, new in repository.changes(base.tree, tests.tree) if not old}
    return commit_on(repository, base.commit, added, "Take the real tests", tree=exchanged.tree)


def why_unsolved(real: Run, graded: Run, secrets: Sequence[str]) -> str | None:
    lacking = sorted(_witnesses(real) - _witnesses(graded))
    if graded.proven and not lacking:
        return None
    if lacking and not (graded.stop or graded.ending == "cannot-start"):
        return plain(render("trial", "still_failing", lacking, run=graded))
    return proof_outcome(graded, secrets).reason or graded.status


def _witnesses(run: Run) -> set[str]:
    return set(run.current_proof.witnesses if run.current_proof else ())
