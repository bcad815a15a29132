"""A webhook's payload, cut to the fields that we use, and whether it is worth storing."""

import json
import re
from contextlib import suppress
from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from flowkeeper.github.models import (
    OWN_CHECKS,
    Authored,
    CheckRun,
    Identified,
    Issue,
    Pull,
    RepositoryInfo,
    Review,
    ReviewComment,
    User,
    WorkflowRun,
)
from flowkeeper.intake import changes
from flowkeeper.intake.commands import SPACES, Steer, parse
from flowkeeper.intake.console_requests import ConsoleRequest, SteerRequest
from flowkeeper.intake.near_misses import MISSPELLINGS, addressed, near_miss
from flowkeeper.intake.questions import expects_answer

ACTIONS = {
    "issues": {"labeled", "closed", "deleted", "transferred"},
    "issue_comment": {"created"},
    "pull_request": {"opened", "reopened", "ready_for_review", "labeled", "closed", "synchronize", "edited"},
    "pull_request_review": {"submitted", "dismissed"},
    "pull_request_review_comment": {"created"},
    "check_run": {"requested_action", "rerequested", "completed"},
    "check_suite": {"rerequested"},
    "workflow_run": {"completed"},
    "status": {""},
}
ALL_ACTIONS = ACTIONS | changes.ACTIONS
_FIRST_KEY = re.compile(rb'\s*\{\s*"action"\s*:\s*"([a-z_]+)"')
_STATUS_COMMIT = re.compile(rb'\s*\{\s*"id"\s*:\s*\d+\s*,\s*"sha"\s*:\s*"([0-9a-f]+)"')
# What every command and near miss has, and "workflow" hasn't, or a mention at the start of a line.
# A search is several times as fast when each choice begins with a fixed character.
_WORDS = "|".join(f"{word}(?<![a-z]{word})" for word in ("flow", *MISSPELLINGS))
_MAY_BE_FOR_US = re.compile(rf"{_WORDS}|\n{SPACES}@")
# Inside a string, the quotes would be escaped.
_REPLY = re.compile(rb'"in_reply_to_id"\s*:\s*\d')
_COMMENT = b'"comment":'
_BODY = re.compile(rb'"body"\s*:\s*')
_JSON = json.JSONDecoder()
_HEAD_COMMIT = re.compile(rb'"head_sha"\s*:\s*"([0-9a-f]+)"')


class Label(BaseModel):
    name: str


class Button(BaseModel):
    identifier: str


class PullNumber(BaseModel):
    number: int


class CheckSuite(BaseModel):
    pull_requests: list[PullNumber] = []


class Changes(BaseModel):
    base: dict[str, object] | None = None


class Payload(BaseModel):
    # The alias is the key that stored deliveries have.
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    action: str = ""
    repository: RepositoryInfo
    installation: Identified
    sender: User
    issue: Issue | None = None
    pull_request: Pull | None = None
    comment: ReviewComment | None = None
    review: Review | None = None
    label: Label | None = None
    changes: Changes | None = None
    check_run: CheckRun | None = None
    check_suite: CheckSuite | None = None
    requested_action: Button | None = None
    workflow_run: WorkflowRun | None = None
    # A commit status's commit.
    sha: str | None = None
    # From the console. No webhook may carry one.
    console_request: ConsoleRequest | None = Field(None, alias="order")

    @property
    def is_ci_news(self) -> bool:
        return self.action in ("completed", "") and not self.console_request

    @property
    def needs_writer(self) -> bool:
        """Whether it has no effect when it comes from a person without write access."""
        return self.action in ("created", "submitted", "labeled", "requested_action", "rerequested")

    @property
    def association(self) -> str:
        """The sender's, where the delivery gives it."""
        said = self.comment or self.review or self.subject
        return said.author_association if said and said.author == self.sender.login else ""

    @property
    def is_cancel(self) -> bool:
        if self.requested_action:
            return self.requested_action.identifier.startswith("cancel:")
        command = self.console_request or _command_with("cancel", self.comment)
        return isinstance(command, Steer | SteerRequest) and command.word == "cancel"

    @property
    def only_proposes_rule(self) -> bool:
        """A review that approves or asks for changes also concerns the run."""
        said = self.comment or (self.review if self.review and self.review.state == "commented" else None)
        command = _command_with("remember", said)
        return isinstance(command, Steer) and command.word == "remember"

    @property
    def run_id(self) -> str:
        """For a button, on GitHub or in the console."""
        if isinstance(self.console_request, SteerRequest):
            return self.console_request.run_id
        return (self.check_run.external_id or "").partition(":")[0] if self.check_run else ""

    @property
    def ci_commit(self) -> str | None:
        """The commit on which somebody's CI has a new result."""
        finished = self.workflow_run or self.check_run
        if finished is None or self.action != "completed":
            return self.sha
        return None if finished.conclusion in ("skipped", "neutral") else finished.head_sha

    @property
    def subject(self) -> Issue | None:
        return self.pull_request or self.issue

    @property
    def number(self) -> int:
        """The issue or pull request. A check run has none: its `external_id` names the run."""
        if self.console_request:
            return self.console_request.number
        pulls = self.check_suite.pull_requests if self.check_suite else []
        return self.subject.number if self.subject else pulls[0].number if pulls else 0


