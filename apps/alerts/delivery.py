"""Sending what is due. An alert is marked only after it was sent, so a crash may repeat one."""

import logging
from datetime import datetime, timedelta

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.alerts.models import UNSENT, Alert, Delivery, Event, Kind, Trouble
from apps.alerts.sending import send
from apps.alerts.wording import compose
from apps.transactions import writes

logger = logging.getLogger(__name__)

# Well above the longest try.
LEASE = timedelta(seconds=60)
# The pause after each failed try but the last.
PAUSES = [timedelta(minutes=m) for m in (0.25, 1, 2, 5, 15, 30, 60, 60, 120, 180, 240)]
MOST_TRIES = len(PAUSES) + 1


def _claimable(now: datetime) -> Q:
    abandoned = Q(state=Delivery.SENDING, lease_until__lt=Now())
    return Q(state=Delivery.WAITING, due_at__lte=now) | abandoned


def due(now: datetime) -> QuerySet[Alert]:
    failure_first = Alert.objects.filter(
        channel=OuterRef("channel"),
        kind__in=(Kind.FAILURE, Kind.SET_ASIDE),
        state__in=UNSENT,
        repeat=False,
        pk__lt=OuterRef("pk"),
    )
    return Alert.objects.filter(_claimable(now), ~Q(kind=Kind.RECOVERY) | ~Exists(failure_first))


def deliver_next(channel_id: int, site: str) -> bool:
    """Try the channel's oldest due alert. Return False if it has none."""
    alert = due(timezone.now()).filter(channel=channel_id).order_by("pk").first()
    if alert and claim(alert):
        try:
            state, error = _deliver(alert, site)
        except Exception as bug:
            logger.exception("Alert %s could not be prepared", alert.pk)
            state, error = (
                Delivery.WAITING,
                _("Preparing it failed with {name}.").format(name=type(bug).__name__),
            )
        finish(alert, state, error)
    return alert is not None


@writes
def claim(alert: Alert) -> bool:
    """Return False if another scheduler was first."""
    now = timezone.now()
    unclaimed = Alert.objects.filter(_claimable(now), pk=alert.pk, tries=alert.tries)
    if not unclaimed.update(
        state=Delivery.SENDING, lease_until=Now() + LEASE, tries=F("tries") + 1, tried_at=now
    ):
        return False
    alert.refresh_from_db()
    return True


def _deliver(alert: Alert, site: str) -> tuple[Delivery, str]:
    if not (events := _still_true(alert)):
        return Delivery.OUTDATED, ""
    error = send(alert.channel, compose(alert, events, site))
    return Delivery.WAITING if error else Delivery.SENT, error


def _still_true(alert: Alert) -> list[Event]:
    events = alert.events.order_by("pk")
    troubled = Trouble.objects.filter(channel=alert.channel_id).values("workflow_id")
    if alert.kind == Kind.RECOVERY:
        return list(events.exclude(workflow_id__in=troubled))
    if alert.repeat and alert.kind != Kind.LATE:
        return list(events.filter(workflow_id__in=troubled))
    return list(events)


@writes
def finish(alert: Alert, state: Delivery, error: str) -> None:
    due_at = alert.due_at
    if state is Delivery.WAITING and alert.tries >= MOST_TRIES:
        state = Delivery.GIVEN_UP
    elif state is Delivery.WAITING:
        due_at = timezone.now() + PAUSES[alert.tries - 1]
    # Matching the try keeps a sender that outlived its lease from undoing a later one's work.
    ours = Alert.objects.filter(pk=alert.pk, state=Delivery.SENDING, tries=alert.tries)
    ours.update(state=state, due_at=due_at, lease_until=None, delivery_error=error)
