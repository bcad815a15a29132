"""The key in the setup page's address. It is a file, so that the link outlasts a restart."""

import secrets
import time

from pydantic import BaseModel, Field, ValidationError

from flowkeeper.github.credentials import write_privately
from flowkeeper.settings import Settings, given_settings

LIFETIME_SECONDS = 3600
_FILE = "setup-key.json"


class Key(BaseModel):
    text: str = Field(default_factory=lambda: secrets.token_urlsafe(24), repr=False)
    # None until there is an App. From then on the page can send its webhooks elsewhere.
    expires_at: float | None = None


def current_key(settings: Settings) -> Key | None:
    try:
        key = Key.model_validate_json(settings.stored_url_file.with_name(_FILE).read_bytes())
    except (OSError, ValidationError):
        return None
    return key if key.expires_at is None or key.expires_at > time.time() else None


def keep_key(settings: Settings, *, expiring: bool) -> Key:
    """The key that works stays the same, since a page may be open with it."""
    key = current_key(settings) or Key()
    key.expires_at = time.time() + LIFETIME_SECONDS if expiring else None
    write_privately(settings.stored_url_file.with_name(_FILE), key.model_dump_json())
    return key


def links(settings: Settings, key: Key) -> str:
    """For a terminal. A stored address is left out, since it may be the very thing to correct."""
    places = dict.fromkeys(filter(None, [given_settings().public_url, settings.local_url]))
    return "\n  or ".join(f"{place}/setup/{key.text}" for place in places)
