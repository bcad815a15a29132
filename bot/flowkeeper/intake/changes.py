"""Deliveries that say only that something has moved. What is true now is then asked of GitHub."""

from pydantic import BaseModel, ValidationError

from flowkeeper.definitions.catalog import CONFIG_FILES
from flowkeeper.github.models import Identified, RepositoryInfo, User

ACTIONS = {
    "installation": {"created", "suspend", "unsuspend", "deleted"},
    "installation_repositories": {"added", "removed"},
    "repository": {"edited", "renamed", "transferred", "archived", "unarchived", "deleted", "privatized"},
    "push": {""},
}
# A push's lists are cut at these lengths. Older Enterprise Servers list only 20 commits.
COMMITS_LISTED = 20
FILES_LISTED = 3000


class PushedCommit(BaseModel):
    added: list[str] = []
    modified: list[str] = []
    removed: list[str] = []

    @property
    def may_change_config(self) -> bool:
        paths = [*self.added, *self.modified, *self.removed]
        return len(paths) >= FILES_LISTED or any(path in CONFIG_FILES for path in paths)


class Account(User):
    # An enterprise has none.
    login: str = ""


class Installation(Identified):
    # Left out where a delivery names a repository.
    account: Account | None = None


class Change(BaseModel):
    action: str = ""
    installation: Installation
    # None: any of the installation's.
    repository: RepositoryInfo | None = None
    # For a push.
    ref: str | None = None
    created: bool = False
    forced: bool = False
    commits: list[PushedCommit] = []

    @property
    def account(self) -> User | None:
        return self.repository.account if self.repository else self.installation.account

    @property
    def may_change_config(self) -> bool:
        if self.ref is None or self.repository is None:
            return True
        is_all_listed = 0 < len(self.commits) < COMMITS_LISTED and not (self.created or self.forced)
        return self.ref == f"refs/heads/{self.repository.default_branch}" and (
            not is_all_listed or any(commit.may_change_config for commit in self.commits)
        )


def read_change(event: str, body: bytes) -> Change | None:
    if event not in ACTIONS:
        return None
    try:
        change = Change.model_validate_json(body)
    except ValidationError:
        return None
    return change if change.action in ACTIONS[event] else None
