"""Encrypts text under a long, random secret that the database doesn't hold."""

import hmac
from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet


def seal(secret: str, text: str) -> str:
    return _cipher(secret).encrypt(text.encode()).decode()


def unseal(secret: str, sealed: str, max_age: int | None = None) -> str:
    """Raises InvalidToken."""
    return _cipher(secret).decrypt(sealed.encode(), max_age).decode()


def _cipher(secret: str) -> Fernet:
    # The secret's plain digest is stored, so that can't be the key.
    return Fernet(urlsafe_b64encode(hmac.digest(secret.encode(), b"seal", "sha256")))
