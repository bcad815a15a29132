"""The page where someone makes and revokes their personal tokens."""

from typing import Annotated

from fastapi import APIRouter, Form
from fastapi.responses import RedirectResponse, Response

from flowkeeper.console.signing_in.cookies import SESSION
from flowkeeper.console.trouble import Trouble
from flowkeeper.console.visit import Visit, Visitor
from flowkeeper.store import passes, people
from flowkeeper.store.pruning import DAY
from flowkeeper.text.structure import normalize

MAX_NAME = 60
MAX_TOKENS = 100
# In days. The sign-in behind a token lapses on GitHub after six months without use.
LIFETIMES = ("7", "30", "90", "180")
USUAL_LIFETIME = "30"

router = APIRouter()


@router.get("/tokens")
def show(visit: Visitor) -> Response:
    return _page(visit)


@router.post("/tokens")
def create(
    visit: Visitor, name: Annotated[str, Form()] = "", days: Annotated[str, Form()] = USUAL_LIFETIME
) -> Response:
    name = " ".join(normalize(name).split())
    try:
        return _page(visit, 201, made=_make(visit, name, days))
    except Trouble as trouble:
        return _page(visit, trouble.status, fault=str(trouble), name=name, days=days)


@router.post("/tokens/{token_id}/revoke")
def revoke(visit: Visitor, token_id: str) -> Response:
    with visit.bot.database.writing() as connection:
        if token_id not in (each.id for each in passes.of_person(connection, visit.viewer.id, "token")):
            raise Trouble(404, visit.t("You have no such token. It may have expired or been revoked."))
        passes.revoke(connection, visit.viewer.id, [token_id])
    return RedirectResponse("/tokens", 303)


def _make(visit: Visit, name: str, days: str) -> str:
    if not 0 < len(name) <= MAX_NAME:
        raise Trouble(422, visit.t("Give the token a name of up to {limit} characters.", limit=MAX_NAME))
    if days not in LIFETIMES:
        raise Trouble(422, visit.t("Choose an expiry from the list."))
    with visit.bot.database.writing() as connection:
        if not (session := passes.find(connection, SESSION.read(visit.request), "session")):
            raise Trouble(401, visit.t("Sign in, or send a personal token."))
        others = passes.of_person(connection, session.person.id, "token")
        # Reloading the page that shows a token makes no second one.
        if any(each.name.casefold() == name.casefold() for each in others):
            raise Trouble(409, visit.t("You already have a token with this name."))
        if len(others) >= MAX_TOKENS:
            raise Trouble(409, visit.t("You can have {limit} tokens. Revoke one first.", limit=MAX_TOKENS))
        with people.editing(connection, session.person.id) as person:
            sign_in = person.sign_ins[session.sign_in_id]
            return passes.issue(connection, person.id, sign_in, session.key, "token", int(days) * DAY, name)


def _page(visit: Visit, status: int = 200, **shown: str) -> Response:
    with visit.bot.database.reading() as connection:
        tokens = passes.of_person(connection, visit.viewer.id, "token")
    return visit.page(
        "signing_in/tokens.html",
        status,
        tokens=tokens,
        lifetimes=LIFETIMES,
        max_name=MAX_NAME,
        base_url=visit.bot.settings.base_url,
        **{"made": "", "fault": "", "name": "", "days": USUAL_LIFETIME} | shown,
    )
