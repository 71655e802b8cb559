"""Links that set a password. One is signed, not stored, and dies with the old password."""

import logging
import threading

from django.conf import settings
from django.contrib.auth.tokens import default_token_generator
from django.core.mail import EmailMessage
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _

from apps.errors import Refused
from apps.projects.access import require_site_admin
from apps.projects.accounts import find_user
from apps.projects.audit import record
from apps.projects.models import User
from apps.projects.signing_in import network_of, record_visit
from apps.projects.throttle import count_try
from apps.transactions import writes

logger = logging.getLogger(__name__)

# In one window of the throttle.
MAILS_FOR_A_NAME = 3
MAILS_FROM_AN_ADDRESS = 10


@writes
def issue_reset(*, actor: User | None, user: User) -> str:
    """Returns the link's path."""
    if actor:
        require_site_admin(actor)
    if not user.is_active:
        raise Refused(_("{user} is deactivated. Make them active first.").format(user=user))
    record(actor, "user.reset_link", f"user:{user}", project_id=None)
    return _path(user)


def user_for_reset(pk: int, key: str) -> User | None:
    user = User.objects.filter(pk=pk, is_active=True).first()
    return user if default_token_generator.check_token(user, key) else None


def mail_reset(request: HttpRequest, name_or_address: str) -> None:
    """Whoever asks learns nothing about who has an account."""
    typed = User.normalize_username(name_or_address).casefold()
    count_try(
        {f"mail {typed}": MAILS_FOR_A_NAME, f"mails {network_of(request)}": MAILS_FROM_AN_ADDRESS}
    )
    named = find_user(name_or_address)
    for user in [named] if named else User.objects.filter(email__iexact=name_or_address):
        # Someone with no password signs in through the provider, and must not outlast it.
        if user.is_active and user.email and user.has_usable_password():
            record_visit(request, None, "user.reset_mailed", user)
            threading.Thread(target=_send, args=[_message(user)], name="mail", daemon=True).start()


def _path(user: User) -> str:
    return reverse("reset_password", args=[user.pk, default_token_generator.make_token(user)])


def _message(user: User) -> EmailMessage:
    body = _(
        "To choose a new Dateloom password for {user}, open this link within 24 hours:\n\n{link}"
        "\n\nIf you did not ask for it, ignore this mail. Your password stays as it is."
    ).format(user=user, link=settings.DATELOOM_URL + _path(user))
    return EmailMessage(_("Choose a new Dateloom password"), body, to=[user.email])


def _send(message: EmailMessage) -> None:
    try:
        message.send()
    except OSError as error:
        logger.error("A password reset could not be mailed. Check DATELOOM_MAIL_URL: %s", error)
