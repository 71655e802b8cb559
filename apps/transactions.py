"""Short write transactions that behave alike on SQLite and PostgreSQL."""

import threading
from collections.abc import Callable
from functools import partial, wraps
from typing import ParamSpec, TypeVar

from django.db import OperationalError, connection, transaction

P = ParamSpec("P")
T = TypeVar("T")

DEADLOCK = "40P01"
DEADLOCK_TRIES = 5
LOCK_NOT_AVAILABLE = "55P03"
# Well under the second that PostgreSQL waits before it looks for a deadlock.
GIVE_WAY_MILLISECONDS = 50

# SQLite's own wait for the write lock sleeps in steps of up to 100 ms; this hands over at once.
_sqlite_writer = threading.Lock()


def writes(service: Callable[P, T]) -> Callable[P, T]:
    """Run a service in one transaction, or as part of its caller's."""

    @wraps(service)
    def in_transaction(*args: P.args, **kwargs: P.kwargs) -> T:
        call = partial(service, *args, **kwargs)
        if connection.in_atomic_block:
            with transaction.atomic():
                return call()
        return _as_only_writer(call) if connection.vendor == "sqlite" else _past_deadlocks(call)

    return in_transaction


def give_way() -> None:
    """Have this transaction fail rather than wait long for a lock: see `gave_way`."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"SET LOCAL lock_timeout = {GIVE_WAY_MILLISECONDS}")


def gave_way(error: Exception) -> bool:
    return getattr(error.__cause__, "sqlstate", None) == LOCK_NOT_AVAILABLE


def _as_only_writer(call: Callable[[], T]) -> T:
    _sqlite_writer.acquire()
    held = True

    def release() -> None:
        nonlocal held
        if held:
            held = False
            _sqlite_writer.release()

    try:
        with transaction.atomic():
            # First in line, because other commit hooks may write too.
            transaction.on_commit(release)
            return call()
    finally:
        release()


def _past_deadlocks(call: Callable[[], T]) -> T:
    for _ in range(DEADLOCK_TRIES - 1):
        try:
            with transaction.atomic():
                return call()
        except OperationalError as error:
            if getattr(error.__cause__, "sqlstate", None) != DEADLOCK:
                raise
    with transaction.atomic():
        return call()
