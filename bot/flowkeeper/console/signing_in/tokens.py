"""Personal tokens: the page that makes and revokes them, and the route that tries one."""

from typing import Annotated

from fastapi import APIRouter, Form
from fastapi.responses import RedirectResponse, Response
from pydantic import BaseModel, Field

from flowkeeper.console.context import RequestContext, SignedIn
from flowkeeper.console.errors import HttpError
from flowkeeper.console.signing_in.cookies import SESSION
from flowkeeper.store import sessions
from flowkeeper.store.pruning import DAY
from flowkeeper.store.sessions import Kind
from flowkeeper.text.structure import normalize

MAX_NAME = 60
MAX_TOKENS = 100
# In days. The sign-in behind a token lapses on GitHub after six months without use.
LIFETIMES = ("7", "30", "90", "180")
USUAL_LIFETIME = "30"

pages, api = APIRouter(), APIRouter()


class Me(BaseModel):
    id: int = Field(description="GitHub's id of the account.")
    login: str
    via: Kind
    repositories: list[str] = Field(description="Where they have write access, each as `owner/name`.")


@api.get("/me")
def me(context: SignedIn) -> Me:
    """Who is asking, and which repositories they see."""
    viewer, names = context.viewer, [repo.name for repo in context.repos()]
    return Me(id=viewer.id, login=viewer.login, via=viewer.via, repositories=names)


@pages.get("/tokens")
def show(context: SignedIn) -> Response:
    return _page(context)


@pages.post("/tokens")
def create(
    context: SignedIn, name: Annotated[str, Form()] = "", days: Annotated[str, Form()] = USUAL_LIFETIME
) -> Response:
    name = " ".join(normalize(name).split())
    try:
        return _page(context, 201, made=_make(context, name, days), made_name=name)
    except HttpError as error:
        return _page(context, error.status, fault=str(error), name=name, days=days)


@pages.post("/tokens/{token_id}/revoke")
def revoke(context: SignedIn, token_id: str) -> Response:
    with context.bot.database.writing() as connection:
        if token_id not in (each.id for each in sessions.of_person(connection, context.viewer.id, "token")):
            raise HttpError(404, context.t("You have no such token. It may have expired or been revoked."))
        sessions.revoke(connection, context.viewer.id, [token_id])
    return RedirectResponse("/tokens", 303)


def _make(context: RequestContext, name: str, days: str) -> str:
    if not 0 < len(name) <= MAX_NAME:
        raise HttpError(422, context.t("Give the token a name of up to {limit} characters.", limit=MAX_NAME))
    if days not in LIFETIMES:
        raise HttpError(422, context.t("Choose an expiry from the list."))
    with context.bot.database.writing() as connection:
        if not (session := sessions.find(connection, SESSION.read(context.request), "session")):
            raise HttpError(401, context.t("Sign in, or send a personal token."))
        others = sessions.of_person(connection, session.person.id, "token")
        # Reloading the page that shows a token makes no second one.
        if any(each.name.casefold() == name.casefold() for each in others):
            raise HttpError(409, context.t("You already have a token with this name."))
        if len(others) >= MAX_TOKENS:
            raise HttpError(
                409, context.t("You can have {limit} tokens. Revoke one first.", limit=MAX_TOKENS)
            )
        with sessions.editing(connection, session.person.id) as person:
            sign_in = person.sign_ins[session.sign_in_id]
            return sessions.issue(connection, person.id, sign_in, session.key, "token", int(days) * DAY, name)


def _page(context: RequestContext, status: int = 200, **shown: str) -> Response:
    with context.bot.database.reading() as connection:
        tokens = sessions.of_person(connection, context.viewer.id, "token")
    return context.page(
        "signing_in/tokens.html",
        status,
        tokens=tokens,
        lifetimes=LIFETIMES,
        max_name=MAX_NAME,
        base_url=context.bot.settings.base_url,
        **{"made": "", "made_name": "", "fault": "", "name": "", "days": USUAL_LIFETIME} | shown,
    )
