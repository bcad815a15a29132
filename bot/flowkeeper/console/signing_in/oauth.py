"""The way in through GitHub, and the way out."""

import secrets
from typing import Annotated
from urllib.parse import urlencode, urlsplit

import structlog
from cryptography.fernet import InvalidToken
from fastapi import APIRouter, Query, Request
from fastapi.responses import RedirectResponse, Response

from flowkeeper.console.rendering import own_path, renderer_for
from flowkeeper.console.signing_in import sessions
from flowkeeper.console.signing_in.cookies import ATTEMPT, SESSION
from flowkeeper.github.client import GitHubError, Unavailable
from flowkeeper.github.oauth import CALLBACK_PATH, Declined, OAuth
from flowkeeper.server.wiring import Bot
from flowkeeper.store.encryption import seal, unseal

# It travels in an address of GitHub's.
MAX_NEXT = 1500
Next = Annotated[str, Query(alias="next")]
# By GitHub's code. The page has words for each, so that no link can put its own there.
_PROBLEMS = {
    "access_denied": "denied",
    "bad_verification_code": "expired",
    "incorrect_client_credentials": "client",
    "redirect_uri_mismatch": "callback",
    "unverified_user_email": "email",
}

public = APIRouter()


@public.get("/sign-in")
def sign_in_page(request: Request, wanted: Next = "/", problem: str = "") -> Response:
    bot: Bot = request.app.state.bot
    if sessions.is_open(bot, SESSION.read(request)):
        return RedirectResponse(own_path(wanted), 303)
    base_url = bot.settings.base_url
    return renderer_for(request).page(
        "signing_in/sign_in.html",
        problem=problem,
        # GitHub sends nobody back from its own error pages, so this is all that we know of those.
        has_tried=bool(ATTEMPT.read(request)),
        has_ended=bool(SESSION.read(request)),
        can_sign_in=bot.credentials.can_sign_in,
        # GitHub answers to the public address only, so the cookie must be set there.
        start=f"{base_url}/sign-in/start?{urlencode({'next': own_path(wanted)})}",
        elsewhere=base_url if urlsplit(base_url).netloc.lower() != request.url.netloc.lower() else None,
        callback=base_url + CALLBACK_PATH,
    )


@public.get("/sign-in/start")
def start(request: Request, wanted: Next = "/") -> Response:
    """A link leads here, since the content policy would stop a form at an organisation's single sign-on."""
    bot: Bot = request.app.state.bot
    if not bot.credentials.can_sign_in:
        return RedirectResponse("/sign-in", 303)
    # Kept if it is there, so that two tabs can both finish.
    browser, verifier = ATTEMPT.read(request) or secrets.token_hex(32), secrets.token_urlsafe(32)
    state = seal(browser, f"{verifier} {own_path(wanted) if len(wanted.encode()) <= MAX_NEXT else '/'}")
    response = RedirectResponse(OAuth(bot.settings, bot.credentials).authorize_url(state, verifier), 303)
    ATTEMPT.write(request, response, browser)
    return response


@public.get(CALLBACK_PATH)
def come_back(request: Request, state: str = "", code: str = "", error: str = "") -> Response:
    bot: Bot = request.app.state.bot
    if not (attempt := _attempt(request, state)):
        return _try_again("expired", "/")
    verifier, _, wanted = attempt.partition(" ")
    if error or not code:
        return _try_again(_PROBLEMS.get(error, "failed"), wanted)
    try:
        secret = sessions.begin(bot, OAuth(bot.settings, bot.credentials).redeem(code, verifier))
    except GitHubError as failure:
        structlog.get_logger().warning("a sign-in failed", error=str(failure))
        return _try_again(_problem(failure), wanted)
    sessions.end(bot, SESSION.read(request))
    response = RedirectResponse(own_path(wanted), 303)
    SESSION.write(request, response, secret)
    return response


@public.post("/sign-out")
def sign_out(request: Request) -> Response:
    sessions.end(request.app.state.bot, SESSION.read(request))
    response = RedirectResponse("/sign-in", 303)
    SESSION.write(request, response, "")
    ATTEMPT.write(request, response, "")
    return response


def _attempt(request: Request, state: str) -> str | None:
    """What `start` sealed, if that was lately and for this browser."""
    # Anyone could seal a state under the empty secret of a browser that has no cookie.
    if not (browser := ATTEMPT.read(request)):
        return None
    try:
        return unseal(browser, state, ATTEMPT.seconds)
    except InvalidToken:
        return None


def _problem(failure: GitHubError) -> str:
    if isinstance(failure, Declined):
        return _PROBLEMS.get(failure.code, "failed")
    return "unavailable" if isinstance(failure, Unavailable) else "failed"


def _try_again(problem: str, wanted: str) -> Response:
    return RedirectResponse(f"/sign-in?{urlencode({'problem': problem, 'next': wanted})}", 303)
