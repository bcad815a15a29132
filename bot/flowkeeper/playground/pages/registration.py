"""The browser's half of creating an App from a manifest, and of installing it."""

import secrets

from pydantic import BaseModel, ConfigDict, HttpUrl, ValidationError
from starlette.datastructures import URL
from starlette.responses import Response

from flowkeeper.playground.github import Refusal
from flowkeeper.playground.github.api.call import describe
from flowkeeper.playground.github.apps import App
from flowkeeper.playground.github.refusal import find
from flowkeeper.playground.github.site import MAINTAINER
from flowkeeper.playground.pages.call import Page, PageCall, go_to


class HookAttributes(BaseModel):
    model_config = ConfigDict(extra="forbid")

    url: HttpUrl
    active: bool = True


class Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    url: HttpUrl
    name: str = ""
    description: str = ""
    public: bool = False
    hook_attributes: HookAttributes
    redirect_url: HttpUrl
    callback_urls: list[HttpUrl] = []
    setup_url: HttpUrl | None = None
    setup_on_update: bool = False
    request_oauth_on_install: bool = False
    default_events: list[str] = []
    default_permissions: dict[str, str] = {}


def _manifest(text: str) -> Manifest:
    try:
        return Manifest.model_validate_json(text)
    except ValidationError as error:
        raise Refusal(422, "Invalid GitHub App configuration", describe(error)) from error


def receive_manifest(call: PageCall) -> Response:
    """The page that follows answers a GET, so that Back can return to it."""
    query = {
        "manifest": call.field("manifest"),
        "owner": call.request.path_params.get("organization", MAINTAINER),
        "state": call.request.query_params.get("state", call.field("state")),
    }
    _manifest(query["manifest"])
    return go_to(str(URL("/settings/apps/manifest").include_query_params(**query)))


def confirm_app(call: PageCall) -> Response:
    text, owner, state = (call.request.query_params.get(name, "") for name in ("manifest", "owner", "state"))
    return call.show("new_app.html", manifest=_manifest(text), manifest_text=text, owner=owner, state=state)


def create_app(call: PageCall) -> Response:
    manifest, owner = _manifest(call.field("manifest")), call.field("owner") or MAINTAINER
    call.hub.user(owner, "User" if owner == MAINTAINER else "Organization").members.add(MAINTAINER)
    app = call.hub.register_app(
        str(manifest.hook_attributes.url),
        manifest.default_permissions,
        manifest.default_events,
        name=call.field("name") or manifest.name,
        owner=owner,
    )
    app.public = manifest.public
    app.callback_urls = list(map(str, manifest.callback_urls))
    app.setup_url = str(manifest.setup_url) if manifest.setup_url else None
    code = secrets.token_hex(20)
    call.hub.manifest_codes[code] = app
    back = URL(str(manifest.redirect_url)).include_query_params(code=code)
    return go_to(str(back.include_query_params(state=state) if (state := call.field("state")) else back))


def _app(call: PageCall) -> App:
    return find(call.hub.apps, slug=call["slug"])


def confirm_installation(call: PageCall) -> Response:
    return call.show("install_app.html", app=_app(call))


def install_app(call: PageCall) -> Response:
    app, chosen = _app(call), call.form.getlist("repository")
    repos = [repo for repo in call.hub.repos.values() if repo.full_name in chosen]
    if not repos:
        raise Refusal(422, "Choose at least one repository.")
    installations = [call.hub.install(app, repo) for repo in repos]
    back = URL(app.setup_url or "/")
    return go_to(str(back.include_query_params(installation_id=installations[0].id, setup_action="install")))


PAGES = [
    Page("POST", "/settings/apps/new", receive_manifest, open_to_other_sites=True),
    Page(
        "POST", "/organizations/{organization}/settings/apps/new", receive_manifest, open_to_other_sites=True
    ),
    Page("GET", "/settings/apps/manifest", confirm_app),
    Page("POST", "/settings/apps", create_app),
    Page("GET", "/apps/{slug}/installations/new", confirm_installation),
    Page("POST", "/apps/{slug}/installations/new", install_app),
]
