"""The operations that REST has no equal of. They are recognised by pattern, not parsed."""

import re
from typing import Any

from pydantic import BaseModel

from flowkeeper.playground.github.api.call import Call, Endpoint
from flowkeeper.playground.github.payloads.accounts import Json, node_id
from flowkeeper.playground.github.pulls import Pull
from flowkeeper.playground.github.refusal import Refusal

MUTATIONS = {"markPullRequestReadyForReview": Pull.mark_ready, "convertPullRequestToDraft": Pull.make_draft}
MUTATION = re.compile(
    rf"\s*mutation\b[^{{]*\{{\s*(?P<name>{'|'.join(MUTATIONS)})\s*\(\s*input\s*:\s*"
    r'(?:\$(?P<input>\w+)|\{\s*pullRequestId\s*:\s*(?:\$(?P<variable>\w+)|"(?P<literal>[^"]*)")\s*\})'
    r"\s*\)\s*\{(?P<selection>.+)\}\s*\}\s*",
    re.DOTALL,
)
RESOLVE = re.compile(
    r"\s*mutation\b[^{]*\{\s*resolveReviewThread\s*\(\s*input\s*:\s*\{\s*threadId\s*:\s*\$(\w+)"
)
THREADS = re.compile(r"\s*query\b.*?\breviewThreads\(first: (\d+), after: \$after\)", re.DOTALL)


class Operation(BaseModel):
    query: str
    variables: dict[str, Any] = {}


def answer(call: Call) -> Json:
    """Only authentication fails with an HTTP status; other errors come in a 200."""
    token, operation = call.token(), call.body(Operation)
    if listing := THREADS.match(operation.query):
        return _threads(call, int(listing[1]), operation.variables)
    if resolving := RESOLVE.match(operation.query):
        return _resolve(call, operation.variables.get(resolving[1]))
    match = MUTATION.fullmatch(operation.query)
    if match is None:
        known = ", ".join([*MUTATIONS, "resolveReviewThread", "reviewThreads"])
        return {"errors": [{"message": f"The playground knows only {known}."}]}
    name, wanted = match["name"], _pull_id(match, operation.variables)
    pulls = (pull for repo in call.site.repos.values() for pull in repo.pulls)
    pull = next((pull for pull in pulls if node_id("PR", pull.id) == wanted), None)
    if pull is None:
        return _failure(name, "NOT_FOUND", f"Could not resolve to a node with the global id of '{wanted}'")
    try:
        token.require(pull.repo, "pull_requests", "write")
        token.require(pull.repo, "contents", "write")
        MUTATIONS[name](pull, by=call.actor)
    except Refusal as refusal:
        return _failure(name, "UNPROCESSABLE" if refusal.status == 422 else "FORBIDDEN", str(refusal))
    selected = set(re.findall(r"\w+", match["selection"]))
    node = _only(selected, {"id": wanted, "number": pull.number, "isDraft": pull.draft})
    return {"data": {name: _only(selected, {"clientMutationId": None, "pullRequest": node})}}


def _threads(call: Call, size: int, variables: Json) -> Json:
    repo = call.site.find_repo(variables["owner"], variables["name"])
    pull = next((each for each in repo.pulls if each.number == variables["number"]), None) if repo else None
    if pull is None:
        return _failure("repository", "NOT_FOUND", "Could not resolve to a PullRequest")
    try:
        call.token().require(pull.repo, "pull_requests", "read")
    except Refusal as refusal:
        return _failure("repository", "FORBIDDEN", str(refusal))
    firsts, start = (
        [each for each in pull.review_comments if not each.in_reply_to],
        int(variables["after"] or 0),
    )
    nodes = [
        {
            "id": node_id("PRRT", each.id),
            "isResolved": each.resolved_by is not None,
            "resolvedBy": {"login": each.resolved_by} if each.resolved_by else None,
            "comments": {"nodes": [{"body": each.body, "viewerDidAuthor": each.author == call.actor}]},
        }
        for each in firsts[start : start + size]
    ]
    page = {"hasNextPage": start + size < len(firsts), "endCursor": str(start + size)}
    return {"data": {"repository": {"pullRequest": {"reviewThreads": {"pageInfo": page, "nodes": nodes}}}}}


def _resolve(call: Call, wanted: object) -> Json:
    name, pulls = "resolveReviewThread", (pull for repo in call.site.repos.values() for pull in repo.pulls)
    firsts = (each for pull in pulls for each in pull.review_comments if not each.in_reply_to)
    first = next((each for each in firsts if node_id("PRRT", each.id) == wanted), None)
    if first is None:
        return _failure(name, "NOT_FOUND", f"Could not resolve to a node with the global id of '{wanted}'")
    try:
        call.token().require(first.repo, "pull_requests", "write")
        call.token().require(first.repo, "contents", "write")
    except Refusal as refusal:
        return _failure(name, "FORBIDDEN", str(refusal))
    first.resolved_by = first.resolved_by or call.actor
    return {"data": {name: {"clientMutationId": None}}}


def _pull_id(match: re.Match[str], variables: Json) -> object:
    if match["input"]:
        given = variables.get(match["input"])
        return given.get("pullRequestId") if isinstance(given, dict) else None
    return variables.get(match["variable"]) if match["variable"] else match["literal"]


def _only(selected: set[str], fields: Json) -> Json:
    return {name: value for name, value in fields.items() if name in selected}


def _failure(name: str, kind: str, message: str) -> Json:
    return {"data": {name: None}, "errors": [{"type": kind, "path": [name], "message": message}]}


ENDPOINT = Endpoint("POST", "/graphql", 200, answer)
