"""The authority that only one job's sandboxes trust, and those that this machine trusts."""

import os
import re
import secrets
import ssl
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

import certifi
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, Encoding, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from flowkeeper.sandbox.view import CERTIFICATE_VARIABLES

# Each names a file of authorities for some installer.
BUNDLE_VARIABLES = [name for name in CERTIFICATE_VARIABLES if name != "SSL_CERT_DIR"]
LIFETIME = timedelta(days=30)
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\sA-Za-z0-9+/=]+-----END CERTIFICATE-----")
_SIGNS_CERTIFICATES = x509.KeyUsage(
    digital_signature=True, content_commitment=False, key_encipherment=False, data_encipherment=False,
    key_agreement=False, key_cert_sign=True, crl_sign=True, encipher_only=False, decipher_only=False,
)  # fmt: skip


def trusted_bundle(env: Mapping[str, str] = os.environ) -> bytes:
    """The system's authorities, with any that a variable names."""
    files = [ssl.get_default_verify_paths().cafile or certifi.where(), *map(env.get, BUNDLE_VARIABLES)]
    found = []
    for file in dict.fromkeys(filter(None, files)):
        with suppress(OSError):
            found += _CERTIFICATE.findall(Path(file).read_bytes())
    return b"".join(each + b"\n" for each in dict.fromkeys(found))


class Authority:
    """Its key is only ever in memory."""

    def __init__(self) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = _named(f"Flowkeeper sandbox {secrets.token_hex(4)}")
        builder = self._builder(self._name, self._key, is_authority=True)
        certificate = builder.add_extension(_SIGNS_CERTIFICATES, critical=True).sign(self._key, SHA256())
        self.pem = certificate.public_bytes(Encoding.PEM)

    def server_context(self, hosts: Iterable[str]) -> ssl.SSLContext:
        key, password = ec.generate_private_key(ec.SECP256R1()), secrets.token_hex().encode()
        certificate = (
            self._builder(_named("Flowkeeper's proxy"), key, is_authority=False)
            .add_extension(x509.SubjectAlternativeName(map(_alternative_name, hosts)), critical=False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
            .sign(self._key, SHA256())
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_alpn_protocols(["http/1.1"])
        # `ssl` loads a key only from a file.
        with tempfile.NamedTemporaryFile() as file:
            file.write(
                key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, BestAvailableEncryption(password))
            )
            file.write(certificate.public_bytes(Encoding.PEM))
            file.flush()
            context.load_cert_chain(file.name, password=password)
        return context

    def _builder(
        self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, *, is_authority: bool
    ) -> x509.CertificateBuilder:
        now, serial = datetime.now(UTC), x509.random_serial_number()
        issuer_key = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        return (
            x509.CertificateBuilder(self._name, subject, key.public_key(), serial)
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + LIFETIME)
            .add_extension(x509.BasicConstraints(is_authority, 0 if is_authority else None), critical=True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
            .add_extension(issuer_key, critical=False)
        )


def _named(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host)
