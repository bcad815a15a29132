"""Finds who a request is from."""

from fastapi import Request

from flowkeeper.console.rendering import look_of
from flowkeeper.console.trouble import Trouble
from flowkeeper.console.viewer import Place, Viewer
from flowkeeper.store import passes

COOKIE = "flowkeeper_session"


def identify(request: Request) -> Viewer:
    bearer = request.headers.get("authorization", "").partition(" ")[2].strip()
    with request.app.state.bot.database.reading() as connection:
        if bearer:
            found = passes.find(connection, bearer, "token")
        else:
            found = passes.find(connection, request.cookies.get(COOKIE, ""), "session")
    if found is None:
        raise Trouble(401, look_of(request).t("Sign in, or send a personal token."))
    places = {key: Place(key, *where) for key, where in found.person.writable.items()}
    return Viewer(found.person.id, found.person.login, places, found.kind)
