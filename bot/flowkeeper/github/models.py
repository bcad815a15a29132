"""GitHub's objects, with only the fields that we use. Webhooks and the REST API share them."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field

# How the names of our check runs begin.
OWN_CHECKS = "flow / "


class User(BaseModel):
    login: str
    id: int = 0
    type: str = "User"

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot"


class Identified(BaseModel):
    id: int


class RepositoryInfo(Identified):
    full_name: str
    default_branch: str = ""
    private: bool = False
    archived: bool = False
    owner: User | None = None

    @property
    def account(self) -> User:
        return self.owner or User(login=self.full_name.partition("/")[0])


class Grant(BaseModel):
    """A token for one repository, with what GitHub says of both."""

    token: str = Field(repr=False)
    expires_at: datetime
    # As the installation has accepted them. None: unknown.
    permissions: dict[str, str] | None = None
    repositories: list[RepositoryInfo] = []


class Authored(BaseModel):
    # None for a deleted account.
    user: User | None = None
    body: str | None = None
    # A relationship, which says nothing sure about access.
    author_association: str = ""

    @property
    def author(self) -> str:
        return self.user.login if self.user else "ghost"


class Comment(Authored, Identified):
    created_at: datetime
    updated_at: datetime | None = None


class ReviewComment(Comment):
    path: str = ""
    line: int | None = None
    original_line: int | None = None
    in_reply_to_id: int | None = None
    pull_request_review_id: int | None = None


class Review(Authored, Identified):
    # Lower case in webhooks, upper case in the REST API.
    state: str
    commit_id: str | None = None
    submitted_at: datetime | None = None


class Issue(Authored):
    number: int
    title: str = ""
    state: str = "open"
    updated_at: datetime | None = None
    closed_at: datetime | None = None
    # Present when the issue is a pull request.
    pull_request: dict[str, object] | None = None


class Tip(BaseModel):
    ref: str
    sha: str
    # None for a deleted fork.
    repo: Identified | None = None


class Pull(Issue):
    node_id: str = ""
    draft: bool = False
    merged_at: datetime | None = None
    head: Tip
    base: Tip

    def is_from(self, repository_id: int) -> bool:
        return self.head.repo is not None and self.head.repo.id == repository_id


class Advisory(BaseModel):
    ghsa_id: str
    state: str
    description: str | None = None
    author: User | None = None
    collaborating_users: list[User] | None = None


class CheckOutput(BaseModel):
    title: str | None = None
    summary: str | None = None
    text: str | None = None
    annotations_count: int = 0


class Annotation(BaseModel):
    path: str
    start_line: int
    annotation_level: str | None = None
    message: str | None = None


class AppName(BaseModel):
    slug: str = ""


class CheckRun(Identified):
    name: str = ""
    head_sha: str = ""
    external_id: str | None = None
    conclusion: str | None = None
    app: AppName | None = None
    output: CheckOutput = CheckOutput()


class CommitStatus(BaseModel):
    context: str
    state: str
    description: str | None = None


class WorkflowRun(Identified):
    name: Annotated[str, BeforeValidator(lambda name: name or "a workflow")] = ""
    display_title: str = ""
    event: str = ""
    head_sha: str = ""
    status: str | None = None
    conclusion: str | None = None
    run_attempt: int = 1
    actor: User | None = None
