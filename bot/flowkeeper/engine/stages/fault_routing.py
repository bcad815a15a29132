"""Which stage a fault goes back to."""

import re
from collections.abc import Iterable

from flowkeeper.definitions.flow import Stage
from flowkeeper.engine.check_failures import CheckFailure
from flowkeeper.engine.run import Run
from flowkeeper.engine.stages.routing import attempt_key

# The change may be right, and the tests wrong.
_AGAINST_TESTS = ("old-tests-broken", "tests-edited", "pins-edited", "needs-edited-tests")
# What these find may be in any file.
_ANYWHERE = ("checks-fail", "command-fails", "ci-fails", "verdict")


def judge(run: Run) -> Stage:
    """The stage whose loop applies. A gate fails only in the verification at hand-over."""
    return run.plan.verifier if run.step.action == "gate" and run.plan.verifier else run.stage


def named_in(text: str, paths: Iterable[str]) -> list[str]:
    """The paths that the text gives, whole or by their last part."""
    names = ((path, re.escape(path.rpartition("/")[2])) for path in paths)
    return [path for path, name in names if re.search(rf"(?<![\w.-]){name}(?![\w-]|\.\w)", text)]


def author_of_tests(run: Run, text: str = "") -> Stage | None:
    """The stage that wrote the protected tests. Of several, the one whose file the text names."""
    authors = [each for each in run.plan.stages if run.plan.reproduces(each) and run.stages[each.id].attempts]
    named = (each for each in authors if named_in(text, run.stages[each.id].changed))
    return next(named, authors[0] if authors else None)


def is_repeat(run: Run, stage: Stage, fault: CheckFailure) -> bool:
    """A person or a command may depend on more than the tree, so only an agent can repeat itself."""
    return stage.agent is not None and attempt_key(run, stage, fault) in run.stages[stage.id].given


def stage_at_fault(run: Run, fault: CheckFailure) -> Stage | None:
    """The stage that answers for a fault of the current step."""
    return next(iter(stages_at_fault(run, fault)), None)


def stages_at_fault(run: Run, fault: CheckFailure) -> list[Stage]:
    """Each gets its turn once those before it have left the tree as it was."""
    if fault.name == "ci-wording":
        return _shipper(run, fault)
    files = {case.file for case in fault.cases if case.file}
    text = "\n".join([*sorted(files), *fault.names, fault.log])
    author, usual = author_of_tests(run, text), _usual(run)
    if author and fault.in_new_tests:
        return [author]
    if not usual or not author or usual not in run.plan.later(author):
        return [usual] if usual else []
    written = run.stages[author.id].changed
    if fault.name in _ANYWHERE and files.intersection(written).difference(run.stages[usual.id].changed):
        return [author, usual]
    may_be_in_tests = fault.name in _AGAINST_TESTS or (fault.name in _ANYWHERE and named_in(text, written))
    return [usual, author] if may_be_in_tests and not run.tests_waived_by else [usual]


def _usual(run: Run) -> Stage | None:
    if named := run.plan.find(judge(run).on_fail):
        return named
    begun = [stage for stage in run.plan.writers() if run.stages[stage.id].status != "pending"]
    return begun[-1] if begun and run.step.action == "gate" else None


def _shipper(run: Run, fault: CheckFailure) -> list[Stage]:
    """On a person's pull request, the title and their own commits are theirs."""
    shipper, branch = run.plan.shipper, run.branch
    is_ours = branch.own or (branch.own_commits and "commit" in f"{fault.names} {fault.log}".lower())
    return [shipper] if shipper and is_ours and run.stages[shipper.id].attempts else []
