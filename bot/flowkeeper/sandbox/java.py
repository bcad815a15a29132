"""Tells Java what other programs read from HOME, HTTPS_PROXY and SSL_CERT_FILE, which it ignores."""

import warnings
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

from flowkeeper.sandbox.shell import Shell

OPTIONS_VARIABLE = "JAVA_TOOL_OPTIONS"


def java_variables(
    shell: Shell, env: Mapping[str, str], *, isolated: bool, bundle: bytes | None = None
) -> dict[str, str]:
    """Empty where nothing needs saying, since every JVM prints a line when the variable is set.

    `bundle` is what SSL_CERT_FILE holds, where only the sandbox has that file.
    """
    properties = dict(_proxies(env))
    if not isolated:
        # Java takes the home from /etc/passwd.
        properties["user.home"] = env["HOME"]
    if properties and (store := _trust_store(bundle or env.get("SSL_CERT_FILE", ""))):
        path = properties["javax.net.ssl.trustStore"] = f"{shell.scratch}/trust-store.p12"
        shell.write(path, store)
    options = [f'"-D{name}={value}"' for name, value in properties.items()]
    return {OPTIONS_VARIABLE: " ".join([*options, env.get(OPTIONS_VARIABLE, "")]).strip()} if options else {}


def _proxies(env: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    def variable(name: str) -> str:
        return env.get(name) or env.get(name.upper(), "")

    proxies = {scheme: url for scheme in ("http", "https") if (url := variable(f"{scheme}_proxy"))}
    for scheme, url in proxies.items():
        address = urlsplit(url if "//" in url else f"//{url}")
        yield f"{scheme}.proxyHost", address.hostname or ""
        yield f"{scheme}.proxyPort", str(address.port or 80)
    if proxies:
        direct = ["localhost", "127.*", "[::1]", *variable("no_proxy").replace(",", " ").split()]
        yield "http.nonProxyHosts", "|".join(f"*{name}" if name[0] == "." else name for name in direct)
        # Maven 3.9 and Maven 4 pass over Java's own proxy settings without these.
        yield "aether.connector.http.useSystemProperties", "true"
        yield "aether.transport.apache.useSystemProperties", "true"


@lru_cache(maxsize=16)
def _trust_store(bundle: str | bytes) -> bytes | None:
    """None leaves Java its own, for want of a readable file of certificates."""
    # Loaded late, since most sandboxes have no network.
    from cryptography.hazmat.primitives.serialization import NoEncryption, pkcs12
    from cryptography.x509 import load_pem_x509_certificates

    try:
        # Some old authorities' certificates have faults that draw warnings.
        with warnings.catch_warnings(action="ignore"):
            content = Path(bundle).read_bytes() if isinstance(bundle, str) else bundle
            certificates = load_pem_x509_certificates(content)
    except (OSError, ValueError):
        return None
    named = [pkcs12.PKCS12Certificate(found, b"%d" % number) for number, found in enumerate(certificates)]
    return pkcs12.serialize_java_truststore(named, NoEncryption())
