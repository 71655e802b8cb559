"""Dateloom's own PostgreSQL and Redis. Tasks can reach them, so passwords are what guards them."""

import hmac
import ipaddress
import re
import socket
from contextlib import suppress
from urllib.parse import parse_qsl, unquote, urlsplit

from django.conf import settings
from django.db import connection

from apps.executors.failure import Failure
from apps.sources.session import Target
from apps.texts import gettext as _

POSTGRESQL_PORT = 5432
PATIENCE_SECONDS = 3
THIS_HOST = "127.0.0.1"


def refuse_own_database(target: Target) -> None:
    """A server that trusts this host would let a source in with any password, or with none."""
    ours = settings.DATABASES["default"]
    if target.file or "postgresql" not in ours["ENGINE"]:
        return
    theirs = dict(target.settings)
    if theirs.get("url"):
        url = urlsplit(theirs["url"])
        theirs |= {"host": url.hostname, "port": url.port, "database": unquote(url.path[1:])}
        theirs |= {"user": unquote(url.username or ""), **dict(parse_qsl(url.query))}
    password = str(theirs.get("password") or "").encode()
    ports = re.findall(r"\d{1,9}", str(theirs.get("port") or POSTGRESQL_PORT))
    if (
        int(ours["PORT"] or POSTGRESQL_PORT) in map(int, ports)
        and (theirs.get("database") or theirs.get("user")) == ours["NAME"]
        and not (password and hmac.compare_digest(password, str(ours["PASSWORD"]).encode()))
        and _addresses(theirs.get("host") or "") & _addresses(str(ours["HOST"]))
    ):
        raise Failure(
            _(
                "{name} points at Dateloom's own database, which a source may use only "
                "with Dateloom's own password. Choose another database."
            ).format(name=target.name)
        )


def _addresses(host: str) -> set[str]:
    if not host or host.startswith("/"):
        return {THIS_HOST}
    found = set()
    with suppress(OSError, UnicodeError):
        for *_unused, place in socket.getaddrinfo(host, None):
            address = ipaddress.ip_address(place[0])
            address = getattr(address, "ipv4_mapped", None) or address
            found.add(THIS_HOST if address.is_loopback or address.is_unspecified else str(address))
    return found


def unguarded() -> list[str]:
    """A sentence for each of the two that lets this host in without a password."""
    return [
        f"{name} asks this host for no password, so any Shell or Python task can read and change "
        f"what Dateloom keeps there. {remedy}"
        for is_open, name, remedy in (
            (_postgresql_is_open, "PostgreSQL", "Require scram-sha-256 in pg_hba.conf."),
            (_redis_is_open, "Redis", "Set requirepass, and put it in REDIS_URL."),
        )
        if is_open()
    ]


def _postgresql_is_open() -> bool:
    ours = settings.DATABASES["default"]
    if "postgresql" not in ours["ENGINE"]:
        return False
    connection.ensure_connection()
    return not connection.connection.pgconn.used_password


def _redis_is_open() -> bool:
    if not settings.REDIS_URL:
        return False
    import redis

    client = redis.Redis.from_url(settings.REDIS_URL, socket_timeout=PATIENCE_SECONDS)
    client.connection_pool.connection_kwargs.update(username=None, password=None)
    with suppress(redis.RedisError), client:
        return bool(client.ping())
    return False
