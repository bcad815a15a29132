"""Joins the console's parts. Every route needs a sign-in, but for those of a router named `public`."""

from importlib.metadata import version

from fastapi import APIRouter, Depends, FastAPI
from fastapi.staticfiles import StaticFiles

from flowkeeper.console import artifact_links, downloads, external, preferences
from flowkeeper.console.board import routes as board
from flowkeeper.console.context import request_context
from flowkeeper.console.editor import routes as editor
from flowkeeper.console.errors import EXPLAINED, answer
from flowkeeper.console.rendering import FOLDER
from flowkeeper.console.run_page import routes as run_page
from flowkeeper.console.security import SecurityMiddleware
from flowkeeper.console.signing_in import oauth, tokens
from flowkeeper.console.spending import routes as spending
from flowkeeper.console.steering import routes as steering
from flowkeeper.server.wiring import Bot


def console_app(bot: Bot) -> FastAPI:
    app = FastAPI(title="Flowkeeper", version=version("flowkeeper"), openapi_url=None)
    app.state.bot = bot
    app.add_middleware(SecurityMiddleware, bot.settings)
    for kind in EXPLAINED:
        app.add_exception_handler(kind, answer)
    app.mount("/static", StaticFiles(directory=FOLDER / "static"))
    for router in (preferences.public, oauth.public, artifact_links.public):
        app.include_router(router, include_in_schema=False)

    guarded = APIRouter(dependencies=[Depends(request_context)])
    for part in (tokens, steering, board, run_page, spending, downloads, editor, external):
        guarded.include_router(part.pages, include_in_schema=False)
        guarded.include_router(part.api, prefix="/api")
    guarded.get("/api/openapi.json", include_in_schema=False, response_model=None)(app.openapi)
    app.include_router(guarded)
    return app
