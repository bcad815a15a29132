"""The private keys of Apps and of the OIDC issuer."""

import functools
import threading

from cryptography.hazmat.primitives.asymmetric import rsa

_making = threading.Lock()


def signing_key(name: str) -> rsa.RSAPrivateKey:
    """Keys are slow to make, so the playgrounds of a process share them by name."""
    with _making:
        return _key(name)


@functools.cache
def _key(_name: str) -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)
