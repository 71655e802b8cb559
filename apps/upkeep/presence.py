"""Which commands are serving this database, from which data folder and with which keys."""

import hashlib
import os
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta

from django.db import Error
from django.db.models import QuerySet
from django.db.models.functions import Now

from apps.executors import folders
from apps.projects.secrets import encryption_keys
from apps.runs.scheduler import Repeater
from apps.transactions import writes
from apps.upkeep.models import Presence

LEASE = timedelta(seconds=30)
RENEW_SECONDS = 10


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def this_home() -> str:
    return fingerprint(folders.home_id())


def key_fingerprints() -> list[str]:
    return [fingerprint(key) for key in encryption_keys()]


def present() -> QuerySet[Presence]:
    return Presence.objects.filter(lease_until__gt=Now()).order_by("command", "name")


@contextmanager
def announced(command: str, queues: Sequence[str] = ()) -> Iterator[None]:
    name = f"{socket.gethostname()}:{os.getpid()}"
    own = Presence(command=command, name=name, home=this_home(), queues=list(queues))
    leaving = threading.Event()

    @writes
    def renew_presence() -> None:
        if not leaving.is_set():
            own.keys, own.lease_until = key_fingerprints(), Now() + LEASE
            own.save()

    writes(Presence.objects.filter(lease_until__lt=Now()).delete)()
    renew_presence()
    Repeater(renew_presence, RENEW_SECONDS, leaving).start()
    try:
        yield
    finally:
        leaving.set()
        with suppress(Error):
            writes(Presence.objects.filter(pk=own.pk).delete)()
