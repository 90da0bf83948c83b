"""Providers' keys at rest. The cipher's key is derived from the installation's secret."""

from base64 import urlsafe_b64encode
from typing import TYPE_CHECKING

from django.utils.crypto import salted_hmac

if TYPE_CHECKING:
    from cryptography.fernet import Fernet


def cipher(secret: str | None) -> "Fernet":
    from cryptography.fernet import Fernet

    derived = salted_hmac("blindbench.connection", "", secret=secret, algorithm="sha256")
    return Fernet(urlsafe_b64encode(derived.digest()))


def encrypt(text: str, *, secret: str | None = None) -> str:
    return cipher(secret).encrypt(text.encode()).decode()


def decrypt(token: str, *, secret: str | None = None) -> str | None:
    """None if the token was made under another secret."""
    from cryptography.fernet import InvalidToken

    try:
        return cipher(secret).decrypt(token).decode()
    except InvalidToken:
        return None
