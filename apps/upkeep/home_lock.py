import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings

from apps.errors import Refused


@contextmanager
def sole_use_of_home() -> Iterator[None]:
    """`start` and `restore` each need the data folder to themselves."""
    home = settings.DATELOOM_HOME
    with (home / "start.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Refused(f"Dateloom is already running on the data in {home}.") from None
        yield
