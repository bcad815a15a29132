"""Endpoints for an organisation's teams."""

from flowkeeper.playground.github.api.call import Call, Endpoints
from flowkeeper.playground.github.apps import grants
from flowkeeper.playground.github.payloads.accounts import Json, user_json
from flowkeeper.playground.github.refusal import Refusal, found

endpoints = Endpoints("/orgs/{org}/teams/{team}")


def _members(call: Call) -> dict[str, str]:
    token = call.token()
    if token.installation.account is not call.site.find_user(call["org"]):
        raise Refusal.not_found()
    if not grants(token.permissions, "members", "read"):
        raise Refusal.not_accessible()
    return found(call.site.teams.get(f"{call['org']}/{call['team']}".lower()))


@endpoints.on("GET", "/members")
def list_members(call: Call) -> list[Json]:
    active = [call.site.user(login) for login, state in _members(call).items() if state == "active"]
    return call.page(active, lambda account: user_json(call.site, account))


@endpoints.on("GET", "/memberships/{login}")
def get_membership(call: Call) -> Json:
    state = found(_members(call).get(call["login"].lower()))
    return {"url": str(call.request.url), "role": "member", "state": state}
