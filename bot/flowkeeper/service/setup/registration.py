"""The App's own record on GitHub: made from a manifest's code, and read back."""

import secrets
from typing import Any

import requests
from github import Auth, Github, GithubException
from pydantic import BaseModel, Field

from flowkeeper.github.client import API_VERSION, Refused, Unavailable, segment
from flowkeeper.github.credentials import Credentials
from flowkeeper.settings import Settings


class Registration(BaseModel):
    id: int
    name: str
    html_url: str
    permissions: dict[str, str] = {}
    events: list[str] = []
    installations_count: int | None = None

    @property
    def install_url(self) -> str:
        return f"{self.html_url}/installations/new"


class NewRegistration(Registration):
    """GitHub gives these secrets only once."""

    pem: str = Field(repr=False)
    webhook_secret: str | None = Field(None, repr=False)


def redeem(settings: Settings, code: str) -> NewRegistration:
    return NewRegistration(**_send(settings, "POST", f"/app-manifests/{segment(code)}/conversions"))


def credentials_for(settings: Settings, app: NewRegistration) -> Credentials:
    """Gives the App a webhook secret, if GitHub made none."""
    credentials = Credentials(app.id, app.pem, app.webhook_secret or secrets.token_hex(32))
    if not app.webhook_secret:
        _send(settings, "PATCH", "/app/hook/config", credentials, {"secret": credentials.webhook_secret})
    return credentials


def look_up(settings: Settings, credentials: Credentials) -> Registration:
    return Registration.model_validate(_send(settings, "GET", "/app", credentials))


def _send(
    settings: Settings,
    method: str,
    path: str,
    credentials: Credentials | None = None,
    body: dict[str, str] | None = None,
) -> Any:
    # A code works once, so PyGithub must not repeat a request.
    with Github(
        auth=Auth.AppAuth(str(credentials.app_id), credentials.private_key) if credentials else None,
        base_url=settings.github_api_url,
        timeout=settings.github_timeout,
        api_version=API_VERSION,
        retry=None,
    ) as github:
        try:
            return github.requester.requestJsonAndCheck(method, path, input=body)[1]
        except GithubException as error:
            if error.status >= 500:
                raise Unavailable(f"GitHub answered {error.status}.") from None
            raise Refused(error.status, error.data.get("message", "") if error.data else "") from None
        except requests.RequestException:
            raise Unavailable(f"GitHub could not be reached at {settings.github_api_url}.") from None
