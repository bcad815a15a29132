"""The web app: the webhook, health, whole artifacts and, until there is an App, the setup page."""

import hmac
from datetime import UTC, datetime
from functools import partial

from fastapi import FastAPI, Request
from fastapi.responses import PlainTextResponse, Response

from flowkeeper.executors.gateway import gateway_app
from flowkeeper.github.credentials import Credentials, load_credentials
from flowkeeper.intake.webhook import receive
from flowkeeper.service.actions.grants import grant_for
from flowkeeper.service.actions.routes import runner_routes
from flowkeeper.service.bot import Bot
from flowkeeper.service.setup import Setup
from flowkeeper.settings import Settings, load_settings
from flowkeeper.store import blobs, runs
from flowkeeper.store.database import Database
from flowkeeper.text.secrets import redact
from flowkeeper.text.visible import reveal

AS_TEXT = {
    "x-content-type-options": "nosniff",
    "content-security-policy": "sandbox",
    "x-robots-tag": "noindex",
}


class Service:
    def __init__(self, settings: Settings) -> None:
        credentials = load_credentials(settings)
        self._database = Database(settings.database_url or f"sqlite:///{settings.data_dir / 'flowkeeper.db'}")
        self._bot: Bot | None = None
        self._first_delivery: datetime | None = None

        self.app = FastAPI(openapi_url=None)
        self.app.add_route("/webhook", self._webhook, ["POST"])
        self.app.get("/healthz")(self._alive)
        self.app.get("/readyz")(self._ready)
        self.app.get("/artifacts/{run_id}/{key}/{name}")(self._artifact)
        self.setup: Setup | None = None
        if credentials:
            self._start(settings, credentials)
        else:
            # The setup page also stores the public address, so the settings are read again.
            self.setup = Setup(
                settings, lambda new: self._start(load_settings(), new), lambda: self._first_delivery
            )
            self.app.include_router(self.setup.router)

    def _start(self, settings: Settings, credentials: Credentials) -> None:
        bot = Bot(settings, credentials, self._database)
        bot.start()
        self.app.router.routes += runner_routes(bot.counter)
        self.app.mount("/gateway", gateway_app(partial(grant_for, settings, self._database, bot.desk)))
        self._bot = bot

    async def _webhook(self, request: Request) -> Response:
        response = await receive(request, self._bot)
        if response.status_code < 300:
            self._first_delivery = self._first_delivery or datetime.now(UTC)
        return response

    async def _alive(self) -> Response:
        return PlainTextResponse("ok")

    async def _ready(self) -> Response:
        return PlainTextResponse("ok") if self._bot else PlainTextResponse("No App is set up.", 503)

    def _artifact(self, run_id: str, key: str, name: str) -> Response:
        """What did not fit in a comment. The link is the permission: only the repository shows it."""
        with self._database.reading() as connection:
            allowed = hmac.compare_digest((runs.link_key(connection, run_id) or "").encode(), key.encode())
            found = blobs.read(connection, run_id, "artifact", name) if allowed else []
            diffs = blobs.read(connection, run_id, "diff", name) if allowed else []
        if diffs:
            return PlainTextResponse(reveal(diffs[-1].decode()), headers=AS_TEXT)
        if found and self._bot:
            return PlainTextResponse(redact(found[-1].decode(), self._bot.known_secrets), headers=AS_TEXT)
        return PlainTextResponse("There is no such artifact.", 404)
