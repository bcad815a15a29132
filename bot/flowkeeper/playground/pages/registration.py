"""The browser's half of creating an App from a manifest, and of installing it."""

from pydantic import ValidationError
from starlette.datastructures import URL
from starlette.responses import Response

from flowkeeper.playground.github import App, Refusal
from flowkeeper.playground.github.api.call import describe
from flowkeeper.playground.github.manifests import Manifest
from flowkeeper.playground.github.refusal import found
from flowkeeper.playground.github.site import MAINTAINER
from flowkeeper.playground.pages.visit import Page, Visit, go_to


def _manifest(visit: Visit) -> Manifest:
    try:
        return Manifest.model_validate_json(visit.field("manifest"))
    except ValidationError as error:
        raise Refusal(422, "Invalid GitHub App configuration", describe(error)) from error


def confirm_app(visit: Visit) -> Response:
    return visit.show(
        "new_app.html",
        manifest=_manifest(visit),
        manifest_text=visit.field("manifest"),
        owner=visit.request.path_params.get("organization", MAINTAINER),
        state=visit.request.query_params.get("state", visit.field("state")),
    )


def create_app(visit: Visit) -> Response:
    manifest, owner = _manifest(visit), visit.field("owner") or MAINTAINER
    visit.hub.user(owner, "User" if owner == MAINTAINER else "Organization")
    app = visit.hub.register_app(
        str(manifest.hook_attributes.url),
        manifest.default_permissions,
        manifest.default_events,
        name=visit.field("name") or manifest.name,
        owner=owner,
    )
    app.callback_urls = list(map(str, manifest.callback_urls))
    app.setup_url = str(manifest.setup_url) if manifest.setup_url else None
    back = URL(str(manifest.redirect_url)).include_query_params(code=visit.hub.manifest_codes.issue(app))
    return go_to(str(back.include_query_params(state=state) if (state := visit.field("state")) else back))


def _app(visit: Visit) -> App:
    return found(next((app for app in visit.hub.apps if app.slug == visit["slug"]), None))


def confirm_installation(visit: Visit) -> Response:
    return visit.show("install_app.html", app=_app(visit))


def install_app(visit: Visit) -> Response:
    app, chosen = _app(visit), visit.form.getlist("repository")
    repos = [repo for repo in visit.hub.repos.values() if repo.full_name in chosen]
    if not repos:
        raise Refusal(422, "Choose at least one repository.")
    installations = [visit.hub.install(app, repo) for repo in repos]
    back = URL(app.setup_url or "/")
    return go_to(str(back.include_query_params(installation_id=installations[0].id, setup_action="install")))


PAGES = [
    Page("POST", "/settings/apps/new", confirm_app, open_to_other_sites=True),
    Page("POST", "/organizations/{organization}/settings/apps/new", confirm_app, open_to_other_sites=True),
    Page("POST", "/settings/apps", create_app),
    Page("GET", "/apps/{slug}", confirm_installation),
    Page("GET", "/apps/{slug}/installations/new", confirm_installation),
    Page("POST", "/apps/{slug}/installations/new", install_app),
]
