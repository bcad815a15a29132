"""The named ways in which work falls short. `publish` has the words for each."""

from typing import Literal

from flowkeeper.engine.protocol import Case, Data

FaultName = Literal[
    # In the new tests
    "no-new-test", "new-tests-unloadable", "new-tests-not-run", "new-tests-pass", "new-tests-remove",
    "new-tests-cannot-run", "new-tests-failed-already", "new-tests-mask",
    # In the change
    "tests-edited", "config-edited", "still-failing", "tests-fail", "tests-lost", "needs-edited-tests",
    "unloadable", "suite-exit", "zero-tests", "checks-fail", "command-fails", "exit-codes-only",
    "cannot-run", "ci-fails",
    # In a stage's answer
    "empty-artifact", "no-verdict", "no-change", "refused", "verdict", "criteria", "critic",
    # Not the agent's doing
    "conflict", "interrupted",
]  # fmt: skip


class Fault(Data):
    name: FaultName
    # The tests, files or commands at fault.
    names: list[str] = []
    cases: list[Case] = []
    log: str = ""

    @property
    def in_new_tests(self) -> bool:
        return self.name == "no-new-test" or self.name.startswith("new-tests-")


class Failed(Exception):
    """Raised by a step to end its stage's attempt."""

    def __init__(self, fault: Fault) -> None:
        self.fault = fault


class Unproven(Failed):
    """A failure of the proof, which a person may waive once the loops are spent."""
