"""Opens a PostgreSQL connection, and gives it the settings that scripts rely on."""

import os
import ssl
from typing import TYPE_CHECKING, Any

from apps.sources.drivers.support import network
from apps.sources.drivers.support.tables import literal
from apps.sources.session import QueryError
from apps.texts import gettext as _

if TYPE_CHECKING:
    from psycopg import Connection

NO_FILE = "/nonexistent/none"


def connect(settings: dict[str, Any], certificates: network.Certificates) -> "Connection[Any]":
    import psycopg

    path = certificates.path
    host, port = network.checked_host(settings.get("host")), settings.get("port") or 5432
    mode = settings.get("tls") or "prefer"
    trusted = mode == "verify-full" and (ssl.get_default_verify_paths().cafile or "system")
    options: dict[str, Any] = libpq_defaults() | {
        "host": host,
        "port": port,
        "user": settings.get("user"),
        "password": settings.get("password"),
        "dbname": settings.get("database"),
        "sslmode": mode,
        "sslrootcert": path("ca") or trusted or NO_FILE,
        "sslcert": path("certificate") or NO_FILE,
        "sslkey": path("key") or NO_FILE,
        "channel_binding": settings.get("channel_binding"),
        "require_auth": "!gss,!sspi",
    }
    try:
        return psycopg.connect(**options, autocommit=True, prepare_threshold=None)
    except psycopg.Error as error:
        cause = str(error).split("\nMultiple connection attempts")[0].split(" failed: ")[-1]
        # libpq puts its advice on a line of its own, with no full stop before it.
        cause = network.without([settings.get("password")], cause).replace("\n\t", ". ", 1)
        cause = " ".join(cause.split())
        raise QueryError(
            _("Cannot connect to {host}, port {port}: {cause}").format(
                host=host, port=port, cause=cause
            )
        ) from None


def libpq_defaults() -> dict[str, Any]:
    """Options with which libpq borrows nothing from the account that Dateloom runs as."""
    # No option switches off PGSERVICE, and this process connects to nothing else.
    for name in [name for name in os.environ if name.startswith("PG")]:
        del os.environ[name]
    return {
        **dict.fromkeys(("passfile", "sslcert", "sslkey", "sslrootcert", "sslcrl"), NO_FILE),
        "gssencmode": "disable",
        "application_name": "Dateloom",
        "client_encoding": "UTF8",
        "connect_timeout": network.CONNECT_SECONDS,
        "keepalives_idle": network.KEEPALIVE_IDLE,
        "keepalives_interval": network.KEEPALIVE_INTERVAL,
        "keepalives_count": network.KEEPALIVE_COUNT,
        "tcp_user_timeout": 1000 * network.SILENCE_SECONDS,
    }


def session_setup(timezone: str) -> str:
    return (
        f"set standard_conforming_strings = on; set time zone {literal(timezone)};"
        "set datestyle = iso; set extra_float_digits = 3; set bytea_output = hex"
    )
