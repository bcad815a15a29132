"""Checks the token by which an Actions job says who it is."""

from json import JSONDecodeError

import httpx
import jwt
from pydantic import BaseModel, ValidationError

from flowkeeper.caching import cached_property
from flowkeeper.github.client import Unavailable
from flowkeeper.settings import Settings

GITHUB_ISSUER = "https://token.actions.githubusercontent.com"
CLOCK_SKEW = 30


class Untrusted(Exception):
    pass


class JobIdentity(BaseModel):
    repository_id: int
    workflow_ref: str
    event_name: str
    run_id: int
    run_attempt: int


class Verifier:
    def __init__(self, settings: Settings) -> None:
        own = (
            GITHUB_ISSUER
            if settings.github_url == "https://github.com"
            else f"{settings.github_url}/_services/token"
        )
        self._issuer, self._settings = settings.oidc_issuer or own, settings
        self._timeout = settings.github_timeout

    @cached_property
    def _keys(self) -> jwt.PyJWKClient:
        discovery = httpx.get(f"{self._issuer}/.well-known/openid-configuration", timeout=self._timeout)
        return jwt.PyJWKClient(discovery.raise_for_status().json()["jwks_uri"], timeout=self._timeout)

    def verify(self, token: str) -> JobIdentity:
        """Any repository can get a token that passes this. The caller checks whose it is."""
        try:
            claims = jwt.decode(
                token,
                self._keys.get_signing_key_from_jwt(token).key,
                algorithms=["RS256"],
                issuer=self._issuer,
                audience=self._settings.base_url,
                leeway=CLOCK_SKEW,
                options={"require": ["exp"]},
            )
            return JobIdentity.model_validate(claims)
        except (httpx.HTTPError, JSONDecodeError, KeyError, jwt.PyJWKClientConnectionError):
            raise Unavailable(f"The keys of {self._issuer} could not be fetched.") from None
        except jwt.InvalidAudienceError:
            raise Untrusted(
                f"The token is not for this server. Set `server` to {self._settings.base_url}."
            ) from None
        except (jwt.PyJWTError, ValidationError) as error:
            raise Untrusted(f"The token is not valid: {str(error).splitlines()[0][:200]}") from None
