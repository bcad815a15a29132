"""The setup page's three steps: describe the App, create it on GitHub, install it. Later it moves the App.

Every page answers a GET, and the address holds all that a step needs. So Back, a reload, another tab and
a restart lose nothing.
"""

import hmac
import secrets
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Annotated

import structlog
from cryptography.fernet import InvalidToken
from fastapi import APIRouter, Depends, Form, Request
from fastapi.responses import Response

from flowkeeper.github.app import App
from flowkeeper.github.client import GitHubError, Refused
from flowkeeper.github.credentials import permissions_to_ask_for, store_credentials, store_public_url
from flowkeeper.server.setup import address, registration
from flowkeeper.server.setup.choices import Choices
from flowkeeper.server.setup.link import current_key
from flowkeeper.server.setup.progress import progress_of
from flowkeeper.server.setup.registration import NewRegistration
from flowkeeper.server.setup.rendering import WrongLink, go_to, page
from flowkeeper.settings import Settings, given_settings
from flowkeeper.store.encryption import seal, unseal


class Setup:
    def __init__(self, settings: Settings, start: Callable[[], None], lacks: Sequence[str]) -> None:
        """`start` sets `app`. `lacks` are the reasons why no run could work yet."""
        self.app: App | None = None
        self._settings, self._start, self._lacks = settings, start, lacks
        self._given_url = given_settings().public_url
        self._name = f"Flowkeeper {secrets.token_hex(2)}"
        # By code. Kept from the moment that GitHub gives one, so that a reload can finish what then failed.
        self._created: dict[str, NewRegistration] = {}
        self._stored = False
        self._registering = threading.Lock()
        # The address that was just refused and its faults, for the page that follows.
        self._refused: tuple[str, dict[str, str]] | None = None
        # Deliveries to the last address, which say nothing of this one.
        self._outdated: set[int] = set()

        self.router = APIRouter(prefix="/setup/{key}", dependencies=[Depends(self._admit)])
        self.router.get("")(self._show)
        self.router.get("/create")(self._review)
        self.router.get("/created")(self._register)
        self.router.get("/address")(self._show_address)
        self.router.post("/address")(self._move)

    def _admit(self, key: str) -> None:
        kept = current_key(self._settings)
        if not kept or not hmac.compare_digest(key.encode(), kept.text.encode()):
            raise WrongLink

    def _show(self, request: Request, moved: bool = False) -> Response:
        if not self.app:
            return self._page(request, "describe", choices=self._choices(request), faults={})
        try:
            progress = progress_of(self.app, self._outdated)
        except GitHubError as error:
            return self._page(request, "problem", 503, cause=str(error), reload=True)
        spares = [each for each in self._created.values() if each.id != progress.app.id]
        return self._page(
            request, "install", progress=progress, spares=spares, moved=moved, lacks=self._lacks
        )

    def _review(self, request: Request, key: str, anyway: bool = False) -> Response:
        if self.app:
            return go_to(f"../{key}")
        choices = self._choices(request)
        if faults := choices.faults() | self._address_faults(choices.public_url, anyway):
            return self._page(request, "describe", 422, choices=choices, faults=faults)
        # Only the browser knows by which scheme, host and prefix it reaches us.
        path, referer = f"/setup/{key}", request.headers.get("referer", "")
        here = (referer if path in referer else str(request.url)).partition(path)[0]
        permissions = permissions_to_ask_for(self._settings)
        return self._page(
            request,
            "create",
            choices=choices,
            action=choices.registration_url(self._settings.github_url, seal(key, choices.public_url)),
            manifest=choices.manifest(f"{here}{path}/created", permissions),
            permissions=permissions,
        )

    def _register(self, request: Request, key: str, code: str = "", state: str = "") -> Response:
        try:
            public_url = unseal(key, state)
        except InvalidToken:
            cause = "This is not GitHub's answer to a request from this page."
            return self._page(request, "problem", 400, cause=cause, reload=False)
        with self._registering:
            try:
                # A second tab's code is redeemed too, to learn which App it has left behind.
                if code not in self._created:
                    self._created[code] = registration.redeem(self._settings, code)
                if not (self.app or self._stored):
                    credentials = registration.credentials_for(self._settings, self._created[code])
                    store_credentials(self._settings, credentials, public_url)
                    self._stored = True
            except GitHubError as error:
                if isinstance(error, Refused) and code not in self._created:
                    cause = f"{error}. Its code works once, for an hour."
                    return self._page(request, "problem", 400, cause=cause, reload=False)
                return self._page(request, "problem", 503, cause=str(error), reload=True)
            except OSError as error:
                return self._page(request, "problem", 500, cause=self._unsaved(error), reload=True)
        try:
            self._start()
        except Exception:
            structlog.get_logger().exception("The new App could not be started")
            cause = "The App is saved, but did not start. See the log, and restart Flowkeeper."
            return self._page(request, "problem", 500, cause=cause, reload=False)
        return go_to(f"../{key}")

    def _show_address(self, request: Request, key: str) -> Response:
        if not self.app:
            return go_to(f"../{key}")
        (url, faults), self._refused = self._refused or (self.app.settings.base_url, {}), None
        return self._page(request, "address", choices={"public_url": url}, faults=faults)

    def _move(
        self, key: str, public_url: Annotated[str, Form()] = "", anyway: Annotated[bool, Form()] = False
    ) -> Response:
        if not self.app:
            return go_to(f"../{key}")
        url = address.tidy(public_url)
        if not (faults := self._address_faults(url, anyway)):
            try:
                return go_to(f"../{key}?moved=true" if self._move_to(self.app, url) else f"../{key}")
            except GitHubError as error:
                faults = {"public_url": f"The address was not changed. {error}"}
            except OSError as error:
                faults = {"public_url": self._unsaved(error)}
        self._refused = url, faults
        return go_to("address")

    def _move_to(self, app: App, url: str) -> bool:
        """Whether anything changed. Either way, GitHub is asked to try the address."""
        before = registration.webhook_url(app), app.settings.base_url
        deliveries = registration.deliveries(app)
        app.send_as_app("PATCH", "/app/hook/config", {"url": f"{url}/webhook"})
        store_public_url(app.settings, url)
        self._outdated = {each.id for each in deliveries}
        if harmless := next((each for each in deliveries if each.starts_nothing), None):
            # The page then waits for whatever GitHub sends next.
            with suppress(GitHubError):
                app.send_as_app("POST", f"/app/hook/deliveries/{harmless.id}/attempts")
        return before != (f"{url}/webhook", url)

    def _choices(self, request: Request) -> Choices:
        usual = {"name": self._name, "organization": "", "public_url": self._given_url or ""}
        return Choices.typed(*(request.query_params.get(name, value) for name, value in usual.items()))

    def _address_faults(self, url: str, anyway: bool) -> dict[str, str]:
        fault = address.fault_in(url, self._settings.github_url)
        if self._given_url and (fault or url != self._given_url):
            overruled = f"FLOWKEEPER_PUBLIC_URL is {self._given_url}, and it overrules this page."
            return {"public_url": f"{fault or ''} {overruled} Change or unset it, restart, and reload."}
        if fault:
            return {"public_url": fault}
        doubt = None if anyway else address.why_unanswered(url)
        return {"unanswered": doubt} if doubt else {}

    def _unsaved(self, error: OSError) -> str:
        return f"Nothing can be saved in {self._settings.data_dir}: {error.strerror}."

    def _page(self, request: Request, name: str, status: int = 200, **values: object) -> Response:
        key = request.path_params["key"]
        # A relative address also works behind a proxy that adds a prefix.
        home = key if request.url.path.endswith(key) else f"../{key}"
        return page(
            name, status, home=home, settings=self.app.settings if self.app else self._settings, **values
        )
