"""API tokens. Only a digest is stored, so a token can be shown only when it is made."""

import hashlib
import secrets

from apps.projects.audit import record
from apps.projects.models import Token, User
from apps.projects.names import clean_name
from apps.transactions import writes


def _digest(text: str) -> str:
    # 256 random bits cannot be guessed, so a slow hash would add nothing.
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


@writes
def issue_token(user: User, name: str = "") -> str:
    name = clean_name(name, "token") if name.strip() else ""
    text = f"dl_{secrets.token_urlsafe(32)}"
    token = Token.objects.create(user=user, name=name, digest=_digest(text))
    record(user, "token.issued", f"token:{token.pk}", project_id=None, name=name)
    return text


def user_for_token(text: str) -> User | None:
    return User.objects.filter(tokens__digest=_digest(text.strip()), is_active=True).first()


@writes
def revoke_token(token: Token) -> None:
    record(token.user, "token.revoked", f"token:{token.pk}", project_id=None, name=token.name)
    Token.objects.filter(pk=token.pk).delete()
