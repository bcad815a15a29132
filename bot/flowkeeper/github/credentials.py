"""What the GitHub App may do, and the secrets by which it proves who it is."""

import json
import os
import tempfile
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from pydantic import TypeAdapter, ValidationError

from flowkeeper.settings import Settings, SettingsError

PERMISSIONS = {
    "contents": "write",
    "issues": "write",
    "pull_requests": "write",
    "checks": "write",
    # To start our workflow, and to re-run the repository's and read its logs.
    "actions": "write",
    "statuses": "read",
    "metadata": "read",
}
OPTIONAL_PERMISSIONS = {
    # For the findings of confidential runs, which stay with the operator without it.
    "repository_advisories": "write",
    # For teams among a repository's approvers and starters.
    "members": "read",
}
EVENTS = [
    "issues",
    "issue_comment",
    "pull_request",
    "pull_request_review",
    "pull_request_review_comment",
    "check_run",
    "check_suite",
    "status",
    "workflow_run",
    "push",
    "repository",
]


@dataclass(frozen=True)
class Credentials:
    app_id: int
    private_key: str = field(repr=False)
    webhook_secret: str = field(repr=False)
    # For signing in to the console, which is all that fails without them.
    client_id: str | None = field(default=None, repr=False)
    client_secret: str | None = field(default=None, repr=False)

    @property
    def can_sign_in(self) -> bool:
        return bool(self.client_id and self.client_secret)


def permissions_to_ask_for(settings: Settings) -> dict[str, str]:
    """Enterprise Server has no repository advisories."""
    wanted = PERMISSIONS | OPTIONAL_PERMISSIONS
    if settings.is_enterprise_server:
        del wanted["repository_advisories"]
    return wanted


def load_credentials(settings: Settings) -> Credentials | None:
    """From the settings, else as the setup page stored them. None: there is no App yet."""
    credentials = _given_or_stored(settings)
    return credentials and with_given_client(settings, credentials)


def with_given_client(settings: Settings, credentials: Credentials) -> Credentials:
    """Either may be set alone, as when a stored secret is rotated."""
    secret = settings.client_secret.get_secret_value() if settings.client_secret else None
    return replace(
        credentials,
        client_id=settings.client_id or credentials.client_id,
        client_secret=secret or credentials.client_secret,
    )


def _given_or_stored(settings: Settings) -> Credentials | None:
    given = {
        "FLOWKEEPER_APP_ID": settings.app_id,
        "FLOWKEEPER_PRIVATE_KEY (or FLOWKEEPER_PRIVATE_KEY_FILE)": settings.private_key
        or settings.private_key_file,
        "FLOWKEEPER_WEBHOOK_SECRET": settings.webhook_secret,
    }
    missing = [name for name, value in given.items() if not value]
    if len(missing) == len(given):
        return _stored(settings)
    if settings.webhook_secret and len(missing) == len(given) - 1 and (stored := _stored(settings)):
        return replace(stored, webhook_secret=settings.webhook_secret.get_secret_value())
    if missing or not (settings.app_id and settings.webhook_secret):
        raise SettingsError(
            f"The App's settings lack {' and '.join(missing)}. Set its id, private key and webhook secret"
            " from its page on GitHub, or unset all three to use the setup page."
        )
    return Credentials(settings.app_id, _given_key(settings), settings.webhook_secret.get_secret_value())


def store_credentials(settings: Settings, credentials: Credentials, public_url: str) -> None:
    """The credentials go last, so that they are never there without the URL."""
    store_public_url(settings, public_url)
    write_privately(_file(settings), json.dumps(asdict(credentials)))


def store_public_url(settings: Settings, public_url: str) -> None:
    write_privately(settings.stored_url_file, f"{public_url}\n")
    settings.move_to(public_url)


def _file(settings: Settings) -> Path:
    return settings.stored_url_file.with_name("credentials.json")


def _stored(settings: Settings) -> Credentials | None:
    file = _file(settings)
    damaged = f"{file} is damaged. Restore it, or delete its folder to register a new App."
    try:
        credentials = TypeAdapter(Credentials).validate_json(file.read_bytes())
    except FileNotFoundError:
        return None
    except OSError as error:
        raise SettingsError(f"{file} can't be read: {error.strerror}. Check FLOWKEEPER_DATA_DIR.") from None
    except ValidationError:
        raise SettingsError(damaged) from None
    if not (credentials.webhook_secret and _is_key(credentials.private_key)):
        raise SettingsError(damaged)
    return credentials


def _given_key(settings: Settings) -> str:
    if settings.private_key and settings.private_key_file:
        raise SettingsError("Both FLOWKEEPER_PRIVATE_KEY and FLOWKEEPER_PRIVATE_KEY_FILE are set. Keep one.")
    name = "FLOWKEEPER_PRIVATE_KEY"
    key = settings.private_key.get_secret_value() if settings.private_key else ""
    if settings.private_key_file:
        name += "_FILE"
        try:
            key = settings.private_key_file.read_text("utf-8-sig", errors="replace")
        except OSError as error:
            # The path is left out, since a common slip is to put the key itself there.
            raise SettingsError(f"{name} names a file that can't be read: {error.strerror}.") from None
    if not _is_key(key):
        raise SettingsError(
            f"{name} does not hold an RSA private key. Use the whole .pem file that GitHub gives"
            " under Private keys on the App's page, with its BEGIN and END lines."
        )
    return key


def _is_key(pem: str) -> bool:
    try:
        # Testing the key's primes is slow, and this copy signs nothing.
        key = load_pem_private_key(pem.encode(), None, unsafe_skip_rsa_key_validation=True)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return False
    return isinstance(key, RSAPrivateKey)


def write_privately(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.parent.chmod(0o700)
    # A temporary file is its owner's alone from the start.
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False, encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    Path(file.name).replace(path)
