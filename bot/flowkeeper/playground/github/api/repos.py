"""Endpoints for users, repositories, permissions and branches."""

from flowkeeper.playground.github.api.call import Call, Endpoints
from flowkeeper.playground.github.payloads.accounts import Json, identity, profile_json, timestamp, user_json
from flowkeeper.playground.github.payloads.files import file_json
from flowkeeper.playground.github.payloads.repos import branch_json, repo_json
from flowkeeper.playground.github.refusal import Refusal, found
from flowkeeper.playground.github.repos import ROLES

REPO = "/repos/{owner}/{repo}"
COARSE_PERMISSIONS = {"maintain": "write", "triage": "read"}

endpoints = Endpoints()


@endpoints.on("GET", "/users/{login}")
def get_user(call: Call) -> Json:
    # Public, but a credential that is sent must be good here, and an App's JWT is not.
    if "authorization" in call.request.headers:
        call.token()
    return profile_json(call.site, found(call.site.find_user(call["login"])))


@endpoints.on("GET", REPO)
def get_repo(call: Call) -> Json:
    return repo_json(call.repo()) | {"network_count": 0, "subscribers_count": 0}


@endpoints.on("GET", REPO + "/collaborators")
def list_collaborators(call: Call) -> list[Json]:
    repo, wanted = call.repo(), call.request.query_params.get("permission", "pull")
    least = ROLES.index({"pull": "read", "push": "write"}.get(wanted, wanted))
    logins = [login for login, role in repo.roles.items() if ROLES.index(role) >= least]
    return call.page(
        logins, lambda login: user_json(call.site, call.site.user(login)) | {"role_name": repo.roles[login]}
    )


@endpoints.on("GET", REPO + "/collaborators/{login}/permission")
def get_permission(call: Call) -> Json:
    repo = call.repo()
    account = call.site.find_user(call["login"])
    if account is None:
        raise Refusal(404, f"{call['login']} is not a user")
    role = repo.role_of(account)
    return {
        "permission": COARSE_PERMISSIONS.get(role, role),
        "role_name": role,
        "user": user_json(call.site, account) | {"role_name": role},
    }


@endpoints.on("GET", REPO + "/contents/{path:path}")
def get_file(call: Call) -> Json:
    return file_json(call.repo("contents"), call["path"])


@endpoints.on("GET", REPO + "/branches/{branch:path}")
def get_branch(call: Call) -> Json:
    repo = call.repo("contents")
    if call["branch"] not in repo.branches:
        raise Refusal(404, "Branch not found")
    return branch_json(repo, call["branch"])


@endpoints.on("GET", REPO + "/rules/branches/{branch:path}")
def list_branch_rules(call: Call) -> list[Json]:
    repo = call.repo()
    source = {"ruleset_source_type": "Repository", "ruleset_source": repo.full_name}
    return call.page(repo.branch_rules.rules_for(call["branch"]), lambda rule: rule | source)


@endpoints.on("GET", REPO + "/rulesets/{id:int}")
def get_ruleset(call: Call) -> Json:
    repo = call.repo()
    name = found(dict(enumerate(repo.branch_rules.rulesets, 1)).get(call["id"]))
    bypass = "always" if name in repo.branch_rules.bypassed else "never"
    return {
        **identity("RRS", call["id"]),
        **dict.fromkeys(("created_at", "updated_at"), timestamp(repo.created_at)),
        "name": name,
        "target": "branch",
        "source_type": "Repository",
        "source": repo.full_name,
        "enforcement": "active",
        "conditions": {"ref_name": {"include": [f"refs/heads/{name}"], "exclude": []}},
        "rules": repo.branch_rules.rulesets[name],
        "bypass_actors": [],
        "current_user_can_bypass": bypass,
        "_links": {"self": {"href": str(call.request.url)}, "html": {"href": repo.html_url}},
    }