def _command_with(word: str, said: Authored | None) -> object:
    """These are asked while GitHub waits, so a text that lacks the word is not parsed."""
    return parse(said.body) if said and word in (said.body or "").lower() else None


class Delivery(BaseModel):
    guid: str
    event: str
    received_at: datetime
    payload: Payload


class MalformedJson(Exception):
    pass


def read_payload(event: str, body: bytes, own_login: str | None) -> Payload | None:
    """None for a delivery that can have no effect."""
    if event not in ACTIONS:
        return None
    try:
        payload = Payload.model_validate_json(body)
    except ValidationError as error:
        if error.errors()[0]["type"] == "json_invalid":
            raise MalformedJson from None
        return None
    # A workflow that our push or dispatch started has us as its sender.
    is_own = payload.sender.login == own_login and not payload.workflow_run
    if payload.check_run and payload.action == "completed":
        is_own = payload.check_run.name.startswith(OWN_CHECKS)
    wanted = (
        payload.action in ACTIONS[event]
        and not (is_own or payload.console_request)
        and _matters(payload, own_login)
    )
    return payload if wanted else None


def may_command(text: str | None, own_login: str | None) -> bool:
    """The usual command is not parsed until it is handled."""
    if (text or "").startswith("/flow ") or parse(text):
        return True
    return addressed(text, own_login) is not None or near_miss(text, own_login) is not None


def _matters(payload: Payload, own_login: str | None) -> bool:
    from_person = not payload.sender.is_bot
    if comment := payload.comment:
        if not (from_person and payload.subject):
            return False
        # Whose comment it replies to is not in the delivery.
        return may_command(comment.body, own_login) or bool(
            comment.in_reply_to_id and expects_answer(comment.body)
        )
    if payload.review:
        # Another App's approval moves no gate, but it can count toward merging.
        is_remark = payload.review.state.lower() == "commented"
        return not is_remark or (from_person and may_command(payload.review.body, own_login))
    if payload.action == "labeled":
        return from_person and payload.label is not None
    if payload.action == "edited":
        return payload.changes is not None and payload.changes.base is not None
    return True


def may_matter(event: str, body: bytes) -> bool:
    """Told from its bytes, for far less than parsing them. In doubt, it is parsed."""
    if event not in ALL_ACTIONS:
        return False
    action = _action(body)
    if action and action not in ALL_ACTIONS[event]:
        return False
    if not (action and event.endswith("_comment")):
        return True
    if event == "pull_request_review_comment" and _REPLY.search(body):
        return True
    text = _comment_in(body)
    return text is None or _MAY_BE_FOR_US.search("\n" + text.lower().replace("\r", "\n")) is not None


def _comment_in(body: bytes) -> str | None:
    """None if it is not written as GitHub writes it."""
    start = body.find(_COMMENT)
    # Of the objects in a comment, none has a body of its own.
    if 0 <= start == body.rfind(_COMMENT) and (found := _BODY.search(body, start)):
        with suppress(ValueError):
            return str(_JSON.raw_decode(body[found.end() :].decode())[0])
    return None


def ci_commit_in(event: str, body: bytes) -> str | None:
    """For a result of CI, which matters only to a run that follows this commit."""
    found = None
    if event == "status":
        found = _STATUS_COMMIT.match(body)
    # A dispatched workflow run may have been a stage's.
    elif event == "check_run" or (event == "workflow_run" and b"workflow_dispatch" not in body):
        found = _HEAD_COMMIT.search(body) if _action(body) == "completed" else None
    return found[1].decode() if found else None


def _action(body: bytes) -> str | None:
    found = _FIRST_KEY.match(body)
    return found[1].decode() if found else None
