"""Checks of an install, as seen from this host with these settings."""

import http.client
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from urllib.parse import urlsplit

from django.conf import settings
from django.db import Error, connection
from django.template.defaultfilters import filesizeformat
from django.utils import timezone

from apps.errors import Refused
from apps.executors.lifecycle import confined
from apps.executors.own_servers import unguarded
from apps.projects.models import Project
from apps.projects.secrets import key_file
from apps.runs.models import Attempt
from apps.studio.models import Workflow
from apps.studio.plans import load_plans
from apps.studio.specs import DEFAULT_QUEUE
from apps.upkeep import keys, presence
from apps.upkeep.archive import schema
from apps.upkeep.load import Load

ANSWER_SECONDS = 5
LEAST_FREE_BYTES = 256 * 2**20
LOW_FREE_BYTES = 2 * 2**30
MOST_SKEW = timedelta(seconds=5)
MOST_LAG = timedelta(minutes=1)


class Verdict(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "FAILED"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    text: str
    next_step: str = ""


def _ok(text: str) -> Finding:
    return Finding(Verdict.OK, text)


def _failed(text: str, next_step: str) -> Finding:
    return Finding(Verdict.FAILED, text, next_step)


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]


def _command_for(role: str) -> str:
    return role if settings.REDIS_URL else "start"


def check_database() -> Finding:
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("show transaction_read_only")
            if cursor.fetchone()[0] == "on":
                return _failed("It is read-only.", "Point DATABASE_URL at the primary.")
        else:
            cursor.execute("pragma quick_check(1)")
            if (damage := cursor.fetchone()[0]) != "ok":
                return _failed(f"It is damaged: {damage}", "Restore a backup.")
    return _ok(f"{connection.display_name}, {connection.settings_dict['NAME']}")


def check_migrations() -> Finding:
    applied, known = schema.applied(), schema.known()
    if applied - known:
        return _failed("A newer Dateloom has used this database.", "Upgrade this one.")
    if not applied:
        step = "Run `start` or `migrate`, or set DATELOOM_HOME and DATABASE_URL as the server does."
        return _failed("The database is empty.", step)
    if known - applied:
        return _failed("The database is not up to date.", "Run `start` or `migrate`.")
    return _ok("Up to date")


def check_redis() -> Finding:
    if not settings.REDIS_URL:
        return _ok("Not needed by `start`")
    from redis import Redis, RedisError

    try:
        with Redis.from_url(
            settings.REDIS_URL, socket_connect_timeout=ANSWER_SECONDS, socket_timeout=ANSWER_SECONDS
        ) as client:
            # A write, which a replica or a full server refuses.
            client.set("dateloom.doctor", "", ex=1)
    except (RedisError, ValueError) as error:
        return _failed(_first_line(error), "Start Redis, or correct REDIS_URL.")
    return _ok("It takes messages")


def check_keys() -> Finding:
    source = key_file() or "DATELOOM_ENCRYPTION_KEY"
    try:
        own = keys.checked_keys()
    except Refused as refusal:
        return _failed("The keys cannot be read.", str(refusal))
    if lost := [pk for pk, text in keys.stored_secrets() if not keys.opens(own, text)]:
        projects = Project.objects.filter(secrets__in=lost[:500]).distinct()
        names = ", ".join(project.name for project in projects)
        step = f"Add the key that encrypted them to {source}, or set them again."
        return _failed(f"No key opens {len(lost)} of the secrets, in {names}.", step)
    ours = presence.key_fingerprints()
    for other in presence.present():
        follows_the_file = key_file() and other.home == presence.this_home()
        if other.keys[0] not in ours or not (follows_the_file or ours[0] in other.keys):
            step = "Restart every process with the same DATELOOM_ENCRYPTION_KEY."
            return _failed(f"The {other} has other keys.", step)
    return _ok(f"{source} opens every secret")


def check_disk() -> Finding:
    free = shutil.disk_usage(settings.DATELOOM_HOME).free
    text = f"{filesizeformat(free)} free in {settings.DATELOOM_HOME}"
    if free >= LOW_FREE_BYTES:
        return _ok(text)
    verdict = Verdict.FAILED if free < LEAST_FREE_BYTES else Verdict.WARNING
    return Finding(verdict, text, "Make room, and set Retention under Site admin.")


def check_clock() -> Finding:
    step = "Keep the time of every host with NTP."
    before = timezone.now()
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("select clock_timestamp()")
            [theirs] = cursor.fetchone()
        if (skew := max(before - theirs, theirs - timezone.now())) > MOST_SKEW:
            return _failed(f"It is {skew.total_seconds():.0f} s from the database's.", step)
    latest = Attempt.objects.order_by("pk").values_list("started_at", flat=True).last()
    if latest and latest - timezone.now() > MOST_SKEW:
        return _failed(f"The last attempt started in the future, at {latest:%F %T} UTC.", step)
    return _ok(f"{before:%F %T} UTC")


