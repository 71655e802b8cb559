"""Which user an OIDC identity is. Only its issuer and subject decide, never a name."""

import re
from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from apps.errors import Refused
from apps.projects.accounts import create_user, find_user
from apps.projects.audit import record
from apps.projects.models import Identity, User
from apps.transactions import writes


def identities_of(user: User) -> QuerySet[Identity]:
    issuer = settings.DATELOOM_OIDC_ISSUER.rstrip("/")
    return user.identities.filter(issuer=issuer)


@writes
def user_for_claims(claims: Mapping[str, Any]) -> User:
    """Someone new becomes a user with no password and no project."""
    identity = Identity.objects.select_related("user").filter(**_key(claims)).first()
    user = identity.user if identity else _sign_up(claims)
    if not user.is_active:
        raise Refused(_("{user} is deactivated. Ask a site admin.").format(user=user))
    return user


@writes
def connect(user: User, claims: Mapping[str, Any]) -> None:
    identity, created = Identity.objects.get_or_create(**_key(claims), defaults={"user": user})
    if identity.user != user:
        message = _("That account already signs in as {user}. Connect another one.")
        raise Refused(message.format(user=identity.user))
    if created:
        record(user, "user.connected", f"user:{user}", project_id=None, sub=identity.subject)


@writes
def disconnect(user: User) -> None:
    if not user.has_usable_password():
        raise Refused(_("You have no password, so this is your only way to sign in."))
    if user.identities.all().delete()[0]:
        record(user, "user.disconnected", f"user:{user}", project_id=None)


def _key(claims: Mapping[str, Any]) -> dict[str, str]:
    return {"issuer": claims["iss"].rstrip("/"), "subject": claims["sub"]}


def _sign_up(claims: Mapping[str, Any]) -> User:
    offered = str(claims.get("preferred_username") or claims.get("email") or claims["sub"])
    name = re.sub(r"[^\w.@+-]+", "-", User.normalize_username(offered.strip()))[:150]
    provider = settings.DATELOOM_OIDC_NAME
    if not settings.DATELOOM_OIDC_SIGN_UP:
        message = _(
            "No user is connected to that account. Sign in with a password, which a site admin "
            "can give you, and connect {provider} on your account page."
        )
        raise Refused(message.format(provider=provider))
    if find_user(name):
        message = _(
            "A user named {name} already exists. If that is you, sign in with your password and "
            "connect {provider} on your account page. If not, ask a site admin for another name."
        )
        raise Refused(message.format(name=name, provider=provider))
    user = create_user(actor=None, username=name, password=None)
    connect(user, claims)
    return user
