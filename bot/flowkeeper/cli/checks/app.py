"""The App as GitHub has it: its permissions, installations and webhook, and signing in to the console."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from urllib.parse import urlsplit

from flowkeeper.cli.checks.context import Context, Diagnosis
from flowkeeper.github.app import App
from flowkeeper.github.client import Denied, GitHubError, Unavailable
from flowkeeper.github.credentials import EVENTS, PERMISSIONS, Credentials, load_credentials
from flowkeeper.github.oauth import Declined, OAuth
from flowkeeper.server.identity import shared_app
from flowkeeper.server.setup.registration import (
    Registration,
    deliveries,
    installations,
    is_private,
    look_up,
    webhook_url,
)
from flowkeeper.settings import Settings, SettingsError
from flowkeeper.store.database import Database, UnusableDatabase


def registration(context: Context) -> Iterator[Diagnosis]:
    try:
        if not (found := find_app(context)):
            text = "none yet. `flowkeeper serve` registers one; `flowkeeper run` needs none."
            yield Diagnosis("note", "app", text)
            return
        settings, credentials = found
        registered = look_up(app := App(settings, credentials))
        yield _permissions(registered)
        if abs(error_seconds := round(app.clock_error)) >= 60:
            off = f"{abs(error_seconds)} seconds {'ahead of' if error_seconds > 0 else 'behind'} GitHub's"
            yield Diagnosis(
                "note", "clock", f"This machine's is {off}. Flowkeeper allows for it, but turn on NTP."
            )
        yield from _installations(app, registered)
        yield _address(app)
        # A live check has a delivery of its own, which may follow the mending of an old fault.
        if not context.is_live:
            yield _deliveries(app)
        yield _signing_in(OAuth(settings, credentials), registered)
    except SettingsError as error:
        yield Diagnosis("FAIL", "app", str(error))
    except Denied as error:
        yield Diagnosis(
            "FAIL", "app", f"{error}\nFLOWKEEPER_GITHUB_URL must name the server that has the App."
        )
    except GitHubError as error:
        remedy = "Check the App's id and private key, FLOWKEEPER_GITHUB_URL and this machine's clock."
        yield Diagnosis("FAIL", "app", f"{error}\n{remedy}")


def find_app(context: Context) -> tuple[Settings, Credentials] | None:
    """This machine's own, else the one that another has shared."""
    settings, shared = context.settings, None
    own = load_credentials(settings)
    # Even with its own, no process starts without the key to the shared one.
    if not (settings.database_file or settings.app_id):
        # The database's own check says why it is unusable.
        with suppress(UnusableDatabase):
            shared = shared_app(settings, Database(settings.database, revision=None))
    return (settings, own) if own else shared


def _lacking(given: Mapping[str, str]) -> list[str]:
    return [
        f"the permission {name}: {level}"
        for name, level in PERMISSIONS.items()
        if given.get(name) not in (level, "write")
    ]


def _permissions(app: Registration) -> Diagnosis:
    # An App that may write checks gets their events without subscribing.
    events = [f"the event {name}" for name in EVENTS if name not in app.events and "check_" not in name]
    if lacking := _lacking(app.permissions) + events:
        remedy = "Add them under Permissions & events in its settings on GitHub."
        return Diagnosis("FAIL", "app", f"{app.name} lacks {', '.join(lacking)}.\n{remedy}")
    return Diagnosis("ok", "app", f"{app.name}, with the permissions and events that it needs")


def _installations(app: App, registered: Registration) -> Iterator[Diagnosis]:
    if not (found := installations(app)):
        yield Diagnosis(
            "note", "app", f"It is not installed anywhere. Install it at {registered.install_url}"
        )
    for each in found:
        if each.suspended_at:
            yield Diagnosis("note", "app", f"An installation is suspended. Unsuspend it at {each.html_url}")
        elif (owner := each.account and each.account.login) and not app.serves(owner):
            remedy = "To serve them, list them in FLOWKEEPER_ALLOWED_OWNERS."
            yield Diagnosis("note", "app", f"The repositories of {owner} are not served. {remedy}")
        elif lacking := _lacking(each.permissions):
            remedy = f"Its owner must accept the App's new permissions at {each.html_url}"
            yield Diagnosis("FAIL", "app", f"An installation lacks {', '.join(lacking)}.\n{remedy}")


