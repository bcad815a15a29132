"""The web flow by which someone signs in to an App. Here they may be anybody."""

from urllib.parse import urlencode

from starlette.datastructures import URL
from starlette.responses import JSONResponse, Response

from flowkeeper.playground.github import Refusal
from flowkeeper.playground.github.apps import App
from flowkeeper.playground.github.refusal import find
from flowkeeper.playground.github.site import MAINTAINER
from flowkeeper.playground.pages.call import Page, PageCall, go_to

FORM = "application/x-www-form-urlencoded"


def _app(call: PageCall, client_id: str | None) -> App:
    return find(call.hub.apps, client_id=client_id)


def _asker(call: PageCall) -> tuple[App, str]:
    """The App, and where its answer goes."""
    query = call.request.query_params
    app = _app(call, query.get("client_id"))
    callback = query.get("redirect_uri", next(iter(app.callback_urls), ""))
    if callback not in app.callback_urls:
        raise Refusal(400, "The redirect_uri is not associated with this application.")
    if "code_challenge" in query and query.get("code_challenge_method") != "S256":
        raise Refusal(400, "A code_challenge needs the code_challenge_method S256.")
    return app, callback


def ask(call: PageCall) -> Response:
    app, callback = _asker(call)
    return call.show(
        "authorize.html",
        app=app,
        callback=callback,
        login=call.request.query_params.get("login", MAINTAINER),
        people=[each.login for each in call.hub.accounts.values() if each.type == "User"],
    )


def answer(call: PageCall) -> Response:
    (app, callback), query = _asker(call), call.request.query_params
    told = {"state": query["state"]} if "state" in query else {}
    if call.field("cancel"):
        told["error"] = "access_denied"
    else:
        account = call.hub.user(call.field("login").strip() or MAINTAINER)
        if account.type != "User":
            raise Refusal(422, f"{account.login} is not a person.")
        if not app.admits(account):
            # GitHub shows its own 404 page, and never sends the browser back.
            raise Refusal.not_found()
        challenge = query.get("code_challenge", "")
        told["code"] = call.hub.authorizations.consent(app, account, callback, challenge)
    return go_to(str(URL(callback).include_query_params(**told)))


def give_token(call: PageCall) -> Response:
    if fault := call.hub.traffic.take_fault("POST", call.request.url.path):
        return Response(fault.message, fault.status)
    fields = {**call.request.query_params, **{name: call.field(name) for name in call.form}}
    reply = call.hub.authorizations.exchange(_app(call, fields.get("client_id")), fields)
    if "application/json" in call.request.headers.get("accept", ""):
        return JSONResponse(reply, media_type="application/json; charset=utf-8")
    return Response(urlencode(reply), media_type=FORM)


PAGES = [
    Page("GET", "/login/oauth/authorize", ask),
    Page("POST", "/login/oauth/authorize", answer),
    Page("POST", "/login/oauth/access_token", give_token),
]
