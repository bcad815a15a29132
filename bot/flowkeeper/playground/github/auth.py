"""Checks the two kinds of credential: an App's JWT and an installation's token."""

import time

import jwt

from flowkeeper.playground.github.apps import App, Token
from flowkeeper.playground.github.refusal import Refusal
from flowkeeper.playground.github.site import Site

MAX_JWT_SECONDS = 600


def app_for_jwt(site: Site, text: str) -> App:
    try:
        issuer = str(jwt.decode(text, options={"verify_signature": False}).get("iss"))
        app = next((app for app in site.apps if issuer in (str(app.id), app.client_id)), None)
        if app is None:
            raise Refusal(401, "Integration not found")
        claims = jwt.decode(text, app.key.public_key(), ["RS256"], options={"require": ["iat", "exp"]})
    except jwt.InvalidTokenError as error:
        raise Refusal(401, f"A JSON web token could not be decoded: {error}") from error
    if int(claims["exp"]) > time.time() + MAX_JWT_SECONDS:
        raise Refusal(401, "'Expiration time' claim ('exp') is too far in the future")
    return app


def live_token(site: Site, text: str) -> Token:
    token = site.tokens.get(text)
    if token is None or token.expires_at <= site.now() or token.installation.uninstalled:
        raise Refusal(401, "Bad credentials")
    token.installation.require_active()
    return token
