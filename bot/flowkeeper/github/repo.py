"""Everything that we ask of GitHub about one repository."""

import base64
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from flowkeeper.github.app import App, Scope
from flowkeeper.github.client import (
    DENIED,
    JSON,
    PAGE_SIZE,
    Answer,
    Denied,
    Fields,
    Refused,
    Throttled,
    paged,
    segment,
)
from flowkeeper.github.models import (
    Advisory,
    Annotation,
    CheckRun,
    Comment,
    CommitStatus,
    Grant,
    Issue,
    Pull,
    RepositoryInfo,
    Review,
    ReviewComment,
    User,
)
from flowkeeper.github.outsiders import LIST_SECONDS
from flowkeeper.github.rules import Rule
from flowkeeper.github.throttle import request_priority

MAX_FILES_LISTED = 3000
# Its threads last, and so do their connections.
_REACTING = ThreadPoolExecutor(8)
# An `author_association` that a writer is likely to have. A click, or a label on another's issue, has none.
_RELATED = "OWNER", "MEMBER", "COLLABORATOR", ""


class Unchecked(Throttled):
    """Somebody's permission has to wait, since what is left of the rate limit is for known writers."""


@contextmanager
def ignoring(*statuses: int) -> Iterator[None]:
    try:
        yield
    except (Refused, Denied) as refused:
        if refused.status not in statuses:
            raise


