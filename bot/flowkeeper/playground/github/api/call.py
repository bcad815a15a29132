"""One API request, as an endpoint sees it."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import jwt
from pydantic import BaseModel, Field, ValidationError
from starlette.datastructures import URL
from starlette.requests import Request

from flowkeeper.playground.github.apps import App, Token, live_token
from flowkeeper.playground.github.oauth import UserToken
from flowkeeper.playground.github.pulls import Pull
from flowkeeper.playground.github.refusal import Refusal, found
from flowkeeper.playground.github.repos import Repo
from flowkeeper.playground.github.site import Site

MAX_PER_PAGE = 100

Model = TypeVar("Model", bound=BaseModel)
Item = TypeVar("Item")
MAX_JWT_SECONDS = 600


class Paging(BaseModel):
    page: int = Field(1, ge=1)
    per_page: int = Field(30, ge=1)


@dataclass
class Call:
    site: Site
    request: Request
    raw_body: bytes
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    # Some endpoints list their errors as strings, where most give objects.
    has_plain_errors: bool = False

    def __getitem__(self, name: str) -> Any:
        return self.request.path_params[name]

    def body(self, model: type[Model]) -> Model:
        try:
            return model.model_validate_json(self.raw_body or b"{}", strict=True)
        except ValidationError as error:
            if error.errors()[0]["type"] == "json_invalid":
                raise Refusal(400, "Problems parsing JSON") from error
            raise Refusal.invalid(describe(error)) from error

    def query(self, model: type[Model]) -> Model:
        try:
            return model.model_validate(dict(self.request.query_params))
        except ValidationError as error:
            raise Refusal.invalid(describe(error)) from error

    def page(self, items: Sequence[Item], to_json: Callable[[Item], Any]) -> list[Any]:
        paging = self.query(Paging)
        page, size = paging.page, min(paging.per_page, MAX_PER_PAGE)
        last = -(-len(items) // size)
        links = {"prev": page - 1, "first": 1} if page > 1 else {}
        links |= {"next": page + 1, "last": last} if page < last else {}
        if links:
            scope = self.request.scope
            url = URL(f"{self.site.url}{scope['raw_path'].decode()}?{scope['query_string'].decode()}")
            self.headers["Link"] = ", ".join(
                f'<{url.include_query_params(page=number)}>; rel="{rel}"' for rel, number in links.items()
            )
        return [to_json(item) for item in items[(page - 1) * size : page * size]]

    def app(self) -> App:
        return _app_for_jwt(self.site, self._credential("bearer"))

    def token(self) -> Token:
        return live_token(self.site, self._credential("bearer", "token"))

    def user_token(self) -> UserToken:
        text = self._credential("bearer", "token")
        if text in self.site.tokens:
            raise Refusal.not_accessible()
        return self.site.authorizations.live(text)

    @property
    def actor(self) -> str:
        return self.token().installation.app.login

    def repo(self, permission: str = "metadata", level: str = "read") -> Repo:
        token = self.token()
        repo = self.named_repo()
        token.require(repo, permission, level)
        return repo

    def named_repo(self) -> Repo:
        names, scope = (self["owner"], self["repo"]), self.request.scope
        repo = self.site.find_repo(*names)
        if repo is None and (moved := self.site.find_moved(*names)):
            old, new = f"/repos/{'/'.join(names)}", f"/repositories/{moved.id}"
            path = scope["raw_path"].decode().replace(old, new, 1)
            self.headers["Location"] = f"{self.site.url}{path}?{scope['query_string'].decode()}".rstrip("?")
            raise Refusal(301 if self.request.method == "GET" else 307, "Moved Permanently")
        return found(repo)

    def pull(self, level: str) -> Pull:
        return self.repo("pull_requests", level).pull(self["number"])

    def _credential(self, *schemes: str) -> str:
        scheme, _, credential = self.request.headers.get("authorization", "").partition(" ")
        if scheme.lower() not in schemes:
            raise Refusal(401, "Bad credentials" if scheme else "Requires authentication")
        return credential


def describe(error: ValidationError) -> str:
    return "; ".join(f"{'.'.join(map(str, e['loc'])) or 'input'}: {e['msg']}" for e in error.errors())


Handler = Callable[[Call], Any]


@dataclass(frozen=True)
class Endpoint:
    method: str
    route: str
    status: int
    handler: Handler


class Endpoints(list[Endpoint]):
    def __init__(self, prefix: str = "") -> None:
        self.prefix = prefix

    def on(self, method: str, route: str, status: int = 200) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.append(Endpoint(method, self.prefix + route, status, handler))
            return handler

        return register


def _app_for_jwt(site: Site, text: str) -> App:
    try:
        issuer = str(jwt.decode(text, options={"verify_signature": False}).get("iss"))
        app = next((app for app in site.apps if issuer in (str(app.id), app.client_id)), None)
        if app is None:
            raise Refusal(401, "Integration not found")
        claims = jwt.decode(
            text,
            app.key.public_key(),
            ["RS256"],
            options={"require": ["iat", "exp"], "verify_iat": False, "verify_exp": False},
        )
    except jwt.InvalidTokenError as error:
        raise Refusal(401, f"A JSON web token could not be decoded: {error}") from error
    now = time.time() - site.traffic.clock_error
    if not int(claims["iat"]) <= now < int(claims["exp"]):
        raise Refusal(401, "The claims 'iat' and 'exp' must lie before and after the present")
    if int(claims["exp"]) > now + MAX_JWT_SECONDS:
        raise Refusal(401, "'Expiration time' claim ('exp') is too far in the future")
    return app
