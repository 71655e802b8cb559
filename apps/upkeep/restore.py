"""Filling an empty install from an archive, in one transaction."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.db import DataError, IntegrityError, connection, transaction
from django.db.models import Max
from django.db.models.functions import Now
from django.utils import timezone

from apps.alerts.models import UNSENT, Alert, Delivery, Event, Rule, Trouble
from apps.errors import Refused
from apps.executors.job import Outcome
from apps.projects import audit
from apps.runs.attempts import finish_attempt
from apps.runs.models import Attempt
from apps.runs.reviews import review_nudged
from apps.studio.models import Workflow
from apps.upkeep import keys
from apps.upkeep.archive import folders, rows, schema
from apps.upkeep.archive.manifest import Manifest, opened, too_new
from apps.upkeep.home_lock import sole_use_of_home

INTERRUPTED = "Lost: this attempt was running when the backup was made. It may have finished there."
# Any number, as long as every restore takes the same.
RESTORE_LOCK = 0x6461_7465


@dataclass(frozen=True)
class Restored:
    manifest: Manifest
    lost_attempts: int
    unreadable_secrets: int


def restore(path: Path, *, schedules_off: bool = False, lost_key: bool = False) -> Restored:
    own_keys, known = keys.checked_keys(), schema.known()
    with opened(path) as (archive, manifest), sole_use_of_home():
        if not known.issuperset(manifest.migrations):
            raise too_new(path)
        present = _require_empty(known)
        if manifest.entries and (left := folders.occupied()):
            raise Refused(f"{left} holds a project's data. Restore into a new DATELOOM_HOME.")
        with (
            folders.unpacked(archive, manifest.entries) as moves,
            rows.bulk_mode(),
            _all_or_nothing(path),
        ):
            # Again, because unpacking can take long.
            _require_empty(known, present)
            migrations = set(manifest.migrations)
            same = schema.applied() == migrations
            if schema.applied() - migrations:
                schema.drop(present)
            schema.migrate_to(migrations)
            models = present if same else schema.models_after(migrations)
            rows.replace_rows(archive, manifest.tables, models)
            schema.migrate_to(known)
            unreadable = keys.reseal(own_keys + manifest.keys).unreadable
            if unreadable and not lost_key:
                raise _missing_key(path, len(unreadable))
            if schedules_off:
                Workflow.objects.exclude(next_due=None).update(schedule_on=False)
            with _without_alerts():
                lost = _fail_running_attempts()
            made_at = manifest.made_at.isoformat()
            audit.record(None, "backup.restored", "site", project_id=None, made_at=made_at)
            for waiting, place in moves:
                waiting.rename(place)
    return Restored(manifest, lost, len(unreadable))


@contextmanager
def _all_or_nothing(path: Path) -> Iterator[None]:
    try:
        # SQLite changes tables inside a transaction only if its checks were off before.
        with connection.constraint_checks_disabled(), transaction.atomic():
            if connection.vendor == "postgresql":
                with connection.cursor() as cursor:
                    cursor.execute("select pg_advisory_xact_lock(%s)", [RESTORE_LOCK])
            yield
            # What the engine does after a commit is left to the scheduler's sweep.
            connection.run_on_commit.clear()
    except (DataError, IntegrityError) as error:
        raise Refused(f"{path} holds a row that this database does not take: {error}") from None


def _require_empty(
    known: set[schema.Migration], models: schema.Models | None = None
) -> schema.Models:
    """A first start's admin, who has never signed in, is not data."""
    applied = schema.applied()
    if applied - known:
        raise Refused("A newer Dateloom has used this database. Restore into an empty one.")
    models = models or schema.models_after(applied)
    for table in models.keys() & {"runs_process", "upkeep_presence"}:
        if user := models[table].objects.filter(lease_until__gt=Now()).first():
            raise Refused(f"Dateloom is running on this database, at {user.name}. Stop it first.")
    if "projects_project" in models:
        sign_ins = list(models["projects_user"].objects.values_list("last_login", flat=True)[:2])
        if models["projects_project"].objects.exists() or sign_ins not in ([], [None]):
            where = settings.DATABASES["default"]["NAME"]
            raise Refused(
                f"The database {where} holds projects or users, and is never overwritten. "
                "Restore into a new DATELOOM_HOME, or an empty PostgreSQL database."
            )
    return models


def _missing_key(path: Path, count: int) -> Refused:
    return Refused(
        f"No key here opens {count} of the secrets in {path}. Add the key of the install that made "
        "it to DATELOOM_ENCRYPTION_KEY, after a comma. If it is gone for good, pass --lost-key and "
        "set those secrets again."
    )


def _fail_running_attempts() -> int:
    running = Attempt.objects.filter(worker__isnull=False)
    attempts = list(running.select_related("instance").defer("script", "params"))
    for attempt in attempts:
        stopped = Outcome("stopped") if attempt.stop_requested else None
        finish_attempt(attempt, stopped or Outcome("failed", error=INTERRUPTED))
    # Now, so that the parents of failed child runs fail without alerts too.
    review_nudged()
    return len(attempts)


@contextmanager
def _without_alerts() -> Iterator[None]:
    """Nothing is sent about the time before the restore, nor about what happens inside."""
    last_reported = Trouble.objects.aggregate(last=Max("pk"))["last"] or 0
    yield
    Trouble.objects.filter(pk__gt=last_reported).delete()
    Event.objects.filter(alert=None).delete()
    Alert.objects.filter(state__in=UNSENT).update(state=Delivery.OUTDATED, lease_until=None)
    Rule.objects.exclude(checked_through=None).update(checked_through=timezone.now())
