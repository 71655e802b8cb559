"""Checking passwords no faster than people type them, and recording who came and went."""

import ipaddress
import secrets

from django.conf import settings
from django.contrib import auth
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from apps.errors import Problem, Refused
from apps.projects.accounts import find_user
from apps.projects.audit import record
from apps.projects.models import User
from apps.projects.throttle import count_try, take_back
from apps.transactions import writes

# Wrong passwords in one window of the throttle.
TRIES_FOR_A_NAME_AT_AN_ADDRESS = 5
TRIES_FOR_A_NAME = 20
TRIES_FROM_AN_ADDRESS = 50
KNOWN_BROWSER_COOKIE = "dateloom_browser"
KNOWN_BROWSER_SECONDS = 365 * 86_400


def address_of(request: HttpRequest) -> str:
    """The web server has already put the visitor's address in place of a proxy's."""
    return str(request.META.get("REMOTE_ADDR", ""))[:64]


def network_of(request: HttpRequest) -> str:
    """One IPv6 subscriber has a whole /64 of addresses to try from."""
    try:
        address = ipaddress.IPv6Address(address_of(request))
    except ValueError:
        return address_of(request)
    return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))


def check_password(request: HttpRequest, username: str, password: str) -> User:
    """An unknown name takes as long, and is throttled and answered in the same way."""
    named = find_user(username)
    name = named.username if named else username
    limits = _limits(request, name, named)
    count_try(limits)
    user = auth.authenticate(request, username=name, password=password)
    if not isinstance(user, User):
        record_visit(request, None, "sign_in.failed", named, method="password")
        raise Refused(
            _(
                "That username and password don't match an active user. Try again, or ask a site "
                "admin for a new password."
            )
        )
    take_back(limits)
    return user


def confirm_password(request: HttpRequest, user: User, password: str) -> None:
    """So that a session left open is no place to guess from."""
    limits = {f"confirm {user.pk}": TRIES_FOR_A_NAME_AT_AN_ADDRESS}
    count_try(limits)
    if not user.check_password(password):
        record_visit(request, user, "sign_in.failed", user, method="current password")
        message = _("This is not your current password. Type it again.")
        raise Refused(Problem(message, name="current"))
    take_back(limits)


def _limits(request: HttpRequest, name: str, user: User | None) -> dict[str, int]:
    # A browser where the user has signed in counts alone, so nobody else can lock them out of it.
    browser = user and request.get_signed_cookie(
        KNOWN_BROWSER_COOKIE, None, salt=_salt(user), max_age=KNOWN_BROWSER_SECONDS
    )
    if browser:
        return {f"browser {browser}": TRIES_FOR_A_NAME_AT_AN_ADDRESS}
    name, network = User.normalize_username(name).casefold(), network_of(request)
    return {
        f"both {network} {name}": TRIES_FOR_A_NAME_AT_AN_ADDRESS,
        f"name {name}": TRIES_FOR_A_NAME,
        f"address {network}": TRIES_FROM_AN_ADDRESS,
    }


def _salt(user: User) -> str:
    """It holds the password's hash, so a new password forgets every browser."""
    return f"{user.pk} {user.password}"


def start_session(request: HttpRequest, response: HttpResponse, user: User, method: str) -> None:
    auth.login(request, user)
    record_visit(request, user, "sign_in.succeeded", user, method=method)
    remember_browser(response, user)


def remember_browser(response: HttpResponse, user: User) -> None:
    response.set_signed_cookie(
        KNOWN_BROWSER_COOKIE,
        secrets.token_hex(16),
        salt=_salt(user),
        max_age=KNOWN_BROWSER_SECONDS,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


@writes
def record_visit(
    request: HttpRequest, actor: User | None, action: str, about: User | None, **detail: object
) -> None:
    """A name that is nobody's is left out, since it may be a password in the wrong box."""
    subject = f"user:{about or '?'}"
    record(actor, action, subject, project_id=None, address=address_of(request), **detail)
