"""Endpoints about people: teams, and what an App calls with a user's token."""

from flowkeeper.playground.github.api.call import Call, Endpoints
from flowkeeper.playground.github.apps import Installation, grants
from flowkeeper.playground.github.payloads.accounts import Json, installation_json, profile_json, user_json
from flowkeeper.playground.github.payloads.repos import repo_json
from flowkeeper.playground.github.refusal import Refusal, find, found
from flowkeeper.playground.github.repos import ROLES, Repo

TEAM = "/orgs/{org}/teams/{team}"
# The least role that has each.
PERMISSIONS = {"admin": "admin", "maintain": "maintain", "push": "write", "triage": "triage", "pull": "read"}

endpoints = Endpoints()


def _members(call: Call) -> dict[str, str]:
    token = call.token()
    if token.installation.account is not call.site.find_user(call["org"]):
        raise Refusal.not_found()
    if not grants(token.permissions, "members", "read"):
        raise Refusal.not_accessible()
    return found(call.site.teams.get(f"{call['org']}/{call['team']}".lower()))


@endpoints.on("GET", TEAM + "/members")
def list_members(call: Call) -> list[Json]:
    active = [call.site.user(login) for login, state in _members(call).items() if state == "active"]
    return call.page(active, lambda account: user_json(call.site, account))


@endpoints.on("GET", TEAM + "/memberships/{login}")
def get_membership(call: Call) -> Json:
    state = found(_members(call).get(call["login"].lower()))
    return {"url": str(call.request.url), "role": "member", "state": state}


def _reachable(call: Call) -> dict[Installation, list[Repo]]:
    """Only a role counts, and not that a repository is public."""
    token = call.user_token()
    repos = {
        each: [repo for repo in each.repos if repo.roles.get(token.account.login, "none") != "none"]
        for each in call.site.installations
        if each.app is token.app
    }
    return {installation: theirs for installation, theirs in repos.items() if theirs}


@endpoints.on("GET", "/user")
def get_own_user(call: Call) -> Json:
    return profile_json(call.site, call.user_token().account)


@endpoints.on("GET", "/user/installations")
def list_installations(call: Call) -> Json:
    installations = list(_reachable(call))
    return {"total_count": len(installations), "installations": call.page(installations, installation_json)}


@endpoints.on("GET", "/user/installations/{id:int}/repositories")
def list_repositories(call: Call) -> Json:
    account, reachable = call.user_token().account, _reachable(call)
    installation = find(reachable, id=call["id"])
    installation.require_active()

    def with_permissions(repo: Repo) -> Json:
        held = ROLES[: ROLES.index(repo.role_of(account)) + 1]
        return repo_json(repo) | {"permissions": {name: role in held for name, role in PERMISSIONS.items()}}

    repos = reachable[installation]
    return {"total_count": len(repos), "repositories": call.page(repos, with_permissions)}
