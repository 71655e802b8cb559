"""Reading the audit log, newest first. Pages follow an index, and nothing is counted."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db import connection
from django.db.models import OuterRef, Q, QuerySet, Subquery, TextField
from django.db.models.functions import Cast

from apps.projects.models import AuditEvent, Project, User

# A search reads each event's text, so one request looks through this many at most.
SEARCHED_AT_ONCE = 20_000


@dataclass(frozen=True, slots=True)
class Search:
    project: Project | None = None
    actor: User | None = None
    action: str = ""
    since: datetime | None = None
    before: datetime | None = None
    text: str = ""
    # Subjects such as "task:12", whose names hold the text.
    named: Sequence[str] = ()
    # Actions whose words hold the text.
    worded: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Found:
    events: list[AuditEvent]
    # Where to go on from, unless nothing is left. A search may stop there short of its limit.
    last: AuditEvent | None


def find_events(search: Search, after: AuditEvent | None, limit: int) -> Found:
    events, edge = _filtered(search), None
    if after:
        events = events.filter(at__lte=after.at).exclude(at=after.at, pk__gte=after.pk)
    if search.text:
        if edge_ids := list(events.values_list("pk", flat=True)[SEARCHED_AT_ONCE - 1 :][:1]):
            edge = AuditEvent.objects.get(pk=edge_ids[0])
            events = events.filter(at__gte=edge.at).exclude(at=edge.at, pk__lt=edge.pk)
        events = _holding(events, search)
    # Prefetched, because a join lets the planner start from the wrong table.
    listed = list(events.prefetch_related("actor", "project")[: limit + 1])
    return Found(listed[:limit], listed[limit - 1] if len(listed) > limit else edge)


def in_batches(search: Search) -> Iterator[list[AuditEvent]]:
    found = find_events(search, None, 1_000)
    yield found.events
    while found.last:
        found = find_events(search, found.last, 1_000)
        yield found.events


def actors_in(project: Project | None) -> QuerySet[User]:
    events = project.events if project else AuditEvent.objects
    # With a limit, PostgreSQL looks up each user in the index instead of reading every event.
    first = events.filter(actor=OuterRef("pk")).order_by("at", "pk").values("pk")[:1]
    return (
        User.objects.alias(first=Subquery(first)).filter(first__isnull=False).order_by("username")
    )


def known_actions() -> list[str]:
    """Hops through the index from one action to the next; DISTINCT would read all of it."""
    with connection.cursor() as cursor:
        cursor.execute(
            """
            with recursive hops(action) as (
                select min(action) from projects_auditevent
                union all
                select (select min(action) from projects_auditevent where action > hops.action)
                from hops where hops.action is not null
            )
            select action from hops where action is not null
            """
        )
        return [action for (action,) in cursor.fetchall()]


def _filtered(search: Search) -> QuerySet[AuditEvent]:
    wanted = {
        "project": search.project,
        "actor": search.actor,
        "action": search.action,
        "at__gte": search.since,
        "at__lt": search.before,
    }
    given = {field: value for field, value in wanted.items() if value}
    return AuditEvent.objects.filter(**given).order_by("-at", "-pk")


def _holding(events: QuerySet[AuditEvent], search: Search) -> QuerySet[AuditEvent]:
    # SQLite keeps JSON as Python wrote it, with escapes for all that is not ASCII.
    as_stored = json.dumps(search.text, ensure_ascii=connection.vendor == "sqlite")[1:-1]
    people = User.objects.filter(username__icontains=search.text)
    return events.alias(detail_text=Cast("detail", TextField())).filter(
        Q(subject__icontains=search.text)
        | Q(action__in=search.worded)
        | Q(detail_text__icontains=as_stored)
        | Q(subject__in=search.named)
        | Q(actor__in=people)
    )
