"""Secrets are encrypted at rest and read only at the moment of use."""

from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.utils.translation import gettext as _

from apps.errors import Refused
from apps.projects.models import Secret
from config.home import stored_key


def key_file() -> Path | None:
    """None if the keys come from the environment."""
    return None if settings.ENCRYPTION_KEYS else settings.DATELOOM_HOME / "keys/encryption"


def encryption_keys() -> list[str]:
    """The first encrypts and all decrypt. The file is read each time, to follow a rotation."""
    file = key_file()
    return stored_key(file).split() if file else [key.strip() for key in settings.ENCRYPTION_KEYS]


def cipher() -> MultiFernet:
    return MultiFernet(Fernet(key) for key in encryption_keys())


def store_secret(project_id: int, text: str, *, replacing: int | None = None) -> int:
    ciphertext = cipher().encrypt(text.encode()).decode()
    secrets = Secret.objects.filter(project=project_id)
    if replacing and secrets.filter(pk=replacing).update(ciphertext=ciphertext):
        return replacing
    return Secret.objects.create(project_id=project_id, ciphertext=ciphertext).pk


def reveal_secret(project_id: int, secret_id: int) -> str:
    secret = Secret.objects.filter(project=project_id, pk=secret_id).first()
    if secret is None:
        raise Refused(_("This secret has been removed. Set it again, then use the latest values."))
    try:
        return cipher().decrypt(secret.ciphertext).decode()
    except InvalidToken:
        raise Refused(
            _(
                "This secret was encrypted with another key. Restore the encryption key, "
                "or set the secret again."
            )
        ) from None
