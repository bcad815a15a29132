"""GitHub's web flow, by which a person lets the App know who they are."""

from base64 import urlsafe_b64encode
from dataclasses import dataclass
from hashlib import sha256
from urllib.parse import urlencode

import requests
from pydantic import BaseModel, Field

from flowkeeper.github.client import GitHubError, Unavailable
from flowkeeper.github.credentials import Credentials
from flowkeeper.settings import Settings

CALLBACK_PATH = "/sign-in/callback"


class UserTokens(BaseModel):
    access_token: str = Field(repr=False)
    # None where the App's owner has turned expiry off.
    refresh_token: str | None = Field(None, repr=False)


class Declined(GitHubError):
    def __init__(self, code: str) -> None:
        super().__init__(f"GitHub gave no token: {code}.")
        self.code = code


@dataclass(frozen=True)
class OAuth:
    settings: Settings
    credentials: Credentials

    @property
    def callback_url(self) -> str:
        return self.settings.base_url + CALLBACK_PATH

    def authorize_url(self, state: str, verifier: str) -> str:
        query = {
            "client_id": self.credentials.client_id,
            "redirect_uri": self.callback_url,
            "state": state,
            "code_challenge": urlsafe_b64encode(sha256(verifier.encode()).digest()).rstrip(b"="),
            "code_challenge_method": "S256",
        }
        return f"{self.settings.github_url}/login/oauth/authorize?{urlencode(query)}"

    def redeem(self, code: str, verifier: str) -> UserTokens:
        return self._ask(code=code, code_verifier=verifier, redirect_uri=self.callback_url)

    def refresh(self, refresh_token: str) -> UserTokens:
        """Both old tokens stop working."""
        return self._ask(grant_type="refresh_token", refresh_token=refresh_token)

    def _ask(self, **fields: str) -> UserTokens:
        # PyGithub's exchange names no redirect_uri, so GitHub could not check it.
        client = {"client_id": self.credentials.client_id, "client_secret": self.credentials.client_secret}
        try:
            reply = requests.post(
                f"{self.settings.github_url}/login/oauth/access_token",
                client | fields,
                headers={"Accept": "application/json", "User-Agent": "flowkeeper"},
                timeout=self.settings.github_timeout,
                allow_redirects=False,
            )
            if reply.status_code >= 500 or reply.status_code == 429:
                raise Unavailable(f"GitHub answered {reply.status_code}.")
            answer = reply.json()
        except requests.RequestException:
            raise Unavailable(f"GitHub could not be reached at {self.settings.github_url}.") from None
        # A refusal comes with the status 200.
        if "access_token" not in answer:
            raise Declined(str(answer.get("error", reply.status_code)))
        return UserTokens.model_validate(answer)
