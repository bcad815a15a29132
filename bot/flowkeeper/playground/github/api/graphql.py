"""The mutations that REST has no equal of. They are recognised by pattern, not parsed."""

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


class Operation(BaseModel):
    query: str
    variables: dict[str, Any] = {}


def answer(call: Call) -> Json:
    """Only authentication fails with an HTTP status; other errors come in a 200."""
    token, operation = call.token(), call.body(Operation)
    match = MUTATION.fullmatch(operation.query)
    if match is None:
        return {"errors": [{"message": f"The playground knows only {', '.join(MUTATIONS)}."}]}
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
