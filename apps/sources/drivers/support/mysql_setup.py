"""Opens a MySQL connection, and gives it the escaping that scripts rely on."""

import re
import ssl
from collections.abc import Callable
from contextlib import closing
from typing import Any

from apps.sources.drivers.support import network
from apps.sources.drivers.support.tables import literal
from apps.sources.session import Location, QueryError
from apps.texts import gettext as _

ERROR_NUMBER = re.compile(r"^\[Errno -?\d+\] ")


class Server:
    def __init__(self, location: Location) -> None:
        self._location = location
        self._mode = location.settings.get("tls") or "prefer"
        self._context = None if self._mode == "disable" else self._tls_context()

    def _tls_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = self._mode == "verify-full"
        with closing(network.Certificates(self._location)) as files:
            try:
                if files.path("ca"):
                    context.load_verify_locations(files.path("ca"))
                elif self._mode.startswith("verify"):
                    context.load_default_certs()
                else:
                    context.verify_mode = ssl.CERT_NONE
                if files.path("certificate"):
                    context.load_cert_chain(files.path("certificate"), files.path("key"), "")
            except ssl.SSLError as error:
                raise QueryError(
                    _("The certificates cannot be used: {error}").format(error=error)
                ) from None
        return context

    def connect(self) -> Any:
        import pymysql

        settings = self._location.settings
        host, port = network.checked_host(settings.get("host")), settings.get("port") or 3306
        required = self._mode not in ("disable", "prefer")
        encoders: Any = pymysql.converters.encoders
        connection: Any = pymysql.connect(
            host=host,
            port=port,
            user=settings.get("user"),
            password=settings.get("password", "").encode(),
            database=settings.get("database") or None,
            charset="utf8mb4",
            # With no decoders, values stay the server's own text.
            conv=encoders,
            autocommit=True,
            local_infile=False,
            connect_timeout=network.CONNECT_SECONDS,
            read_timeout=network.CONNECT_SECONDS,
            ssl=self._context if required else None,
            ssl_disabled=not required,
            program_name="Dateloom",
            defer_connect=True,
        )
        if self._mode == "prefer":
            # Left to itself, PyMySQL reads all the system's authorities for each connection.
            connection.ssl, connection.ctx = True, self._context
        try:
            connection.connect()
        except pymysql.Error as error:
            cause = str(getattr(error, "original_exception", error.args[-1]))
            cause = network.without([settings.get("password")], ERROR_NUMBER.sub("", cause))
            cause = cause.replace("Lost connection to MySQL server during query", _("no answer"))
            raise QueryError(
                _("Cannot connect to {host}, port {port}: {cause}").format(
                    host=host, port=port, cause=cause
                )
            ) from None
        be_patient(connection)
        return connection


def be_patient(connection: Any, *_: object) -> None:
    """The read timeout was for the greeting. A query may take long, while its server lives."""
    connection._read_timeout = None
    network.keep_alive(connection._sock)


def keep_backslash_escapes(run: Callable[[str], list[Any]]) -> None:
    modes = str(run("select @@sql_mode")[0][0]).split(",")
    if "NO_BACKSLASH_ESCAPES" in modes:
        modes.remove("NO_BACKSLASH_ESCAPES")
        run(f"set sql_mode = {literal(','.join(modes))}")