def check_confinement() -> Finding:
    if confined():
        return _ok("Tasks on this host are confined")
    step = "For more than one user, run workers on Linux 5.13 or later with Landlock on."
    if settings.DATELOOM_ALLOW_UNCONFINED:
        text = "This host cannot confine tasks, and runs every developer's scripts all the same."
    else:
        text = "This host cannot confine tasks, so it runs only site admins' scripts."
    return Finding(Verdict.WARNING, text, step)


def check_passwords() -> Finding:
    if troubles := unguarded():
        return Finding(Verdict.WARNING, "Tasks can reach Dateloom's servers.", " ".join(troubles))
    return _ok("No server of Dateloom's is open to tasks")


def check_scheduler() -> Finding:
    load = Load()
    if not load.schedulers:
        return _failed("None is running.", f"Run `{_command_for('scheduler')}`.")
    if load.scheduler_lag > MOST_LAG:
        text = f"It is {load.scheduler_lag.total_seconds():.0f} s behind."
        return _failed(text, "Look for errors in its log, or wait if it has just started.")
    if load.set_aside:
        text = f"It has set {load.set_aside} of the workflows aside."
        return Finding(Verdict.WARNING, text, "Each project's Overview says why.")
    return _ok(f"{len(load.schedulers)} running")


def check_workers() -> Finding:
    load = Load()
    in_use = {queue.name for queue in load.queues if queue.ready or queue.held}
    submitted = Workflow.objects.filter(deleted_at=None).exclude(version=None)
    for plan in load_plans(submitted.values_list("version", flat=True)).values():
        nodes = plan.nodes.values()
        in_use |= {node.settings.queue if node.kind.executes else DEFAULT_QUEUE for node in nodes}
    served = {queue.name for queue in load.queues if queue.workers}
    if (lacking := sorted(in_use - served)) and (served or lacking != [DEFAULT_QUEUE]):
        wanted = lacking if settings.REDIS_URL else sorted(in_use | served)
        step = f"Run `{_command_for('worker')} --queues {','.join(wanted)}`."
        return _failed(f"No worker takes the queue {', '.join(lacking)}.", step)
    if not served:
        return _failed("None is running.", f"Run `{_command_for('worker')}`.")
    return _ok(f"{len(load.workers)} running, for {', '.join(sorted(served))}")


def check_url() -> Finding:
    url = settings.DATELOOM_URL
    if not url:
        return _ok("DATELOOM_URL is not set, so only loopback is served")
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path:
        step = "Set DATELOOM_URL to a scheme and host, such as https://dateloom.example.com."
        return _failed(f"{url} is not a site's address.", step)
    secure = parts.scheme == "https"
    kind = http.client.HTTPSConnection if secure else http.client.HTTPConnection
    step = "Check DATELOOM_URL, the proxy, and that the web role runs this release."
    try:
        with closing(kind(parts.netloc, timeout=ANSWER_SECONDS)) as site:
            # The address of a static file names the release.
            site.request("GET", f"{settings.STATIC_URL}logo.svg")
            status = site.getresponse().status
    except (OSError, http.client.HTTPException) as error:
        return _failed(f"{url} does not answer: {_first_line(error)}", step)
    if status != http.client.OK:
        return _failed(f"{url} answers with {status}.", step)
    if not secure and parts.hostname not in ("localhost", "127.0.0.1", "::1"):
        step = "Put a TLS proxy in front, and begin DATELOOM_URL with https://."
        return Finding(Verdict.WARNING, f"Passwords travel to {url} unencrypted.", step)
    return _ok(f"{url} answers")


# Each check, and those that must have passed before it.
CHECKS: dict[str, tuple[Callable[[], Finding], tuple[str, ...]]] = {
    "database": (check_database, ()),
    "migrations": (check_migrations, ("database",)),
    "redis": (check_redis, ()),
    "keys": (check_keys, ("migrations",)),
    "disk": (check_disk, ()),
    "clock": (check_clock, ("migrations",)),
    "confinement": (check_confinement, ()),
    "passwords": (check_passwords, ("database", "redis")),
    "scheduler": (check_scheduler, ("migrations",)),
    "workers": (check_workers, ("migrations",)),
    "url": (check_url, ()),
}


def examine() -> Iterator[tuple[str, Finding]]:
    passed: set[str] = set()
    for name, (check, needs) in CHECKS.items():
        lacking = " and ".join(other for other in needs if other not in passed)
        try:
            finding = Finding(Verdict.SKIPPED, f"Needs {lacking}") if lacking else check()
        except Error as error:
            finding = _failed(_first_line(error), "Start the database, or correct DATABASE_URL.")
        if finding.verdict is Verdict.OK:
            passed.add(name)
        yield name, finding
