"""What programs have shown of a flow's promises, for the receipt."""

from statistics import median
from typing import Literal

from pydantic import BaseModel

from flowkeeper.definitions.flow import SurveyStep
from flowkeeper.engine.data import Data, Sentence
from flowkeeper.engine.protocol import NOT_AVAILABLE, CommandReport
from flowkeeper.engine.questions import Answer
from flowkeeper.engine.trees import Trees

RUBRIC = {
    "architecture": 30,
    "code": 40,
    "tests": 40,
    "errors": 25,
    "security": 30,
    "docs": 20,
    "observability": 15,
}
SHIP_FROM, REWORK_UNDER = 180, 150

Severity = Literal["blocking", "important", "optional"]


class Survey(Data):
    """The same tools on one tree and, where that differs from it, on the base."""

    tree: str
    after: list[CommandReport]
    before: list[CommandReport] = []

    @property
    def is_idle(self) -> bool:
        return all(report.exit_code == NOT_AVAILABLE or report.is_idle for report in self.after)

    @property
    def resolved(self) -> list[str]:
        """A tool that fails and names no advisory may not have looked, so it resolves none."""
        left = {name for report in self.after for name in report.advisories}
        pairs = zip(self.before, self.after, strict=False)
        looked = (old for old, new in pairs if not new.exit_code or new.advisories)
        return sorted({name for old in looked for name in old.advisories} - left)


class Pins(Data):
    trees: Trees
    files: list[str]
    # Empty with exit codes only.
    tests: list[str]


class CanFail(Data):
    tree: str
    # Each new test, and the file whose mutation made it fail. None with exit codes only.
    tests: dict[str, str] | None


class Timing(Data):
    trees: Trees
    command: str
    # Seconds, in the order of the pairs.
    before: list[float]
    after: list[float]

    @property
    def ratios(self) -> list[float]:
        return sorted(old / max(new, 1e-6) for old, new in zip(self.before, self.after, strict=True))

    @property
    def ratio(self) -> float:
        return median(self.ratios)

    @property
    def medians(self) -> tuple[float, float]:
        return median(self.before), median(self.after)


class FindingTest(Data):
    """A new test file, as a reviewer wrote it."""

    path: str
    code: str

    @property
    def language(self) -> str:
        return self.path.rpartition(".")[2]


class Reproduction(Data):
    """What a program found when it ran a finding's test."""

    # "fails" is for code that the base lacks, and "exit-code" for a runner that names no tests.
    outcome: Literal[
        "reproduced",
        "fails",
        "fails-on-both",
        "exit-code",
        "passes",
        "flaky",
        "timed-out",
        "broken",
        "refused",
    ]
    # The test's own message, or why it was refused.
    detail: Sentence = ""

    @property
    def fails(self) -> bool:
        return self.outcome in ("reproduced", "fails", "fails-on-both", "exit-code")


class Finding(Data):
    severity: Severity
    # Markdown, which may hold a `suggestion` block.
    text: str
    path: str = ""
    first: int = 0
    last: int = 0
    # Whether those lines are in one hunk of the diff or, with no diff, in the file.
    located: bool = False
    test: FindingTest | None = None
    result: Reproduction | None = None

    @property
    def is_reproduced(self) -> bool:
        return self.result is not None and self.result.outcome == "reproduced"


class Findings(Data):
    stage: str
    # The answer without its findings and its verdict.
    summary: str
    kept: list[Finding]
    # How many the stage under audit had.
    proposed: int | None = None


class PostedFinding(Data):
    """A finding as later reviews know it."""

    # The marker in its comment holds this.
    id: str
    severity: Severity
    # The start of its words, on one line.
    text: str
    is_reproduced: bool = False
    # One that was seen to fail. It is run again before the finding counts as mended.
    test: FindingTest | None = None
    found_at: str
    # Its place, and the commit in which that is its place.
    path: str
    first: int
    last: int
    commit: str
    # Its lines have not changed since the last review.
    is_untouched: bool = False
    # A writer has resolved its thread.
    is_dismissed: bool = False


class FollowUp(Data):
    """What a review has made of the earlier ones' findings."""

    mended: list[PostedFinding]
    still_open: list[PostedFinding]
    # The ids of those that the audit took for mended, though their tests still fail.
    still_failing: list[str] = []


class Scores(Data):
    tree: str
    points: dict[str, int]

    @property
    def total(self) -> int:
        return sum(self.points.values())

    @property
    def band(self) -> Literal["ship", "improve", "rework"]:
        return "ship" if self.total >= SHIP_FROM else "improve" if self.total >= REWORK_UNDER else "rework"


class CheckResults(BaseModel):
    surveys: dict[SurveyStep, Survey] = {}
    pins: Pins | None = None
    can_fail: CanFail | None = None
    timing: Timing | None = None
    findings: Findings | None = None
    follow_up: FollowUp | None = None
    scores: Scores | None = None
    answer: Answer | None = None
    # The agent that answers a question has asked for a checkout that is set up.
    wants_setup: bool = False
    # Stages whose script, on a clean checkout, printed what their answer says.
    reproduced: list[str] = []
