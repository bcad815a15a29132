"""Endpoints that an App calls as itself, and the one that creates it."""

from datetime import timedelta
from http import HTTPStatus
from typing import Literal

from pydantic import BaseModel, Field

from flowkeeper.playground.github.api.call import MAX_PER_PAGE, Call, Endpoints
from flowkeeper.playground.github.apps import Installation
from flowkeeper.playground.github.payloads.accounts import Json, app_json, installation_json, timestamp
from flowkeeper.playground.github.payloads.repos import repo_json
from flowkeeper.playground.github.refusal import Refusal, find, found
from flowkeeper.playground.github.webhooks import Delivery

MANIFEST_CODE_LIFETIME = timedelta(hours=1)

endpoints = Endpoints()


class HookChange(BaseModel):
    url: str | None = None
    secret: str | None = None
    content_type: Literal["json"] = "json"


class DeliveryQuery(BaseModel):
    per_page: int = Field(30, ge=1)
    cursor: str | None = Field(None, pattern=r"^v1_\d+$")
    status: Literal["success", "failure"] | None = None


class TokenScope(BaseModel):
    repositories: list[str] = Field([], max_length=500)
    repository_ids: list[int] = Field([], max_length=500)
    permissions: dict[str, Literal["read", "write", "admin"]] = {}


def _installations(call: Call) -> list[Installation]:
    app = call.app()
    return [installation for installation in call.site.installations if installation.app is app]


@endpoints.on("GET", "/app")
def get_app(call: Call) -> Json:
    return app_json(call.app()) | {"installations_count": len(_installations(call))}


@endpoints.on("GET", "/apps/{app_slug}")
def get_public_app(call: Call) -> Json:
    public = (app for app in call.site.apps if app.public)
    return app_json(found(next((app for app in public if app.slug == call["app_slug"]), None)))


@endpoints.on("GET", "/app/hook/config")
def get_hook(call: Call) -> Json:
    return {"url": call.app().webhook_url, "content_type": "json", "secret": "********", "insecure_ssl": "0"}


@endpoints.on("PATCH", "/app/hook/config")
def change_hook(call: Call) -> Json:
    app, change = call.app(), call.body(HookChange)
    app.webhook_url = change.url or app.webhook_url
    app.webhook_secret = change.secret or app.webhook_secret
    config: Json = get_hook(call)
    return config


def _attempts(call: Call) -> list[tuple[int, Delivery, bool]]:
    """Newest first: each one's id, and whether it is a redelivery."""
    app = call.app()
    own = [(number, each) for number, each in enumerate(call.site.webhooks.log, 1) if each.app is app][::-1]
    firsts = {each.guid: number for number, each in own}
    return [(number, each, firsts[each.guid] != number) for number, each in own]


@endpoints.on("GET", "/app/hook/deliveries")
def list_deliveries(call: Call) -> list[Json]:
    query = call.query(DeliveryQuery)
    listed = [
        _delivery_json(number, each, is_repeat)
        for number, each, is_repeat in _attempts(call)
        if query.status in (None, "success" if 200 <= (each.status or 0) < 400 else "failure")
        and (query.cursor is None or number <= int(query.cursor.removeprefix("v1_")))
    ]
    size = min(query.per_page, MAX_PER_PAGE)
    if len(listed) > size:
        following = call.request.url.include_query_params(cursor=f"v1_{listed[size]['id']}")
        call.headers["Link"] = f'<{following}>; rel="next"'
    return listed[:size]


@endpoints.on("GET", "/app/hook/deliveries/{id:int}")
def get_delivery(call: Call) -> Json:
    number, delivery, is_repeat = _attempt(call)
    headers = {"X-GitHub-Event": delivery.event, "X-GitHub-Delivery": delivery.guid}
    return _delivery_json(number, delivery, is_repeat) | {
        "request": {"headers": headers, "payload": delivery.payload},
        "response": {"headers": delivery.answer_headers, "payload": delivery.answer},
    }


@endpoints.on("POST", "/app/hook/deliveries/{id:int}/attempts", 202)
def redeliver(call: Call) -> Json:
    call.site.webhooks.redeliver(_attempt(call)[1])
    return {}


def _attempt(call: Call) -> tuple[int, Delivery, bool]:
    return found(next((each for each in _attempts(call) if each[0] == call["id"]), None))


def _delivery_json(number: int, delivery: Delivery, is_repeat: bool) -> Json:
    return {
        "id": number,
        "guid": delivery.guid,
        "delivered_at": timestamp(delivery.sent_at),
        "redelivery": is_repeat,
        "duration": 0,
        "status": HTTPStatus(delivery.status).phrase if delivery.status else "failed to connect to host",
        "status_code": delivery.status or 0,
        "event": delivery.event,
        "action": delivery.payload.get("action"),
        "installation_id": delivery.payload.get("installation", {}).get("id"),
        "repository_id": delivery.payload.get("repository", {}).get("id"),
    }


@endpoints.on("GET", "/app/installations")
def list_installations(call: Call) -> list[Json]:
    return call.page(_installations(call), installation_json)


@endpoints.on("GET", "/repos/{owner}/{repo}/installation")
def get_installation_of(call: Call) -> Json:
    installations, repo = _installations(call), call.named_repo()
    return installation_json(found(next((each for each in installations if repo in each.repos), None)))


@endpoints.on("POST", "/app/installations/{id:int}/access_tokens", 201)
def mint_token(call: Call) -> Json:
    installation = find(_installations(call), id=call["id"])
    scope = call.body(TokenScope)
    wanted = {*map(str.lower, scope.repositories), *scope.repository_ids}
    if wanted - {key for repo in installation.repos for key in (repo.name.lower(), repo.id)}:
        raise Refusal(422, "At least one repository does not exist or is not accessible to the installation.")
    repos = [repo for repo in installation.repos if wanted & {repo.name.lower(), repo.id}]
    token = installation.mint(repos or None, scope.permissions)
    return {
        "token": token.text,
        "expires_at": timestamp(token.expires_at),
        "permissions": token.permissions,
        "repository_selection": "selected",
        **({"repositories": [repo_json(repo) for repo in repos]} if repos else {}),
    }


@endpoints.on("GET", "/installation/repositories")
def list_repositories(call: Call) -> Json:
    token = call.token()
    repos = token.repos or token.installation.repos
    # These are a person's rights, and an installation has none of them.
    rights = {"permissions": dict.fromkeys(("admin", "maintain", "push", "triage", "pull"), False)}
    return {
        "total_count": len(repos),
        "repositories": call.page(repos, lambda each: repo_json(each) | rights),
    }


@endpoints.on("POST", "/app-manifests/{code}/conversions", 201)
def convert_manifest(call: Call) -> Json:
    app = found(call.site.manifest_codes.pop(call["code"], None))
    if call.site.now() > app.created_at + MANIFEST_CODE_LIFETIME:
        raise Refusal.not_found()
    return {
        **app_json(app),
        "pem": app.pem,
        "webhook_secret": app.webhook_secret,
        "client_secret": app.client_secret,
    }
