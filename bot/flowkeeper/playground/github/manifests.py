"""Registering an App from a manifest: the browser's half leaves a code that the API redeems."""

from __future__ import annotations

import secrets
from datetime import timedelta
from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict, HttpUrl

from flowkeeper.playground.github.refusal import Refusal, found

if TYPE_CHECKING:
    from flowkeeper.playground.github.apps import App

CODE_LIFETIME = timedelta(hours=1)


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


class ManifestCodes:
    def __init__(self) -> None:
        self._apps: dict[str, App] = {}

    def issue(self, app: App) -> str:
        code = secrets.token_hex(20)
        self._apps[code] = app
        return code

    def redeem(self, code: str) -> App:
        app = found(self._apps.pop(code, None))
        if app.site.now() > app.created_at + CODE_LIFETIME:
            raise Refusal.not_found()
        return app
