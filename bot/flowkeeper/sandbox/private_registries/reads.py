"""Which requests get a credential: only those for a package's listing or files.

A registry also answers a GET with tokens, users and settings, at paths that differ with each product. So this
says what installers ask for, and not what to keep them from.
"""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from flowkeeper.definitions.private_registry import PrivateRegistry, RegistryServer, split_address

# No server may read these as another path: there is no `..`, `;`, `\`, `?`, `//`, or escape left to undo.
_PLAIN = re.compile(r"(?:(?!\.+(?:/|$))[\w.~@+!=,-]+(?:/|$))*", re.A)
# Artifactory hands out a token at auth/SCOPE, and npm's own routes are under `-`.
_NPM_NAME = r"(?!auth/(?!-/))(?:@[^/]+/[^/]+|[A-Za-z0-9][^/]*)"
_FILES = {
    "python": r".+\.(?:whl|tar\.gz|tar\.bz2|tgz|zip)(?:\.metadata)?",
    "npm": r"(?!-/|auth/(?!-/))(?:.+\.tgz|download/@[^/]+/[^/]+/[^/]+/[0-9a-f]+)",
    "go": r".+/@v/[^/]+\.(?:info|mod|zip)",
    "cargo": r".+\.crate|(?:.+/)?[^/]+/[0-9]+\.[0-9]+\.[^/]+/download",
    "maven": r".+/(?P<artifact>[^/]+)/[^/]+/(?P=artifact)-[^/]+\.[^/]+",
}
_LISTINGS = {
    "python": r"(?:[A-Za-z0-9][\w.-]*/?(?:index\.html)?)?",
    "npm": _NPM_NAME + r"(?:/(?:latest|[0-9]+\.[0-9]+\.[^/]+))?",
    "go": r".+/(?:@v/list|@latest)|sumdb/[^/]+/(?:supported|latest|lookup/.+|tile/.+)",
    "cargo": r"config\.json|1/[^/]|2/[^/]{2}|3/(?P<a>[^/])/(?P=a)[^/]{2}"
    r"|(?P<ab>..)/(?P<cd>..)/(?P=ab)(?P=cd)[^/]*",
    "maven": r".+/maven-metadata\.xml(?:\.\w+)?",
}
# An index of these kinds usually has its files beside it, and not beneath.
_INDEX_FOLDERS = {"python": r"\+?simple/$", "cargo": "index/$"}
MAX_TARGET = 1000


def is_package_read(registry: PrivateRegistry, server: RegistryServer, method: str, target: str) -> bool:
    if method not in ("GET", "HEAD") or len(target) > MAX_TARGET:
        return False
    for url, pattern in _places(registry):
        listed_server, prefix = split_address(url)
        if listed_server == server and target.startswith(prefix):
            rest = unquote(target.removeprefix(prefix))
            if _PLAIN.fullmatch(rest) and re.fullmatch(pattern, rest):
                return True
    return False


def _places(registry: PrivateRegistry) -> Iterator[tuple[str, str]]:
    files = _FILES[registry.kind]
    yield registry.url, _LISTINGS[registry.kind]
    yield from ((url, files) for url in (registry.url, *registry.downloads))
    if folder := _INDEX_FOLDERS.get(registry.kind):
        server, path = split_address(registry.url)
        yield server.url + re.sub(f"(?<=/){folder}", "", path), files
