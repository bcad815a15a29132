"""Endpoints that an App calls with a user's token."""

from flowkeeper.playground.github.api.call import Call, Endpoints
from flowkeeper.playground.github.apps import Installation
from flowkeeper.playground.github.payloads.accounts import Json, installation_json, profile_json
from flowkeeper.playground.github.payloads.repos import repo_json
from flowkeeper.playground.github.refusal import found
from flowkeeper.playground.github.repos import ROLES, Repo

# The least role that has each.
PERMISSIONS = {"admin": "admin", "maintain": "maintain", "push": "write", "triage": "triage", "pull": "read"}

endpoints = Endpoints("/user")


def _reachable(call: Call) -> dict[Installation, list[Repo]]:
    """Only a role counts, and not that a repository is public."""
    token = call.user_token()
    repos = {
        each: [repo for repo in each.repos if repo.roles.get(token.account.login, "none") != "none"]
        for each in call.site.installations
        if each.app is token.app
    }
    return {installation: theirs for installation, theirs in repos.items() if theirs}


@endpoints.on("GET", "")
def get_own_user(call: Call) -> Json:
    return profile_json(call.site, call.user_token().account)


@endpoints.on("GET", "/installations")
def list_installations(call: Call) -> Json:
    installations = list(_reachable(call))
    return {"total_count": len(installations), "installations": call.page(installations, installation_json)}


@endpoints.on("GET", "/installations/{id:int}/repositories")
def list_repositories(call: Call) -> Json:
    account, reachable = call.user_token().account, _reachable(call)
    installation = found(next((each for each in reachable if each.id == call["id"]), None))
    installation.require_active()

    def with_permissions(repo: Repo) -> Json:
        held = ROLES[: ROLES.index(repo.role_of(account)) + 1]
        return repo_json(repo) | {"permissions": {name: role in held for name, role in PERMISSIONS.items()}}

    repos = reachable[installation]
    return {"total_count": len(repos), "repositories": call.page(repos, with_permissions)}
