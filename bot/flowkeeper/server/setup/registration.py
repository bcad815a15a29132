"""The App's own record on GitHub: made from a manifest's code, and read back."""

import secrets
from datetime import datetime

from pydantic import BaseModel, Field

from flowkeeper.github.app import App
from flowkeeper.github.client import PAGE_SIZE, Client, GitHubError, Refused, paged, segment
from flowkeeper.github.credentials import Credentials
from flowkeeper.settings import Settings

_DELIVERY_REMEDIES = {
    401: "Give the App and FLOWKEEPER_WEBHOOK_SECRET the same secret.",
    404: "See that the App's webhook URL ends in /webhook, and that the proxy passes it on.",
    413: "Let the proxy take bodies of 25 MB.",
}
_UNREACHED = "See that the service is running, and that the internet reaches it with a valid certificate."


class Account(BaseModel):
    # An enterprise has a slug instead.
    login: str = ""
    slug: str = ""
    type: str = ""


class Installation(BaseModel):
    account: Account | None
    html_url: str
    permissions: dict[str, str]
    suspended_at: datetime | None = None


class Delivery(BaseModel):
    id: int
    event: str
    action: str | None = None
    repository_id: int | None = None
    redelivery: bool = False
    delivered_at: datetime
    # 0 when nothing answered.
    status_code: int

    @property
    def failed(self) -> bool:
        return not 200 <= self.status_code < 300

    @property
    def came_too_early(self) -> bool:
        """GitHub greets a new App before we have its secret."""
        return (self.event, self.status_code, self.redelivery) == ("ping", 401, False)

    @property
    def starts_nothing(self) -> bool:
        return self.event == "ping" or (self.event, self.action) == ("installation", "created")

    @property
    def when(self) -> str:
        return f"{self.delivered_at:%Y-%m-%d %H:%M} UTC"

    @property
    def failure(self) -> str:
        answer = f"the answer {self.status_code}" if self.status_code else "no answer"
        return f"got {answer}.\n{_DELIVERY_REMEDIES.get(self.status_code, _UNREACHED)}"


class Registration(BaseModel):
    id: int
    name: str
    slug: str
    owner: Account | None = None
    html_url: str
    client_id: str | None = None
    permissions: dict[str, str] = {}
    events: list[str] = []

    @property
    def install_url(self) -> str:
        return f"{self.html_url}/installations/new"

    def settings_url(self, settings: Settings) -> str:
        owner = self.owner or Account()
        place = f"/organizations/{owner.login}" if owner.type == "Organization" else ""
        place = f"/enterprises/{owner.slug}" if owner.slug else place
        return f"{settings.github_url}{place}/settings/apps/{self.slug}"


class NewRegistration(Registration):
    """GitHub gives these secrets only once."""

    pem: str = Field(repr=False)
    webhook_secret: str | None = Field(None, repr=False)
    client_secret: str | None = Field(None, repr=False)


def redeem(settings: Settings, code: str) -> NewRegistration:
    return NewRegistration(
        **Client(settings).send("POST", f"/app-manifests/{segment(code)}/conversions", None)
    )


def credentials_for(settings: Settings, app: NewRegistration) -> Credentials:
    """Gives the App a webhook secret, if GitHub made none."""
    webhook_secret = app.webhook_secret or secrets.token_hex(32)
    credentials = Credentials(app.id, app.pem, webhook_secret, app.client_id, app.client_secret)
    if not app.webhook_secret:
        App(settings, credentials).send_as_app(
            "PATCH", "/app/hook/config", {"secret": credentials.webhook_secret}
        )
    return credentials


def look_up(app: App) -> Registration:
    return Registration.model_validate(app.send_as_app("GET", "/app"))


def is_private(settings: Settings, app: Registration) -> bool:
    """No field says so, but a stranger can't find a private App. False if GitHub won't tell strangers."""
    try:
        Client(settings).send("GET", f"/apps/{segment(app.slug)}", None)
    except GitHubError as error:
        return isinstance(error, Refused) and error.status == 404
    return False


def installations(app: App) -> list[Installation]:
    listed = paged(lambda page: app.send_as_app("GET", "/app/installations", page))
    return list(map(Installation.model_validate, listed))


def webhook_url(app: App) -> str | None:
    url: str | None = app.send_as_app("GET", "/app/hook/config").get("url")
    return url


def deliveries(app: App) -> list[Delivery]:
    """The recent ones, newest first."""
    listed = app.send_as_app("GET", "/app/hook/deliveries", {"per_page": PAGE_SIZE})
    return sorted(map(Delivery.model_validate, listed), key=lambda each: each.delivered_at, reverse=True)
