"""Secrets are encrypted at rest and read only at the moment of use."""

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings

from apps.errors import Refused
from apps.projects.models import Secret


def cipher() -> MultiFernet:
    return MultiFernet(Fernet(key) for key in settings.ENCRYPTION_KEYS)


def store_secret(project_id: int, text: str, *, replacing: int | None = None) -> int:
    ciphertext = cipher().encrypt(text.encode()).decode()
    secrets = Secret.objects.filter(project=project_id)
    if replacing and secrets.filter(pk=replacing).update(ciphertext=ciphertext):
        return replacing
    return Secret.objects.create(project_id=project_id, ciphertext=ciphertext).pk


def reveal_secret(project_id: int, secret_id: int) -> str:
    secret = Secret.objects.filter(project=project_id, pk=secret_id).first()
    if secret is None:
        raise Refused("This secret has been removed. Set it again, then use the latest values.")
    try:
        return cipher().decrypt(secret.ciphertext).decode()
    except InvalidToken:
        raise Refused(
            "This secret was encrypted with another key. Restore the encryption key, or set the "
            "secret again."
        ) from None
