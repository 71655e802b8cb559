"""Turning events into as few alerts as will tell the story."""

from collections import defaultdict
from datetime import datetime, timedelta

from django.db.models import F

from apps.alerts.models import Alert, Channel, Delivery, Event, Kind, Trouble
from apps.transactions import writes

# How long an alert waits for more events with its cause.
WINDOW = timedelta(seconds=10)
# How long a channel hears no more of a cause that goes on.
QUIET = timedelta(hours=1)
KEPT_FOR = timedelta(days=30)
BATCH = 2_000


def gather(now: datetime) -> None:
    loose = Event.objects.filter(alert=None)
    for channel_id in set(loose.values_list("channel", flat=True).distinct()):
        _gather_channel(channel_id, now)


@writes
def _gather_channel(channel_id: int, now: datetime) -> None:
    loose = Event.objects.filter(channel=channel_id, alert=None)
    # The lock makes schedulers take turns.
    if not Channel.objects.select_for_update(no_key=True).filter(pk=channel_id).first():
        loose.delete()
        Trouble.objects.filter(channel=channel_id).delete()
        return
    groups = defaultdict(list)
    for event in loose.order_by("pk")[:BATCH]:
        groups[event.kind, event.cause].append(event)
    for events in groups.values():
        alert = _alert_for(events, now)
        Event.objects.filter(pk__in=[event.pk for event in events]).update(alert=alert)


def _alert_for(events: list[Event], now: datetime) -> Alert:
    first = events[0]
    same = {"channel_id": first.channel_id, "kind": first.kind, "cause": first.cause}
    alike = Alert.objects.filter(**same).order_by("-pk")
    lately = alike.filter(state__in=(Delivery.SENDING, Delivery.SENT), tried_at__gt=now - QUIET)
    told = lately.first()
    due_at, repeat = now + WINDOW, False
    if told and told.tried_at and _goes_on(events, list(lately.values_list("pk", flat=True)), told):
        due_at, repeat = max(due_at, told.tried_at + QUIET), True
    # Locked, so that a sender claims it either without these events or with all of them.
    alert = alike.select_for_update(no_key=True).filter(state=Delivery.WAITING).first()
    if alert is None:
        return Alert.objects.create(
            **same,
            repeat=repeat,
            subject=first.subject,
            error=first.error,
            count=len(events),
            due_at=due_at,
        )
    sooner = {"repeat": False, "due_at": min(due_at, alert.due_at)}
    changes = sooner if alert.repeat and not repeat else {}
    Alert.objects.filter(pk=alert.pk).update(count=F("count") + len(events), **changes)
    return alert


def _goes_on(events: list[Event], recent_ids: list[int], told: Alert) -> bool:
    """Whether these events only continue what the channel has been told."""
    if told.kind == Kind.LATE:
        known = Event.objects.filter(alert__in=recent_ids).values_list("workflow_id", flat=True)
        return {event.workflow_id for event in events} <= set(known.distinct())
    troubles = Trouble.objects.filter(channel=told.channel_id, cause=told.cause)
    return troubles.filter(since__lte=told.tried_at).exists()


def forget_old(now: datetime) -> None:
    old = Alert.objects.filter(created_at__lt=now - KEPT_FOR)
    while ids := list(old.values_list("pk", flat=True)[:200]):
        writes(Alert.objects.filter(pk__in=ids).delete)()
