"""The public URL that a person types: tidying it, and finding what is wrong with it."""

import re
import socket
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

import httpx

from flowkeeper.settings import web_address

# On every setup page, so that we know our own answer from a stranger's or a proxy's.
OWN_HEADER = "flowkeeper-setup"
ANSWER_SECONDS = 5


def tidy(typed: str) -> str:
    """Takes a bare host, or the webhook's URL."""
    url = typed.strip().rstrip("/").removesuffix("/webhook")
    url = re.sub(r"(?i)^https?:", lambda scheme: scheme[0].lower(), url)
    return f"https://{url}" if url and not re.search(r"(?i)^https?[:/]|://", url) else url


def fault_in(url: str, github_url: str) -> str | None:
    """By the address alone."""
    try:
        parts = urlsplit(web_address(url))
    except ValueError as error:
        return f"This {error}."
    github, host = urlsplit(github_url).hostname or "", parts.hostname or ""
    # As in 127.1 or 0x7f.0.0.1.
    with suppress(OSError, ValueError):
        host = socket.inet_ntoa(socket.inet_aton(host))
    if not re.fullmatch(r"[\w:-]+(\.[\w-]+)*", host) or host in ("http", "https"):
        return "This should be an address like https://host.example.com."
    if parts.path.startswith("/setup/"):
        return "This is the setup link. Give the address of your tunnel or proxy, with no path."
    if parts.path:
        return f"Flowkeeper needs a host name of its own. It does not work under the path {parts.path}."
    if not _can_reach(github, host):
        return "GitHub can't reach that address. Give a public one, or start a tunnel."
    if parts.scheme == "http" and _is_public(host):
        return "Use https://. Otherwise your issues and sign-ins would cross the internet unencrypted."
    return None


def why_unanswered(url: str) -> str | None:
    """Only a hint, since a machine can't always reach its own public address."""
    try:
        # The body is not read, and the setup key is not sent: the host may be anybody's.
        with httpx.stream("GET", f"{url}/setup/check", timeout=ANSWER_SECONDS) as answer:
            if OWN_HEADER in answer.headers:
                return None
            return f"Something other than Flowkeeper answers there, with the status {answer.status_code}."
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return f"Nothing answers there ({error})."


def _can_reach(github: str, host: str) -> bool:
    """An Enterprise Server may well share a private network with us."""
    if _is_this_machine(host):
        return _is_this_machine(github)
    return not (github == "github.com" or github.endswith(".ghe.com")) or _is_public(host)


def _is_this_machine(host: str) -> bool:
    try:
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    except ValueError:
        return f".{host}".endswith(".localhost")


def _is_public(host: str) -> bool:
    try:
        return ip_address(host).is_global
    except ValueError:
        return "." in host and not host.endswith((".local", ".localhost", ".internal"))
