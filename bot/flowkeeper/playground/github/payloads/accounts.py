"""Accounts, Apps and installations, and the small values that every payload uses."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

if TYPE_CHECKING:
    from flowkeeper.playground.github.apps import App, Installation
    from flowkeeper.playground.github.site import Account, Site

Json = dict[str, Any]

USER_LINKS = ("events", "followers", "following", "gists", "organizations", "received_events", "repos")


def timestamp(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if moment else None


def node_id(kind: str, id: int) -> str:
    return f"{kind}_kw{id:x}"


def identity(kind: str, id: int) -> Json:
    return {"id": id, "node_id": node_id(kind, id)}


def user_json(site: Site, account: Account) -> Json:
    url = f"{site.api_url}/users/{quote(account.login)}"
    return {
        **identity("U", account.id),
        **{f"{name}_url": f"{url}/{name}" for name in (*USER_LINKS, "starred", "subscriptions")},
        "login": account.login,
        "type": account.type,
        "url": url,
        "html_url": f"{site.url}/{quote(account.login)}",
        "avatar_url": f"{site.url}/static/logo.svg",
        "gravatar_id": "",
        "site_admin": False,
        "user_view_type": "public",
    }


def profile_json(site: Site, account: Account) -> Json:
    return {
        **user_json(site, account),
        **dict.fromkeys(("bio", "blog", "company", "email", "hireable", "location", "name")),
        **dict.fromkeys(("followers", "following", "public_gists", "public_repos"), 0),
        **dict.fromkeys(("created_at", "updated_at"), timestamp(account.created_at)),
    }


def app_json(app: App) -> Json:
    return {
        **identity("A", app.id),
        **dict.fromkeys(("html_url", "external_url"), f"{app.site.url}/apps/{app.slug}"),
        **dict.fromkeys(("created_at", "updated_at"), timestamp(app.created_at)),
        "client_id": app.client_id,
        "slug": app.slug,
        "name": app.name,
        "description": None,
        "owner": user_json(app.site, app.owner),
        "permissions": dict(app.permissions),
        "events": list(app.events),
    }


def installation_json(installation: Installation) -> Json:
    site, app, account = installation.site, installation.app, installation.account
    return {
        **dict.fromkeys(("created_at", "updated_at"), timestamp(installation.created_at)),
        "id": installation.id,
        "app_id": app.id,
        "app_slug": app.slug,
        "account": user_json(site, account),
        "target_id": account.id,
        "target_type": account.type,
        "repository_selection": "selected",
        "single_file_name": None,
        "single_file_paths": [],
        "has_multiple_single_files": False,
        "permissions": installation.permissions,
        "events": list(app.events),
        "access_tokens_url": f"{site.api_url}/app/installations/{installation.id}/access_tokens",
        "repositories_url": f"{site.api_url}/installation/repositories",
        "html_url": f"{site.url}/settings/installations/{installation.id}",
        "suspended_at": timestamp(installation.suspended_at),
        "suspended_by": user_json(site, account) if installation.suspended_at else None,
    }