def _address(app: App) -> Diagnosis:
    url, public_url = webhook_url(app), app.settings.public_url
    if url == f"{app.settings.base_url}/webhook":
        return Diagnosis("ok", "webhook", url)
    if not url:
        return Diagnosis("FAIL", "webhook", "The App has no webhook URL. Set it in its settings on GitHub.")
    # A relay may stand between them, so only the deliveries can tell whether it is wrong.
    ours = f"FLOWKEEPER_PUBLIC_URL is {public_url or 'unset'}"
    return Diagnosis("note", "webhook", f"GitHub sends to {url}, but {ours}. `flowkeeper setup` changes it.")


def _deliveries(app: App) -> Diagnosis:
    if not (recent := [each for each in deliveries(app) if not each.came_too_early]):
        return Diagnosis(
            "note", "deliveries", "GitHub has sent none lately. Comment `/flow help` on an issue."
        )
    latest, failures = recent[0], sum(each.failed for each in recent)
    if latest.failed:
        return Diagnosis("FAIL", "deliveries", f"The latest, at {latest.when}, {latest.failure}")
    if failures:
        remedy = "The service reads them from GitHub by itself. See why under Advanced in the App's settings."
        return Diagnosis("note", "deliveries", f"{failures} of the last {len(recent)} failed. {remedy}")
    return Diagnosis("ok", "deliveries", f"the last {len(recent)} arrived, the latest at {latest.when}")


def _signing_in(oauth: OAuth, app: Registration) -> Diagnosis:
    credentials, base_url = oauth.credentials, oauth.settings.base_url
    if not credentials.can_sign_in:
        remedy = (
            f"In the App's settings on GitHub, add the callback URL {oauth.callback_url} and generate a"
            " client secret. Then set FLOWKEEPER_CLIENT_ID and FLOWKEEPER_CLIENT_SECRET."
        )
        return Diagnosis("note", "console", f"Nobody can sign in.\n{remedy}")
    if app.client_id and app.client_id != credentials.client_id:
        remedy = f"Set FLOWKEEPER_CLIENT_ID to {app.client_id}."
        return Diagnosis("FAIL", "console", f"The client id is not this App's. {remedy}")
    if _has_wrong_secret(oauth):
        remedy = "Generate one in the App's settings on GitHub, and set FLOWKEEPER_CLIENT_SECRET."
        return Diagnosis("FAIL", "console", f"GitHub does not accept the client secret.\n{remedy}")
    if urlsplit(base_url).path:
        remedy = "Give FLOWKEEPER_PUBLIC_URL a host of its own."
        return Diagnosis("note", "console", f"It does not work under a path. {remedy}")
    if is_private(oauth.settings, app):
        remedy = (
            f"To let every writer in, choose Make public at {app.settings_url(oauth.settings)}/advanced\n"
            "Other accounts can then install it, but are served only if FLOWKEEPER_ALLOWED_OWNERS says so."
        )
        text = "The App is private, so only its owner, or its organisation's members, can sign in."
        return Diagnosis("note", "console", f"{text}\n{remedy}")
    # GitHub's API doesn't tell an App's callback URLs.
    return Diagnosis("ok", "console", f"{base_url}/, if the App's callback URL is {oauth.callback_url}")


def _has_wrong_secret(oauth: OAuth) -> bool:
    """With the right one, GitHub objects to the made-up code instead."""
    try:
        with suppress(Unavailable):
            oauth.redeem("doctor", "")
    except Declined as declined:
        return declined.code == "incorrect_client_credentials"
    return False
