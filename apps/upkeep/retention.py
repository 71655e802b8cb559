"""Removing old logs and results. The rest of history stays, and a rerun needs neither."""

import random
import time
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import product

from django.contrib.sessions.models import Session
from django.db import connection
from django.db.models import BigIntegerField, Func, QuerySet, Sum
from django.forms.models import model_to_dict
from django.utils import timezone

from apps.projects import audit
from apps.projects.models import User
from apps.runs.models import Attempt, LogChunk, Result, Trigger
from apps.transactions import writes
from apps.upkeep.models import ONLY, Expiry, Retention

MOST_DAYS = 36_500
STEP_SECONDS = 1
# Of each step, so that tasks have the database for the rest.
WORK_SECONDS = 0.2
PASS_SECONDS = 3_600
BATCH_ATTEMPTS = 200
BATCH_BYTES = 4 * 2**20
SAMPLE_ROWS = 1_000
_BYTES = {
    "sqlite": "length(cast(%(expressions)s as blob))",
    "postgresql": "pg_column_size(%(expressions)s)",
}


@dataclass(frozen=True)
class Kind:
    name: str
    model: type[LogChunk] | type[Result]
    content: str
    # The field of Expiry that records its removal.
    mark: str

    @property
    def rows(self) -> QuerySet:
        return self.model.objects.all()

    @property
    def bytes(self) -> Func:
        template = _BYTES[connection.vendor]
        return Func(self.content, template=template, output_field=BigIntegerField())


KINDS = (Kind("logs", LogChunk, "text", "log_at"), Kind("results", Result, "data", "results_at"))


def current() -> Retention:
    return Retention.objects.filter(pk=ONLY).first() or Retention(pk=ONLY)


@writes
def set_retention(actor: User, **days: int | None) -> None:
    Retention(pk=ONLY, **days).save()
    audit.record(actor, "retention.changed", "site", project_id=None, **days)


def expiry_of(attempt_id: int | None) -> Expiry:
    return Expiry.objects.filter(pk=attempt_id or 0).first() or Expiry()


def sizes(kind: Kind) -> Counter[bool]:
    """Bytes, by whether the run was temporary. Many rows are judged by a sample."""
    ids = kind.rows.order_by("pk").values_list("pk", flat=True)
    span = range(ids.first() or 0, (ids.last() or 0) + 1)
    sample = random.Random(0).sample(span, min(SAMPLE_ROWS, len(span)))
    groups = kind.rows.filter(pk__in=sample).values_list("attempt__instance__run__origin")
    found: Counter[bool] = Counter()
    for origin, size in groups.annotate(size=Sum(kind.bytes)):
        found[origin == Trigger.TEMPORARY] += int(size) * len(span) // len(sample)
    return found


def forget_sign_ins() -> None:
    """Those that have run out, which Django never removes by itself."""
    ended = Session.objects.filter(expire_date__lt=timezone.now()).values_list("pk", flat=True)
    while ids := list(ended[:BATCH_ATTEMPTS]):
        writes(Session.objects.filter(pk__in=ids).delete)()


class Expirer:
    """Passes over what has aged once an hour, and at once when the settings change."""

    def __init__(self) -> None:
        self._settings: dict[str, object] = {}
        self._sweeps: list[_Sweep] = []
        # Those that this pass has not finished.
        self._left: list[_Sweep] = []
        self._next_pass = 0.0

    def expire_some(self) -> bool:
        """Returns whether the pass has more to do."""
        retention, began = current(), time.monotonic()
        if changed := model_to_dict(retention) != self._settings:
            self._settings = model_to_dict(retention)
            self._sweeps = [
                _Sweep(kind, temporary, timedelta(days=days))
                for kind, temporary in product(KINDS, (False, True))
                if (days := retention.days(kind.name, temporary=temporary))
            ]
        if changed or (not self._left and began >= self._next_pass):
            self._left, self._next_pass = list(self._sweeps), began + PASS_SECONDS
        while self._left and time.monotonic() < began + WORK_SECONDS:
            if not self._left[0].advance():
                del self._left[0]
        return bool(self._left)


@dataclass
class _Sweep:
    """Of one setting. A pass goes on where the last ended, so what is kept is not read again."""

    kind: Kind
    temporary: bool
    kept_for: timedelta
    # The last attempt looked at, and the first of this pass that must be looked at again.
    after: int = 0
    waiting: int | None = None

    def advance(self) -> bool:
        """Returns whether anything later can be due."""
        now = timezone.now()
        cutoff = now - self.kept_for
        holders = self.kind.rows.filter(attempt__gt=self.after).order_by("attempt_id")
        ids = list(holders.values_list("attempt_id", flat=True).distinct()[:BATCH_ATTEMPTS])
        attempts = Attempt.objects.filter(pk__in=ids).order_by("pk")
        due, has_old = [], False
        columns = "pk", "instance__run__origin", "started_at", "finished_at"
        for pk, origin, started, ended in attempts.values_list(*columns):
            has_old = has_old or started < cutoff
            if (origin == Trigger.TEMPORARY) != self.temporary:
                continue
            if ended and ended < cutoff:
                due.append(pk)
            else:
                self.waiting = min(self.waiting or pk, pk)
        if batch := _within_budget(self.kind, due):
            _remove(self.kind, batch, now)
        # Ids follow start times, so once a whole batch is too young, so are all after it.
        if has_old:
            self.after = batch[-1] if len(batch) < len(due) else ids[-1]
            return True
        # One that still runs may have stored nothing yet.
        running = Attempt.objects.filter(worker__isnull=False).values_list("pk", flat=True)
        self.after = min(self.after + 1, self.waiting or self.after + 1, *running) - 1
        self.waiting = None
        return False


def _within_budget(kind: Kind, attempt_ids: list[int]) -> list[int]:
    """As many of the first as one short transaction can remove, and at least one."""
    taken = total = 0
    while taken < len(attempt_ids):
        # A few at a time, because SQLite reads a value to learn its size.
        following = attempt_ids[taken : 4 * taken + 1]
        rows = kind.rows.filter(attempt__in=following)
        size_of = dict(rows.values_list("attempt_id").annotate(size=Sum(kind.bytes)))
        for attempt_id in following:
            taken, total = taken + 1, total + size_of.get(attempt_id, 0)
            if total >= BATCH_BYTES:
                return attempt_ids[:taken]
    return attempt_ids


@writes
def _remove(kind: Kind, attempt_ids: list[int], now: datetime) -> None:
    Expiry.objects.bulk_create(
        [Expiry(attempt_id=pk, **{kind.mark: now}) for pk in attempt_ids],
        update_conflicts=True,
        update_fields=[kind.mark],
        unique_fields=["attempt"],
    )
    kind.rows.filter(attempt__in=attempt_ids).delete()
