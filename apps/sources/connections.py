"""Turns what an admin typed into a connection, and decides which saved secrets still apply."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import gettext as _

from apps.errors import Problem, Refused
from apps.sources.certificates import clean_certificates, clean_key
from apps.sources.drivers.support.network import HOST
from apps.sources.kinds import BACKEND_DIALECTS, MYSQL_DIALECTS, PORTS, TLS_MODES, sql_dialects
from apps.sources.models import EMBEDDED_KINDS, DataSource
from apps.sources.pasted_urls import read_url, server_fields

# A saved secret goes only where it was typed for. Otherwise an edit could send it to a listener.
DESTINATION = ("host", "port", "user", "tls", "ca", "url")
HOST_AND_PORT = re.compile(r"(\[.+\]|[^:]+):(\d{1,5})")
# How values are escaped depends on the dialect, so for these it cannot be another.
FIXED_DIALECTS = {
    "sqlite": {"sqlite"},
    "postgres": {"postgres", "redshift", "risingwave", "materialize"},
    "mysql": {*MYSQL_DIALECTS, "singlestore"},
}


@dataclass(frozen=True, slots=True)
class Connection:
    shown: dict[str, Any]
    hidden: dict[str, Any] = field(default_factory=dict, repr=False)


def read_connection(source: DataSource, development: bool, typed: Mapping[str, Any]) -> Connection:
    """`source` is as it was last saved, or new."""
    if source.kind in EMBEDDED_KINDS:
        return _file(typed.get("path", ""))
    before = (source.development if development else source.connection) or {}
    new = _generic(source, typed) if source.kind == "generic" else _server(source, before, typed)
    hidden = {name: value for name, value in new.hidden.items() if value}
    stays = all(new.shown.get(name) == before.get(name) for name in DESTINATION)
    # Only the names are looked at first, so a secret under a lost key can still be typed again.
    held = set(before.get("holds", ()))
    if typed.get("forget") or (not stays and hidden.keys() & {"password", "options"}):
        held -= {"password", "options"}
    if not new.shown.get("certificate"):
        held.discard("key")
    if kept := held - hidden.keys():
        if not stays:
            message = _(
                "The address, user or TLS changed, so what is saved is not sent. Enter it again."
            )
            names = sorted({"url" if name == "options" else name for name in kept})
            raise Refused(*(Problem(message, name=name) for name in names))
        saved = source.hidden_settings(development)
        hidden |= {name: saved[name] for name in kept}
    if new.shown.get("certificate") or "key" in hidden:
        hidden["key"] = clean_key(hidden.get("key", ""), new.shown.get("certificate", ""))
    return Connection(new.shown | {"holds": sorted(hidden)}, hidden)


def _file(path: str) -> Connection:
    if not path:
        return Connection({})
    path = posixpath.normpath(path)
    if path.startswith(("/", "~")) or path.split("/")[0] in (".", ".."):
        message = _("Name a file inside the project's files folder, such as exports/shop.db.")
        raise Refused(Problem(message, name="path"))
    return Connection({"path": path})


def _server(source: DataSource, before: Mapping[str, Any], typed: Mapping[str, Any]) -> Connection:
    fields = {"channel_binding": before.get("channel_binding"), **typed}
    dialect = source.connection.get("dialect") or typed.get("dialect")
    if typed.get("url"):
        url = read_url(typed["url"])
        fields |= {"channel_binding": None} | server_fields(url, source.kind)
        if typed.get("tls") not in (None, "", "prefer"):
            # A URL never weakens what was chosen beside it.
            fields["tls"] = max(fields["tls"], typed["tls"], key=list(TLS_MODES).index)
        if not source.pk and url.backend in ("doris", "starrocks"):
            dialect = url.backend
    elif both := HOST_AND_PORT.fullmatch(typed.get("host", "")):
        fields |= {"host": both[1], "port": int(both[2])}
    shown = {
        "host": fields.get("host", "").strip("[]").lower(),
        "port": fields.get("port") or PORTS[source.kind],
        "tls": fields.get("tls") or "prefer",
        "dialect": dialect,
        **{name: fields.get(name) for name in ("database", "user", "channel_binding")},
        **{name: clean_certificates(fields.get(name, ""), name) for name in ("ca", "certificate")},
    }
    if problems := _server_problems(shown, "url" if typed.get("url") else ""):
        raise Refused(*problems)
    hidden = {"password": typed.get("password") or fields.get("password"), "key": typed.get("key")}
    return Connection({name: value for name, value in shown.items() if value}, hidden)


def _server_problems(shown: Mapping[str, Any], in_url: str) -> list[Problem]:
    problems = []
    if not HOST.fullmatch(shown["host"]):
        message = _("Give one host name or IP address. A Unix socket cannot be used.")
        problems.append(Problem(message, name=in_url or "host"))
    if shown["port"] > 65535:
        problems.append(Problem(_("A port is a number up to 65535."), name=in_url or "port"))
    if not shown["user"]:
        problems.append(Problem(_("Give the user to sign in as."), name="user"))
    if shown["tls"] == "verify-ca" and not shown["ca"]:
        message = _("Paste the authority's certificate, or check the host name too.")
        problems.append(Problem(message, name="ca"))
    if shown["tls"] in ("disable", "prefer") and (shown["ca"] or shown["certificate"]):
        message = _("Certificates are used only when TLS is required. Require it, or remove them.")
        problems.append(Problem(message, name="tls"))
    return problems


def _generic(source: DataSource, typed: Mapping[str, Any]) -> Connection:
    url = read_url(typed.get("url", ""))
    natural = BACKEND_DIALECTS.get(url.backend, url.backend)
    dialect = source.connection.get("dialect") or typed.get("dialect") or natural
    if dialect not in sql_dialects():
        raise Refused(Problem(_("Choose the SQL that this database speaks."), name="dialect"))
    if dialect not in FIXED_DIALECTS.get(natural, {dialect}):
        message = _("A {scheme} database does not speak the {dialect} dialect of SQL.")
        raise Refused(Problem(message.format(scheme=url.backend, dialect=dialect), name="url"))
    if source.pk and source.is_embedded != (url.backend == "sqlite"):
        message = _("A source cannot be both a file and a server. Add another source instead.")
        raise Refused(Problem(message, name="url"))
    hidden = {"password": typed.get("password") or url.password, "options": url.secret_options}
    return Connection({"url": url.without_secrets(), "dialect": dialect}, hidden)
