"""Each SDK's usual search for a credential. It may block on the network, so only a model's call starts it."""

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from flowkeeper.engine.protocol import Route
from flowkeeper.executors.clouds.errors import no_credential, sign_in_is_down
from flowkeeper.executors.clouds.locations import aws_region

# An SDK renews its own tokens, but doesn't notice that a file of credentials was replaced.
SEARCH_AGAIN_SECONDS = 600
_ERROR_CODE = re.compile(r"AADSTS\d+|invalid_(?:grant|client|scope)|AccessDenied|ExpiredToken")
# Google's, AWS's and Azure's errors for a service that didn't answer. By name, so that no SDK is imported.
_UNREACHED = {
    *("TransportError", "ConnectionError", "HTTPClientError"),
    *("ServiceRequestError", "ServiceResponseError"),
}
# The SDKs' sessions aren't thread-safe.
_LOCKS = {cloud: threading.Lock() for cloud in ("aws", "google", "azure")}


class NoCredential(Exception):
    def __init__(self, message: str, *, retryable: bool = False) -> None:
        super().__init__(message)
        self.message, self.retryable = message, retryable


@contextmanager
def _signing_in(cloud: str, route: Route) -> Iterator[None]:
    try:
        with _LOCKS[cloud]:
            yield
    except Exception as error:
        if is_outage(error):
            raise NoCredential(sign_in_is_down(route), retryable=True) from None
        # Its text may quote a file of credentials, or a helper program's output.
        code = _ERROR_CODE.search(str(error))
        raise NoCredential(no_credential(route, code[0] if code else type(error).__name__)) from None


def _period() -> int:
    return int(time.monotonic() // SEARCH_AGAIN_SECONDS)


def aws_credentials(route: Route) -> Any:
    """As they are now, to sign one request."""
    with _signing_in("aws", route):
        return _aws_session(_period()).get_credentials().get_frozen_credentials()


def bedrock_client(route: Route) -> Any:
    import boto3
    from botocore import UNSIGNED
    from botocore.config import Config

    def add_key(request: Any, **_: object) -> None:
        request.headers["Authorization"] = f"Bearer {route.key}"

    # The agent does its own retries, and a model may think for minutes before its first word.
    config = Config(
        signature_version=UNSIGNED if route.key else "v4",
        retries={"total_max_attempts": 1},
        connect_timeout=15,
        read_timeout=900,
        ignore_configured_endpoint_urls=True,
    )
    if not route.key:
        aws_credentials(route)
    with _signing_in("aws", route):
        session = boto3.Session() if route.key else _aws_session(_period())
        client = session.client("bedrock-runtime", aws_region(), endpoint_url=route.url, config=config)
    if route.key:
        client.meta.events.register("before-send", add_key)
    return client


@lru_cache(maxsize=1)
def _aws_session(period: int) -> Any:
    import boto3
    from botocore.exceptions import NoCredentialsError

    session = boto3.Session(region_name=aws_region())
    if session.get_credentials() is None:
        raise NoCredentialsError
    return session


def google_credentials(route: Route) -> Any:
    """With a token that is current."""
    from google.auth.transport.requests import Request

    with _signing_in("google", route):
        credentials = _google_default(_period())
        if not credentials.valid:
            credentials.refresh(Request())
        return credentials


@lru_cache(maxsize=1)
def _google_default(period: int) -> Any:
    import google.auth

    return google.auth.default(scopes=["https://www.googleapis.com/auth/cloud-platform"])[0]


def azure_token(route: Route) -> str:
    if route.key:
        return route.key
    with _signing_in("azure", route):
        return _azure_tokens(_period())()


@lru_cache(maxsize=1)
def _azure_tokens(period: int) -> Callable[[], str]:
    from azure.identity import DefaultAzureCredential, get_bearer_token_provider

    return get_bearer_token_provider(DefaultAzureCredential(), "https://cognitiveservices.azure.com/.default")


def sign_in_error(error: BaseException | None) -> BaseException | None:
    """For a token that couldn't be renewed in the middle of a stage. An SDK may have wrapped the error."""
    if error is None or isinstance(error, NoCredential) or type(error).__module__ == "google.auth.exceptions":
        return error
    return sign_in_error(error.__cause__)


def is_outage(error: BaseException | None) -> bool:
    """Whether signing in may work later, with nothing mended."""
    if error is None:
        return False
    match getattr(error, "response", None):
        case {"ResponseMetadata": {"HTTPStatusCode": int(status)}}:
            return status >= 500
    is_unreached = any(kind.__name__ in _UNREACHED for kind in type(error).__mro__)
    return is_unreached or getattr(error, "retryable", False) or is_outage(error.__cause__)
