"""API tokens. Only a digest is stored, so a token can be shown only when it is made."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from apps import statements
from apps.errors import Refused
from apps.projects.audit import record
from apps.projects.models import Project, Scope, Token, User
from apps.projects.names import clean_name
from apps.transactions import writes

MAX_TOKENS = 1_000


def _digest(text: str) -> str:
    # 256 random bits cannot be guessed, so a slow hash would add nothing.
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


@writes
def issue_token(
    user: User,
    name: str = "",
    *,
    scope: Scope = Scope.ALL,
    projects: Sequence[Project] = (),
    days: int | None = None,
) -> str:
    """With no `projects` it is for all of the user's, and with no `days` it lasts until revoked."""
    if user.tokens.count() >= MAX_TOKENS:
        message = _("A user can have at most {count} tokens. Revoke some on the account page.")
        raise Refused(message.format(count=f"{MAX_TOKENS:,}"))
    name = clean_name(name, "token") if name.strip() else ""
    text = f"dl_{secrets.token_urlsafe(32)}"
    token = user.tokens.create(
        name=name,
        digest=_digest(text),
        scope=scope,
        project_ids=[project.pk for project in projects] or None,
        expires_at=timezone.now() + timedelta(days=days) if days else None,
    )
    limits = {"scope": scope.name.lower(), "projects": [p.name for p in projects], "days": days}
    record(user, "token.issued", f"token:{token.pk}", project_id=None, name=name, **limits)
    return text


def user_for_token(text: str) -> User | None:
    """Every check of this user's roles is held to the token's scope and projects."""
    tokens = statements.select(Token, {"digest": _digest(text.strip())})
    if not tokens or tokens[0].expired:
        return None
    [token] = tokens
    for user in statements.select(User, {"id": token.user_id, "is_active": True}):
        token.user, user.acting_through = user, token
        return user
    return None


@writes
def revoke_token(token: Token) -> None:
    record(token.user, "token.revoked", f"token:{token.pk}", project_id=None, name=token.name)
    Token.objects.filter(pk=token.pk).delete()
