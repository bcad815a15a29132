"""The web flow by which someone signs in to an App. Here they may be anybody."""

from urllib.parse import urlencode

from starlette.datastructures import URL
from starlette.responses import JSONResponse, Response

from flowkeeper.playground.github import App, Refusal
from flowkeeper.playground.github.refusal import found
from flowkeeper.playground.github.site import MAINTAINER
from flowkeeper.playground.pages.visit import Page, Visit, go_to

FORM = "application/x-www-form-urlencoded"


def _app(visit: Visit, client_id: str | None) -> App:
    return found(next((app for app in visit.hub.apps if app.client_id == client_id), None))


def _asker(visit: Visit) -> tuple[App, str]:
    """The App, and where its answer goes."""
    query = visit.request.query_params
    app = _app(visit, query.get("client_id"))
    callback = query.get("redirect_uri", next(iter(app.callback_urls), ""))
    if callback not in app.callback_urls:
        raise Refusal(400, "The redirect_uri is not associated with this application.")
    if "code_challenge" in query and query.get("code_challenge_method") != "S256":
        raise Refusal(400, "A code_challenge needs the code_challenge_method S256.")
    return app, callback


def ask(visit: Visit) -> Response:
    app, callback = _asker(visit)
    return visit.show(
        "authorize.html",
        app=app,
        callback=callback,
        login=visit.request.query_params.get("login", MAINTAINER),
        people=[each.login for each in visit.hub.accounts.values() if each.type == "User"],
    )


def answer(visit: Visit) -> Response:
    (app, callback), query = _asker(visit), visit.request.query_params
    told = {"state": query["state"]} if "state" in query else {}
    if visit.field("cancel"):
        told["error"] = "access_denied"
    else:
        account = visit.hub.user(visit.field("login").strip() or MAINTAINER)
        if account.type != "User":
            raise Refusal(422, f"{account.login} is not a person.")
        challenge = query.get("code_challenge", "")
        told["code"] = visit.hub.authorizations.consent(app, account, callback, challenge)
    return go_to(str(URL(callback).include_query_params(**told)))


def give_token(visit: Visit) -> Response:
    if fault := visit.hub.traffic.take_fault("POST", visit.request.url.path):
        return Response(fault.message, fault.status)
    fields = {**visit.request.query_params, **{name: visit.field(name) for name in visit.form}}
    reply = visit.hub.authorizations.exchange(_app(visit, fields.get("client_id")), fields)
    if "application/json" in visit.request.headers.get("accept", ""):
        return JSONResponse(reply)
    return Response(urlencode(reply), media_type=FORM)


PAGES = [
    Page("GET", "/login/oauth/authorize", ask),
    Page("POST", "/login/oauth/authorize", answer),
    Page("POST", "/login/oauth/access_token", give_token),
]
