"""What the host finds when it looks at git trees for the engine."""

from flowkeeper.engine.data import Data, Sentence, Snapshot


class Accepted(Data):
    """An agent's change, after policy."""

    snapshot: Snapshot
    changed: list[str] = []
    # Those of them that are new, and those that are gone.
    added: list[str] = []
    deleted: list[str] = []
    # Paths left out, each with the reason.
    dropped: dict[str, Sentence] = {}
    # The left-out changes to protected paths, for a person to apply.
    withheld_patch: str = ""
    # The snapshot with that patch applied. It is only ever linted and worked on, never pushed.
    proposed: Snapshot | None = None


class Comparison(Data):
    """The three trees of a proof, side by side: the base, the base with the new tests, and the fix."""

    # Files that differ between the base and the tests.
    new_tests: list[str]
    # The names of the tests that differ there. Empty: any test in those files may.
    touched: list[str] = []
    # Files that differ between the tests and the fix.
    changed: list[str] = []
    # Those of the new tests whose added lines the fix changed, and the new ones that it changed at all.
    edited_tests: list[str] = []
    # Those in which it changed only layout.
    reformatted: list[str] = []
    # The test runner's configuration that the fix changed.
    edited_config: list[str] = []
    # When the fix changed test files: the fix with those put back, which has to pass too.
    with_tests_restored: Snapshot | None = None


class OldForms(Data):
    """The old tests that a change's own suite does not run as they stood, or runs after its new ones."""

    files: list[str] = []
    # Their names. Empty: all in those files.
    tests: list[str] = []
    # The names of those that the change edits.
    changed: list[str] = []


class Trees(Data):
    base: Snapshot
    # The base with the new tests and without the fix.
    tests: Snapshot
    work: Snapshot


class Adoption(Data):
    """A person's push, merged into the run's trees."""

    head: str
    # The pushed tree without our documents.
    pushed_tree: str
    trees: Trees
    # Files where their change replaced our unpushed one.
    conflicts: list[str] = []
    # The new text of our documents that they edited, by path.
    documents: dict[str, str] = {}
    # The run's plan as it now reads, in a repository that keeps its plans.
    plan: str = ""
