"""Users and their passwords. An actor of None is the command line, which may do anything."""

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError
from django.utils.translation import gettext as _

from apps.errors import Problem, Refused
from apps.projects.access import require_site_admin
from apps.projects.audit import record
from apps.projects.models import User
from apps.transactions import writes


def find_user(username: str) -> User | None:
    """Letter case does not matter, unless it is all that tells two users apart."""
    matches = list(User.objects.filter(username__iexact=User.normalize_username(username.strip())))
    return next((u for u in matches if u.username == username), matches[0] if matches else None)


def active_user(username: str) -> User:
    user = find_user(username)
    if user is None or not user.is_active:
        raise Refused(f"There is no active user named {username}.")
    return user


def create_user(
    *,
    actor: User | None,
    username: str,
    password: str | None,
    site_admin: bool = False,
    email: str = "",
) -> User:
    """With no password, they come in by a reset link or through the OIDC provider."""
    if actor:
        require_site_admin(actor)
    user = User(username=User.normalize_username(username.strip()), is_superuser=site_admin)
    try:
        user.clean_fields(exclude=["password"])
    except ValidationError as error:
        raise _refusal(error, "username") from None
    user.email = email
    if password:
        _hash_password(user, password)
    else:
        user.set_unusable_password()
    _insert(actor, user)
    return user


def set_password(*, actor: User | None, user: User, password: str) -> None:
    if actor and actor != user:
        require_site_admin(actor)
    _hash_password(user, password)
    _store_password(actor, user)


@writes
def change_user(
    *, actor: User | None, user: User, active: bool, site_admin: bool, email: str | None = None
) -> None:
    if actor:
        require_site_admin(actor)
    # Locked, so that two site admins cannot each step down relying on the other.
    admins = User.objects.select_for_update().filter(is_superuser=True, is_active=True)
    if list(admins.order_by("pk")) == [user] and not (active and site_admin):
        raise Refused(
            _("{user} is the last site admin. Make someone else a site admin first.").format(
                user=user
            )
        )
    user.is_active, user.is_superuser = active, site_admin
    user.email = user.email if email is None else email
    user.save(update_fields=["is_active", "is_superuser", "email"])
    detail = {"active": active, "site_admin": site_admin, "email": user.email}
    record(actor, "user.changed", f"user:{user}", project_id=None, **detail)


def _hash_password(user: User, password: str) -> None:
    """Slow by design, so it runs before the transaction and holds up no other writer."""
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise _refusal(error, "password") from None
    user.set_password(password)


@writes
def _insert(actor: User | None, user: User) -> None:
    cause = _('A user named "{user}" already exists. Choose another name.').format(user=user)
    taken = Refused(Problem(cause, name="username"))
    if find_user(user.username):
        raise taken
    try:
        user.save()
    except IntegrityError:
        raise taken from None
    record(actor, "user.created", f"user:{user}", project_id=None, site_admin=user.is_superuser)


@writes
def _store_password(actor: User | None, user: User) -> None:
    user.save(update_fields=["password"])
    record(actor, "user.password_set", f"user:{user}", project_id=None)


def _refusal(error: ValidationError, field: str) -> Refused:
    return Refused(*(Problem(message, name=field) for message in error.messages))
