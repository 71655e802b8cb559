"""How Dateloom's connections to its own PostgreSQL are set up."""

from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.dispatch import receiver


@receiver(connection_created)
def set_up(connection: BaseDatabaseWrapper, **_: Any) -> None:
    if connection.vendor == "postgresql":
        # A high estimate has a page's query compiled, which takes ten times as long as running it.
        connection.connection.execute("SET jit = off")
