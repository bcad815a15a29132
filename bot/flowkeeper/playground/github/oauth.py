"""People's authorisations of an App: the web flow's codes, and the user tokens that they buy."""

from __future__ import annotations

import hashlib
import secrets
from base64 import urlsafe_b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from flowkeeper.playground.github.refusal import Refusal

if TYPE_CHECKING:
    from flowkeeper.playground.github.apps import App
    from flowkeeper.playground.github.site import Account, Site

CODE_LIFETIME = timedelta(minutes=10)
ACCESS_LIFETIME = timedelta(hours=8)
REFRESH_LIFETIME = timedelta(days=184)


@dataclass(frozen=True)
class Consent:
    app: App
    account: Account
    at: datetime
    redirect_uri: str
    challenge: str


@dataclass(frozen=True)
class UserToken:
    app: App
    account: Account
    at: datetime
    text: str = field(default_factory=lambda: f"ghu_{secrets.token_hex(18)}", repr=False)
    refresh: str = field(default_factory=lambda: f"ghr_{secrets.token_hex(38)}", repr=False)


class Authorizations:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.tokens: list[UserToken] = []
        self._codes: dict[str, Consent] = {}

    def consent(self, app: App, account: Account, redirect_uri: str, challenge: str) -> str:
        code = secrets.token_hex(10)
        self._codes[code] = Consent(app, account, self.site.now(), redirect_uri, challenge)
        return code

    def exchange(self, app: App, fields: Mapping[str, str]) -> Mapping[str, str | int]:
        """The reply, whose `error` is how GitHub says no."""
        if fields.get("client_secret") != app.client_secret:
            return {"error": "incorrect_client_credentials"}
        if fields.get("grant_type") == "refresh_token":
            return self._refresh(app, fields.get("refresh_token"))
        consent = self._codes.pop(fields.get("code", ""), None)
        if consent is None or consent.app is not app or self.site.now() > consent.at + CODE_LIFETIME:
            return {"error": "bad_verification_code"}
        if fields.get("redirect_uri", consent.redirect_uri) != consent.redirect_uri:
            return {"error": "redirect_uri_mismatch"}
        digest = hashlib.sha256(fields.get("code_verifier", "").encode()).digest()
        if consent.challenge and consent.challenge != urlsafe_b64encode(digest).decode().rstrip("="):
            return {"error": "bad_verification_code"}
        return self._issue(app, consent.account)

    def live(self, text: str) -> UserToken:
        token = next((each for each in self.tokens if each.text == text), None)
        if token is None or token.account.deleted or self.site.now() >= token.at + ACCESS_LIFETIME:
            raise Refusal(401, "Bad credentials")
        return token

    def revoke(self, app: App, login: str) -> None:
        """As a person does in their settings."""
        with self.site.lock:
            theirs = (app, self.site.user(login))
            self.tokens = [each for each in self.tokens if (each.app, each.account) != theirs]

    def _refresh(self, app: App, text: str | None) -> Mapping[str, str | int]:
        old = next((each for each in self.tokens if (each.app, each.refresh) == (app, text)), None)
        if old is None or old.account.deleted or self.site.now() >= old.at + REFRESH_LIFETIME:
            return {"error": "bad_refresh_token"}
        self.tokens.remove(old)
        return self._issue(app, old.account)

    def _issue(self, app: App, account: Account) -> Mapping[str, str | int]:
        self.tokens.append(token := UserToken(app, account, self.site.now()))
        return {
            "access_token": token.text,
            "expires_in": int(ACCESS_LIFETIME.total_seconds()),
            "refresh_token": token.refresh,
            "refresh_token_expires_in": int(REFRESH_LIFETIME.total_seconds()),
            "scope": "",
            "token_type": "bearer",
        }
