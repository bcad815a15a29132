"""GitHub's log of the App's webhook deliveries."""

from datetime import datetime
from urllib.parse import parse_qs, urlsplit

from pydantic import BaseModel, JsonValue
from requests.utils import parse_header_links

from flowkeeper.github.client import PAGE_SIZE, App
from flowkeeper.github.repo import ignoring

PATH = "/app/hook/deliveries"


class Attempt(BaseModel):
    id: int
    guid: str
    delivered_at: datetime
    redelivery: bool
    status_code: int
    event: str
    action: str | None = None

    @property
    def failed(self) -> bool:
        return not 200 <= self.status_code < 400


def failures(app: App, cursor: str | None) -> tuple[list[Attempt], str | None]:
    """One page, newest first, and the next page's cursor. An older server may list successes too."""
    query = {"per_page": PAGE_SIZE, "status": "failure"} | ({"cursor": cursor} if cursor else {})
    answer = app.request("GET", PATH, app.own_token(), query)
    links = {link.get("rel"): link["url"] for link in parse_header_links(answer.headers.get("link", ""))}
    following = parse_qs(urlsplit(links.get("next", "")).query).get("cursor")
    return list(map(Attempt.model_validate, answer.body)), following[0] if following else None


def payload_of(app: App, attempt: int) -> tuple[str, JsonValue] | None:
    """The event's name and its payload, while GitHub still has them."""
    with ignoring(400, 404, 422):
        found = app.send_as_app("GET", f"{PATH}/{attempt}")
        return found["event"], found["request"]["payload"]
    return None
