"""A pull request's review threads, which only GraphQL has."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from flowkeeper.github.models import User
from flowkeeper.github.repo import Repo

_THREADS = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { id isResolved resolvedBy { login } comments(first: 1) { nodes { body viewerDidAuthor } } }
    }
  } }
}"""
_RESOLVE = "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { clientMutationId } }"


class ReviewThread(BaseModel):
    id: str
    is_resolved: bool
    resolved_by: User | None
    # Its first comment.
    body: str


def own_threads(repo: Repo, number: int) -> Iterator[ReviewThread]:
    """Those that the token's own account began, oldest first."""
    after = None
    while True:
        owner, name = repo.name.split("/")
        found = _ask(repo, _THREADS, owner=owner, name=name, number=number, after=after)
        page = found["repository"]["pullRequest"]["reviewThreads"]
        for each in page["nodes"]:
            for first in each["comments"]["nodes"]:
                if first["viewerDidAuthor"]:
                    yield ReviewThread(
                        id=each["id"],
                        is_resolved=each["isResolved"],
                        resolved_by=each["resolvedBy"],
                        body=first["body"],
                    )
        if not page["pageInfo"]["hasNextPage"]:
            return
        after = page["pageInfo"]["endCursor"]


def resolve(repo: Repo, thread: ReviewThread) -> None:
    """GitHub asks for write access to contents here, from an App and from a job's token alike."""
    _ask(repo, _RESOLVE, id=thread.id)


def _ask(repo: Repo, query: str, **variables: object) -> Any:
    return repo.request("POST", repo.app.graphql_url, {"query": query, "variables": variables}).body["data"]
