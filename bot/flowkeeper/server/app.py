"""The web app: the webhook, health, whole artifacts and the setup page."""

import hmac
import os
import threading
from collections.abc import Callable, Sequence
from functools import partial

from fastapi import FastAPI
from fastapi.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from flowkeeper.executors.gateway.app import gateway_app
from flowkeeper.github.credentials import Credentials
from flowkeeper.intake.webhook import Webhook
from flowkeeper.remote_runners.grants import grant_for
from flowkeeper.remote_runners.routes import runner_routes
from flowkeeper.server.health import Health
from flowkeeper.server.identity import find_app, wait_for_app
from flowkeeper.server.setup.link import current_key, keep_key
from flowkeeper.server.setup.pages import Setup
from flowkeeper.server.setup.rendering import WrongLink, explain_wrong_link, not_set_up
from flowkeeper.server.wiring import Bot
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
    def __init__(
        self,
        settings: Settings,
        database: Database,
        console_for: Callable[[Bot], ASGIApp],
        lacks: Sequence[str],
    ) -> None:
        self._database, self._console_for = database, console_for
        self._starting, self._health = threading.Lock(), Health(settings, database)
        self._bot: Bot | None = None
        self._webhook = Webhook(None)

        self.app = FastAPI(openapi_url=None)
        # Here and not in the server, where every delivery would pay for it.
        proxies = os.environ.get("FORWARDED_ALLOW_IPS", "127.0.0.1,::1")
        self.app.add_middleware(ProxyHeadersMiddleware, trusted_hosts=proxies)
        self.app.router.routes += self._health.routes
        self.app.get("/artifacts/{run_id}/{key}/{name}")(self._artifact)
        self.setup = Setup(settings, self._registered, lacks)
        self.app.include_router(self.setup.router)
        self.app.add_exception_handler(WrongLink, explain_wrong_link)
        if found := find_app(settings, database):
            self._start(*found)
            return
        keep_key(settings, expiring=False)
        self.app.router.default = not_set_up
        if database.is_shared:
            # The App may be registered through another process's page.
            threading.Thread(
                target=lambda: self._start(*wait_for_app(settings, database)), daemon=True
            ).start()

    def _registered(self) -> None:
        # The setup page also stores the public address, so the settings are read again.
        self._start(*wait_for_app(load_settings(), self._database))

    def _start(self, settings: Settings, credentials: Credentials) -> None:
        with self._starting:
            if self._bot:
                return
            if (key := current_key(settings)) and not key.expires_at:
                keep_key(settings, expiring=True)
            bot = Bot(settings, credentials, self._database)
            bot.start()
            self.app.router.routes += runner_routes(bot.runner_api, bot.editors)
            self.app.mount(
                "/gateway", gateway_app(partial(grant_for, settings, self._database, bot.job_claims))
            )
            self._webhook, self.setup.app = Webhook(bot.inbox), bot.app
            self.app.router.default = self._console_for(bot)
            self._bot, self._health.settings, self._health.phase = bot, settings, "working"

    def stop(self, *, drain: bool) -> None:
        """Deliveries are still taken meanwhile, since GitHub doesn't send them twice."""
        self._health.phase = "stopping"
        if self._bot:
            self._bot.stop(drain=drain)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_delivery = scope.get("method") == "POST" and scope["path"] == "/webhook"
        await (self._webhook if is_delivery else self.app)(scope, receive, send)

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
