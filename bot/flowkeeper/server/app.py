"""The web app: the webhook, health, the console and the setup page."""

import os
import threading
from collections.abc import Callable, Sequence
from functools import partial

import structlog
from fastapi import FastAPI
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
from flowkeeper.settings import Settings, SettingsError
from flowkeeper.store.database import Database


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
        self.setup = Setup(settings, lambda: self._start(*wait_for_app(settings, database)), lacks)
        self.app.include_router(self.setup.router)
        self.app.add_exception_handler(WrongLink, explain_wrong_link)
        if found := find_app(settings, database):
            self._start(*found)
            return
        keep_key(settings, expiring=False)
        self.app.router.default = not_set_up
        if database.is_shared:
            # The App may be registered through another process's page.
            threading.Thread(target=self._start_with_shared_app, args=[settings], daemon=True).start()

    def _start_with_shared_app(self, settings: Settings) -> None:
        try:
            self._start(*wait_for_app(settings, self._database))
        except SettingsError as error:
            # It would go on offering to register an App that exists.
            structlog.get_logger().error(str(error))
            os._exit(1)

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
