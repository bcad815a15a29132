"""The named ways in which work falls short. `publish` has the words for each."""

from typing import Literal

from flowkeeper.engine.data import Data, Sentence
from flowkeeper.engine.protocol import Case, CommandReport
from flowkeeper.engine.toolchain import command_name

CheckFailureName = Literal[
    # In the new tests
    "no-new-test", "new-tests-unloadable", "new-tests-not-run", "new-tests-pass", "new-tests-unsteady",
    "new-tests-name-additions", "new-tests-cannot-run", "new-tests-fail", "new-tests-no-benchmark",
    "new-tests-benchmark-fails", "new-tests-failed-already", "new-tests-outside", "new-tests-disputed",
    "new-tests-need-change",
    # Only stored runs hold these
    "new-tests-remove", "new-tests-mask",
    # In the change
    "tests-edited", "config-edited", "still-failing", "tests-fail", "tests-lost", "needs-edited-tests",
    "none-mended", "same-program", "old-tests-broken", "doubts-fail", "doubt-disputed", "already-red",
    "unloadable", "suite-exit", "zero-tests", "checks-fail", "command-fails", "exit-codes-only",
    "cannot-run", "ci-fails", "tests-failing", "pins-edited", "pins-fail", "not-faster", "cannot-fail",
    "new-advisories", "advisories-remain", "blocking-findings", "low-score", "ci-wording",
    "tests-replaced", "ci-sign-off",
    # In a stage's answer
    "empty-artifact", "no-verdict", "no-change", "refused", "verdict", "criteria", "critic",
    "bad-list", "lines-astray", "no-score", "no-script", "output-differs", "bad-answer",
    # Not the agent's doing
    "conflict", "collided", "interrupted", "base-conflict", "new-tests-conflict",
]  # fmt: skip
MAX_CASES_SHOWN = 50
# A person who goes on past one of these has not given up the proof.
LEAVES_PROOF: tuple[CheckFailureName, ...] = ("doubt-disputed", "checks-fail")


class CheckFailure(Data):
    name: CheckFailureName
    # The tests, files or commands at fault.
    names: list[str] = []
    cases: list[Case] = []
    log: str = ""
    # What the machine lacks, where that may be the cause.
    remedy: Sentence = ""
    # A second fault that the same step found.
    also: "CheckFailure | None" = None

    @property
    def all_names(self) -> list[CheckFailureName]:
        return [self.name, *(self.also.all_names if self.also else ())]

    def joined(self, further: "CheckFailure") -> "CheckFailure":
        if further.name in self.all_names:
            return self
        return self.model_copy(update={"also": self.also.joined(further) if self.also else further})

    @property
    def in_checks(self) -> bool:
        return self.name == "checks-fail"

    @property
    def in_answer(self) -> bool:
        """The work may be sound, but a program can't use what the agent wrote about it."""
        return self.name in (
            "bad-list",
            "lines-astray",
            "no-score",
            "no-script",
            "output-differs",
            "bad-answer",
        )

    @property
    def needs_person(self) -> bool:
        """No further attempt of an agent's could settle it."""
        return self.name in ("already-red", "doubt-disputed")

    @property
    def is_opinion(self) -> bool:
        return self.name in ("verdict", "blocking-findings", "low-score")

    @property
    def in_new_tests(self) -> bool:
        return self.name == "no-new-test" or self.name.startswith("new-tests-")


def of_commands(name: CheckFailureName, failures: list[CommandReport]) -> CheckFailure:
    return CheckFailure(
        name=name,
        names=[command_name(report.command) for report in failures],
        cases=[place for report in failures for place in report.places][:MAX_CASES_SHOWN],
        log="\n".join(report.log for report in failures),
    )


class Failed(Exception):
    """Raised by a step to end its stage's attempt."""

    def __init__(self, fault: CheckFailure) -> None:
        self.fault = fault


class Unproven(Failed):
    """A failure of the proof, which a person may waive once no attempt is left."""
