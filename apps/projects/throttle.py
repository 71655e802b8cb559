"""Limits on guessing, counted in the database so that all web processes share them."""

import hashlib
import math
from collections.abc import Mapping
from datetime import timedelta

from django.db.models import F
from django.utils import timezone
from django.utils.translation import ngettext

from apps.errors import Refused
from apps.projects.models import Tries
from apps.transactions import writes

WINDOW = timedelta(minutes=15)


class Throttled(Refused):
    def __init__(self, wait: timedelta) -> None:
        self.seconds = max(math.ceil(wait.total_seconds()), 1)
        minutes = math.ceil(self.seconds / 60)
        message = ngettext(
            "There were too many tries. Try again in {count} minute.",
            "There were too many tries. Try again in {count} minutes.",
            minutes,
        )
        super().__init__(message.format(count=minutes))


def _digest(key: str) -> str:
    # A typed name may be a password in the wrong box.
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


@writes
def count_try(limits: Mapping[str, int]) -> None:
    """Count one try under every key, or under none if any is at its limit.

    Call it before the slow check, so that tries made at the same moment cannot all pass. A refused
    try is not counted, so it never lengthens the wait.
    """
    now = timezone.now()
    Tries.objects.filter(until__lte=now).delete()
    full = []
    for key in sorted(limits):
        tries = Tries.objects.get_or_create(key=_digest(key), defaults={"until": now + WINDOW})[0]
        below_limit = Tries.objects.filter(pk=tries.pk, count__lt=limits[key])
        if not below_limit.update(count=F("count") + 1):
            full.append(tries.until)
    if full:
        raise Throttled(max(full) - now)


@writes
def take_back(limits: Mapping[str, int]) -> None:
    """For a try that turned out right. Others' wrong ones still count."""
    for key in sorted(limits):
        Tries.objects.filter(key=_digest(key), count__gt=0).update(count=F("count") - 1)
