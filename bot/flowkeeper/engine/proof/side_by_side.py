"""Which of a proof's runs go on at once. A run that judges a failure is never among them."""

from dataclasses import replace

from flowkeeper.engine.data import Snapshot
from flowkeeper.engine.jobs import Split
from flowkeeper.engine.proof.suite import SuiteRuns
from flowkeeper.engine.proof.unneeded import reverted_parts

# Of the search for unneeded parts, which is wasted if nothing is proven.
EARLY_PARTS = 4


def start_together(suite: SuiteRuns, split: Split, work: Snapshot) -> None:
    """The longest go first. The witnesses' second failure is left to run alone."""
    if not suite.may_run_together:
        return
    works = [suite.planned(split.change), suite.planned(work)]
    # A failure on the base excuses one with the change, so load must not be its cause.
    works.append(suite.first_look.model_copy(update={"must_pass": True}))
    if (forms := split.old_forms) is None:
        works.append(suite.planned(split.old))
    elif forms.files:
        works.append(suite.for_old_forms(forms).planned(split.old, forms.files))
    if split.tests and suite.narrows:
        own = replace(suite, only=split.touched)
        parts = [without[0] for without in reverted_parts(suite, split).parts.values()]
        works.append(own.planned(split.change, split.tests).model_copy(update={"must_pass": True}))
        works += [own.planned(tree, split.tests) for tree in (split.before, *parts[:EARLY_PARTS])]
    suite.run_together(works)
