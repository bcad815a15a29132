"""What a person enters on the setup page, and the manifest that follows from it."""

import json
import re
from dataclasses import asdict, dataclass
from urllib.parse import urlencode

from flowkeeper.github.credentials import EVENTS
from flowkeeper.github.oauth import CALLBACK_PATH
from flowkeeper.server.setup.address import tidy

MAX_NAME = 34


@dataclass(frozen=True)
class Choices:
    name: str
    # Empty for the person's own account.
    organization: str
    public_url: str

    @classmethod
    def typed(cls, name: str, organization: str, public_url: str) -> "Choices":
        """Takes `@acme` or its page's address for `acme`."""
        return cls(
            " ".join(name.split()),
            organization.strip().rstrip("/").rpartition("/")[2].removeprefix("@"),
            tidy(public_url),
        )

    @property
    def query(self) -> str:
        return urlencode(asdict(self))

    def faults(self) -> dict[str, str]:
        """What to mend, by field. The address has checks of its own."""
        faults = {}
        if not 0 < len(self.name) <= MAX_NAME:
            faults["name"] = f"Give a name of up to {MAX_NAME} characters."
        if not re.fullmatch(r"[\w-]{0,39}", self.organization, re.ASCII):
            faults["organization"] = "Give the name as it is in the organisation's address on GitHub."
        return faults

    def registration_url(self, github_url: str, state: str) -> str:
        owner = f"/organizations/{self.organization}" if self.organization else ""
        return f"{github_url}{owner}/settings/apps/new?state={state}"

    def manifest(self, redirect_url: str, permissions: dict[str, str]) -> str:
        return json.dumps({
            "name": self.name,
            "description": "Turns an issue into a reviewed pull request with a proven fix.",
            "url": self.public_url,
            "hook_attributes": {"url": f"{self.public_url}/webhook", "active": True},
            "redirect_url": redirect_url,
            "callback_urls": [self.public_url + CALLBACK_PATH],
            # Only its owner, or the owner's members, could sign in to a private one.
            "public": True,
            "default_permissions": permissions,
            "default_events": EVENTS,
        })  # fmt: skip