class Repo:
    def __init__(self, app: App, installation: int, repository_id: int, name: str) -> None:
        self.app, self.installation, self.id = app, installation, repository_id
        # Each token brings the name up to date.
        self.name, self._scope = name, Scope(installation, repository_id, name)

    @property
    def url(self) -> str:
        return f"{self.app.settings.github_url}/{self.name}"

    def grant(self, *, fresh: bool = False) -> Grant:
        grant = self.app.grant(self._scope, fresh=fresh)
        self.name = grant.repositories[0].full_name if grant.repositories else self.name
        return grant

    def token_to_read(self, owner: str, name: str) -> str | None:
        return self.app.token_to_read(self._scope._replace(name=self.name), owner, name)

    def request(
        self, method: str, path: str, body: Fields | None = None, etag: str | None = None, accept: str = JSON
    ) -> Answer:
        """To any address, with this repository's token. `{repo}` in it stands for the repository's name."""
        request = self.id, method, path

        def attempt(grant: Grant) -> Answer:
            address = path.replace("{repo}", self.name, 1)
            answer = self.app.request(method, address, grant.token, body, self.installation, etag, accept)
            self.app.note_accepted(self._scope, grant)
            self.app.denials.note_success(request, body)
            return answer

        grant = self.grant()
        try:
            return attempt(grant)
        except Refused as refused:
            if refused.status not in (*DENIED, 307):
                raise
            # Another request tells a refusal of the token from a refusal of this one.
            if path == "/repos/{repo}":
                self.app.check_token(self._scope, "/installation/repositories", again=True)
            elif refused.status in DENIED:
                self.app.check_token(self._scope, f"/repos/{self.name}", again=True)
            # After a rename, a read is redirected and a write is only told so.
            grant = self.grant(fresh=refused.status == 307)
        try:
            return attempt(grant)
        except Refused as refused:
            if refused.status in DENIED and self.app.denials.may_pass(request, body):
                raise Denied(str(refused), refused.status) from None
            raise

    def token_for_git(self, *, after_failure: bool = False) -> str:
        """Git can't wait for a new token to work, or replace a revoked one, so the API tries it first."""
        self.app.check_token(self._scope, f"/repos/{self.name}", again=after_failure)
        return self.grant().token

    def send(self, method: str, path: str, body: Fields | None = None) -> Any:
        return self.request(method, f"/repos/{{repo}}{path}", body).body

    def pages(self, path: str, query: Fields | None = None, field: str = "") -> Iterator[Any]:
        return paged(lambda page: self.send("GET", path, {**(query or {}), **page}), field)

    def can_write(self, user: User | None, association: str = "") -> bool:
        """Only GitHub's answer lets anyone in."""
        if user is None or user.is_bot:
            return False
        if self._is_writer(user.login):
            self.app.outsiders.note_writer(self.id, user.login)
            return True
        self.app.outsiders.note_refusal(self.installation, self.id, user.login, association)
        return False

    def check_sender(self, user: User | None, association: str) -> bool:
        """`can_write`, where anyone can make us ask. In a flood it keeps a reserve, and raises Unchecked."""
        outsiders = self.app.outsiders
        if user is None or outsiders.was_just_refused(self.id, user.login, association):
            return False
        if outsiders.is_flooded(self.installation) and not outsiders.is_known_writer(self.id, user.login):
            try:
                with request_priority("background" if association in _RELATED else "outsider"):
                    return self.can_write(user, association)
            except Throttled as throttled:
                with suppress(Throttled), request_priority("progress"):
                    outsiders.update_list(self.id, self._writers)
                if not outsiders.is_known_writer(self.id, user.login):
                    raise Unchecked(min(throttled.wait, LIST_SECONDS)) from None
        return self.can_write(user, association)

    def is_shown_to_write(self, user: User | None, association: str = "NONE") -> bool:
        """For the authors of a thread, who may be many, and for whom a writer's command must not wait."""
        with suppress(Unchecked):
            return self.check_sender(user, association)
        return False

    def _is_writer(self, login: str) -> bool:
        try:
            with ignoring(404):
                answer = self.send("GET", f"/collaborators/{segment(login)}/permission")
                return answer["permission"] in ("admin", "write")
        except Refused:
            # Without an answer, a command would be dropped with no reply.
            if (writers := self._writers()) is None:
                raise
            return login.lower() in writers
        return False

    def _writers(self) -> set[str] | None:
        with ignoring(403, 404):
            listed = self.pages("/collaborators", {"permission": "push"})
            return {User.model_validate(each).login.lower() for each in listed}
        return None

    def info(self) -> RepositoryInfo:
        return RepositoryInfo.model_validate(self.send("GET", ""))

    def bot(self) -> User:
        with ignoring(404):
            return User.model_validate(self.request("GET", f"/users/{segment(self.app.login)}").body)
        return User(login=self.app.login)

    def rules(self, branch: str) -> list[Rule]:
        """The rulesets' rules for a branch, which need not exist. Some plans and servers have none."""
        with ignoring(403, 404):
            return [Rule.model_validate(rule) for rule in self.pages(f"/rules/branches/{segment(branch)}")]
        return []

    def may_bypass(self, ruleset: int) -> bool:
        with ignoring(403, 404):
            bypass = self.send("GET", f"/rulesets/{ruleset}").get("current_user_can_bypass")
            return bypass in ("always", "exempt")
        return False

    def is_protected(self, branch: str) -> bool:
        is_flagged: bool = self.send("GET", f"/branches/{segment(branch)}")["protected"]
        return is_flagged or any(rule.type == "pull_request" for rule in self.rules(branch))

    def file(self, path: str) -> bytes | None:
        """From the default branch, with no fetch."""
        with ignoring(404):
            found = self.send("GET", f"/contents/{path}")
            return base64.b64decode(found["content"]) if "content" in found else None
        return None

    def issue(self, number: int) -> Issue:
        return Issue.model_validate(self.send("GET", f"/issues/{number}"))

    def open_issue(self, title: str, body: str) -> Issue:
        return Issue.model_validate(self.send("POST", "/issues", {"title": title, "body": body}))

    def own_issues(self) -> Iterator[Issue]:
        """The newest first."""
        return map(Issue.model_validate, self.pages("/issues", {"creator": self.app.login, "state": "all"}))

    def changed_paths(self, pull: int) -> Iterator[tuple[str, str]]:
        """Each file's old and new path. GitHub lists at most MAX_FILES_LISTED."""
        for file in self.pages(f"/pulls/{pull}/files"):
            yield file.get("previous_filename") or file["filename"], file["filename"]

    def comments(self, number: int) -> list[Comment]:
        return [Comment.model_validate(each) for each in self.pages(f"/issues/{number}/comments")]

    def comment(self, number: int, body: str) -> Comment:
        return Comment.model_validate(self.send("POST", f"/issues/{number}/comments", {"body": body}))

    def edit_comment(self, comment: int, body: str) -> None:
        self.send("PATCH", f"/issues/comments/{comment}", {"body": body})

    def delete_comment(self, comment: int) -> None:
        self.send("DELETE", f"/issues/comments/{comment}")

    def delete_review_comment(self, comment: int) -> None:
        self.send("DELETE", f"/pulls/comments/{comment}")

    def acknowledge(self, path: str) -> None:
        """Nobody waits for the reaction. One that can't go now is dropped, since a late one says nothing."""
        _REACTING.submit(self.send, "POST", f"{path}/reactions", {"content": "eyes"})

    def remove_label(self, number: int, label: str) -> None:
        with ignoring(404):
            self.send("DELETE", f"/issues/{number}/labels/{segment(label)}")

    def pull(self, number: int) -> Pull:
        return Pull.model_validate(self.send("GET", f"/pulls/{number}"))

    def open_pull_from(self, branch: str) -> Pull | None:
        found = self.send("GET", "/pulls", {"head": f"{self.name.split('/')[0]}:{branch}", "state": "open"})
        return Pull.model_validate(found[0]) if found else None

    def open_draft(self, branch: str, target: str, title: str, body: str) -> Pull:
        pull = {"head": branch, "base": target, "title": title, "body": body}
        try:
            return Pull.model_validate(self.send("POST", "/pulls", {**pull, "draft": True}))
        except Refused as refused:
            # Some plans have no drafts in private repositories.
            if refused.status != 422 or "draft" not in str(refused).lower():
                raise
        return Pull.model_validate(self.send("POST", "/pulls", pull))

    def edit_pull(self, number: int, **fields: str) -> None:
        self.send("PATCH", f"/pulls/{number}", fields)

    def set_draft(self, pull: Pull, draft: bool) -> None:
        mutation = "convertPullRequestToDraft" if draft else "markPullRequestReadyForReview"
        query = f"mutation($id: ID!) {{ {mutation}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}"
        self.request("POST", self.app.graphql_url, {"query": query, "variables": {"id": pull.node_id}})

    def reviews(self, number: int) -> list[Review]:
        return [Review.model_validate(each) for each in self.pages(f"/pulls/{number}/reviews")]

    def review(self, number: int, review: int) -> Review:
        return Review.model_validate(self.send("GET", f"/pulls/{number}/reviews/{review}"))

    def create_review(self, number: int, fields: Fields) -> Review:
        """One comment on a line outside the diff has the whole review refused, with 422."""
        return Review.model_validate(self.send("POST", f"/pulls/{number}/reviews", fields))

    def edit_review(self, number: int, review: int, body: str) -> None:
        self.send("PUT", f"/pulls/{number}/reviews/{review}", {"body": body})

    def dismiss(self, number: int, review: int, message: str) -> None:
        """A refusal is not an error, and a success may have no effect: list the reviews again to know."""
        with ignoring(403, 404, 422):
            self.send("PUT", f"/pulls/{number}/reviews/{review}/dismissals", {"message": message})

    def request_reviews(self, number: int, reviewers: list[str]) -> None:
        with ignoring(422):
            self.send("POST", f"/pulls/{number}/requested_reviewers", {"reviewers": reviewers})

    def review_comments(self, number: int) -> list[ReviewComment]:
        """All of them: the list for a single review leaves out line numbers."""
        path = f"/pulls/{number}/comments"
        return [ReviewComment.model_validate(each) for each in self.pages(path)]

    def reply_in_thread(self, number: int, thread: int, body: str) -> Comment:
        return Comment.model_validate(
            self.send("POST", f"/pulls/{number}/comments/{thread}/replies", {"body": body})
        )

    def create_advisory(self, summary: str, description: str) -> Advisory:
        """A draft. GitHub requires a list of affected packages, which whoever publishes it can fill in."""
        affected = [{"package": {"ecosystem": "other", "name": self.name}}]
        fields = {"summary": summary, "description": description, "vulnerabilities": affected}
        return Advisory.model_validate(self.send("POST", "/security-advisories", fields))

    def newest_draft_advisories(self) -> list[Advisory]:
        found = self.send("GET", "/security-advisories", {"state": "draft", "per_page": PAGE_SIZE})
        return [Advisory.model_validate(each) for each in found]

    def advisory(self, name: str) -> Advisory:
        return Advisory.model_validate(self.send("GET", f"/security-advisories/{name}"))

    def edit_advisory(self, name: str, description: str) -> None:
        self.send("PATCH", f"/security-advisories/{name}", {"description": description})

    def share_advisory(self, name: str, login: str) -> None:
        # The list replaces the one that is there.
        readers = {login, *(user.login for user in self.advisory(name).collaborating_users or [])}
        self.send("PATCH", f"/security-advisories/{name}", {"collaborating_users": sorted(readers)})

    def check_runs(self, ref: str, name: str | None = None) -> list[CheckRun]:
        """The latest of each name, or all of one."""
        query = {"check_name": name, "filter": "all"} if name else {}
        return [
            CheckRun.model_validate(each)
            for each in self.pages(f"/commits/{segment(ref)}/check-runs", query, "check_runs")
        ]

    def annotations(self, check_run: int) -> list[Annotation]:
        with ignoring(403, 404):
            found = self.send("GET", f"/check-runs/{check_run}/annotations", {"per_page": PAGE_SIZE})
            return [Annotation.model_validate(each) for each in found]
        return []

    def statuses(self, ref: str) -> list[CommitStatus]:
        return [
            CommitStatus.model_validate(each)
            for each in self.pages(f"/commits/{segment(ref)}/status", None, "statuses")
        ]

    def create_check_run(self, fields: Fields) -> CheckRun:
        return CheckRun.model_validate(self.send("POST", "/check-runs", fields))

    def edit_check_run(self, check_run: int, fields: Fields) -> None:
        self.send("PATCH", f"/check-runs/{check_run}", fields)
