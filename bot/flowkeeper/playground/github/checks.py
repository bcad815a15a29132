"""Check runs, with the limits that GitHub puts on them."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field, model_validator

from flowkeeper.caching import cached_property
from flowkeeper.playground.github.payloads.checks import check_run_json, check_suite_json
from flowkeeper.playground.github.refusal import Refusal
from flowkeeper.playground.github.site import MAINTAINER, locked

if TYPE_CHECKING:
    from flowkeeper.playground.github.apps import App
    from flowkeeper.playground.github.bare import Commit
    from flowkeeper.playground.github.repos import Repo

MAX_OUTPUT_BYTES = 65_535


def _fits(text: str) -> str:
    # The documented limit is in characters, but GitHub counts bytes.
    if len(text.encode()) > MAX_OUTPUT_BYTES:
        raise ValueError(f"exceeds a maximum bytesize of {MAX_OUTPUT_BYTES}")
    return text


LongText = Annotated[str, AfterValidator(_fits)]
Conclusion = Literal["success", "failure", "neutral", "cancelled", "skipped", "timed_out", "action_required"]
WORST_FIRST: list[Conclusion] = [
    "action_required",
    "failure",
    "timed_out",
    "cancelled",
    "success",
    "neutral",
    "skipped",
]


def overall(conclusions: list[Conclusion]) -> Conclusion:
    return min(conclusions, key=WORST_FIRST.index)


class Button(BaseModel):
    label: str = Field(max_length=20)
    identifier: str = Field(max_length=20)
    description: str = Field(max_length=40)


class Annotation(BaseModel):
    path: str
    start_line: int
    end_line: int
    start_column: int | None = None
    end_column: int | None = None
    annotation_level: Literal["notice", "warning", "failure"]
    message: LongText
    title: str = Field("", max_length=255)
    raw_details: LongText = ""

    @model_validator(mode="after")
    def _columns_need_one_line(self) -> Self:
        if self.start_line != self.end_line and (self.start_column or self.end_column):
            raise ValueError("columns are only allowed when start_line and end_line are equal")
        return self


class Output(BaseModel):
    title: str
    summary: LongText
    text: LongText = ""
    annotations: list[Annotation] = Field([], max_length=50)


class CheckChange(BaseModel):
    name: str = ""
    external_id: str = ""
    details_url: str = ""
    status: Literal["queued", "in_progress", "completed"] = "queued"
    conclusion: Conclusion | None = None
    started_at: AwareDatetime | None = None
    completed_at: AwareDatetime | None = None
    output: Output | None = None
    actions: list[Button] = Field([], max_length=3)

    @model_validator(mode="after")
    def _completion_needs_a_conclusion(self) -> Self:
        if (self.status == "completed" or self.completed_at) and not self.conclusion:
            raise ValueError("conclusion is required when the run is completed")
        return self


class CheckSuite:
    def __init__(self, repo: Repo, app: App, head_sha: str) -> None:
        self.id = repo.site.next_id()
        self.repo = repo
        self.app = app
        self.head_sha = head_sha
        self.created_at = repo.site.now()

    @cached_property
    def commit(self) -> Commit:
        return self.repo.git.log("-1", self.head_sha)[0]

    @property
    def latest_runs(self) -> list[CheckRun]:
        return list({run.name: run for run in self.repo.check_runs if run.suite is self}.values())

    @property
    def conclusion(self) -> Conclusion | None:
        runs = self.latest_runs
        conclusions = [run.conclusion for run in runs if run.conclusion]
        return overall(conclusions) if runs and len(conclusions) == len(runs) else None

    def announce_completion(self) -> None:
        if self.conclusion:
            self.repo.emit("check_suite", "completed", self.app.login, check_suite=check_suite_json(self))

    def announce(self, action: str, by: str) -> None:
        self.repo.emit("check_suite", action, by, only_to=self.app, check_suite=check_suite_json(self))


class CheckRun:
    def __init__(self, suite: CheckSuite, first: CheckChange) -> None:
        self.suite = suite
        self.repo = suite.repo
        self.site = suite.repo.site
        self.id = self.site.next_id()
        self.head_sha = suite.head_sha
        self.name = self.external_id = self.details_url = ""
        self.title = self.summary = self.text = ""
        self.status = "queued"
        self.conclusion: Conclusion | None = None
        self.started_at = self.site.now()
        self.completed_at: datetime | None = None
        self.annotations: list[Annotation] = []
        self.actions: list[Button] = []
        self._ever_shown: set[str] = set()
        self._apply(first)
        self.repo.check_runs.append(self)
        self._announce("created", suite.app.login)
        if self.conclusion:
            self._announce("completed", suite.app.login)

    def __repr__(self) -> str:
        return f"<CheckRun {self.name}: {self.conclusion or self.status}>"

    @property
    def path(self) -> str:
        return f"/{self.repo.full_name}/runs/{self.id}"

    @property
    def buttons(self) -> list[Button]:
        """GitHub shows a run's actions only once it has completed."""
        return self.actions if self.conclusion else []

    def update(self, change: CheckChange) -> None:
        self._apply(change)
        if change.conclusion:
            self._announce("completed", self.suite.app.login)

    @locked
    def click(self, identifier: str, *, by: str = MAINTAINER) -> None:
        """Anyone may click, even on a button that has since gone, from a page left open."""
        if identifier not in self._ever_shown:
            raise Refusal.invalid(f"The check {self.name} has never shown a button {identifier!r}")
        self._announce("requested_action", by, self.suite.app, requested_action={"identifier": identifier})

    @locked
    def rerun(self, *, by: str = MAINTAINER) -> None:
        self._announce("rerequested", by, self.suite.app)

    @locked
    def rerun_suite(self, *, by: str = MAINTAINER) -> None:
        self.suite.announce("rerequested", by)

    def _apply(self, change: CheckChange) -> None:
        for name in change.model_fields_set & {"name", "external_id", "details_url", "actions"}:
            setattr(self, name, getattr(change, name))
        self.started_at = change.started_at or self.started_at
        if change.conclusion:
            self.status, self.conclusion = "completed", change.conclusion
            self.completed_at = change.completed_at or self.site.now()
        elif "status" in change.model_fields_set and not self.conclusion:
            # GitHub doesn't promise that a completed run can be reopened, so here it can't.
            self.status = change.status
        if output := change.output:
            self.title, self.summary, self.text = output.title, output.summary, output.text
            self.annotations += output.annotations
        self._ever_shown.update(button.identifier for button in self.buttons)

    def _announce(self, action: str, by: str, only_to: App | None = None, **fields: Any) -> None:
        check_run = check_run_json(self, in_webhook=True)
        self.repo.emit("check_run", action, by, only_to=only_to, check_run=check_run, **fields)
