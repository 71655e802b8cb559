"""Reads a database URL as people paste it. No message quotes it, for it may hold a password."""

import re
from dataclasses import dataclass
from urllib.parse import quote, unquote, urlencode

from django.utils.translation import gettext as _

from apps.errors import Problem, Refused

# What may stand round it: DATABASE_URL="…", psql '…', jdbc:….
WRAPPED = re.compile(
    r"(?:(?:export\s+)?\w+\s*[=:]\s+|(?:export\s+)?\w+\s*=|psql\s+)?(['\"]?)(?:jdbc:)?(.*?)\1;?",
    re.I | re.S,
)
PLACE = (
    r"(?P<host>\[[^\]@]+\]|[^\s:/?@\[]*)(?::(?P<port>\d{1,5}))?"
    r"(?:/(?P<database>[^?@]*))?(?:\?(?P<query>.*))?"
)
# The second is for a password whose / or ? nobody escaped.
URLS = [
    re.compile(rf"(?P<scheme>[a-z][\w+]*)://(?:(?P<login>{login})@)?{PLACE}", re.I)
    for login in (r"[^/?]*", r"[^/?:]*:.*")
]
SCHEMES = {
    **dict.fromkeys(("postgres", "postgresql"), "postgresql"),
    **dict.fromkeys(("mysql", "mysql2", "mariadb", "doris", "starrocks"), "mysql"),
}
TLS_OPTIONS = {"sslmode", "ssl", "usessl", "requiressl", "tls"}
TLS_SPELLINGS = {
    spelling: mode
    for mode, spellings in {
        "disable": "disable disabled false 0",
        "prefer": "prefer preferred allow",
        "require": "require required true 1",
        "verify-ca": "verifyca",
        "verify-full": "verifyfull verifyidentity",
    }.items()
    for spelling in spellings.split()
}
# Dateloom settles these itself.
IGNORED = re.compile(
    r"charset|(client|character)encoding|useunicode|applicationname|connecttimeout|pgbouncer"
    r"|(server|connection)timezone|allowpublickeyretrieval|(auto)?reconnect|parsetime"
)
SECRET_OPTION = re.compile(r"pass|pwd|secret|token|key|credential|connect$|header|auth.", re.I)


@dataclass(frozen=True, slots=True, repr=False)
class Url:
    scheme: str
    user: str
    password: str
    host: str
    port: int | None
    database: str
    options: list[tuple[str, str]]

    @property
    def backend(self) -> str:
        return self.scheme.split("+")[0]

    @property
    def secret_options(self) -> dict[str, str]:
        return {name: value for name, value in self.options if SECRET_OPTION.search(name)}

    def without_secrets(self) -> str:
        login = f"{quote(self.user, safe='')}@" if self.user else ""
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = f":{self.port}" if self.port else ""
        database = f"/{quote(self.database)}" if self.database else ""
        query = urlencode([pair for pair in self.options if pair[0] not in self.secret_options])
        return f"{self.scheme}://{login}{host}{port}{database}{'?' * bool(query)}{query}"


def read_url(text: str) -> Url:
    wrapped = WRAPPED.fullmatch(text.strip())
    found = wrapped and next(filter(None, (url.fullmatch(wrapped[2]) for url in URLS)), None)
    if not found:
        raise _refused(_("This is not a database URL. Write it as kind://user@host:port/database."))
    user, _colon, password = (found["login"] or "").partition(":")
    pairs = [pair.partition("=") for pair in (found["query"] or "").split("&") if pair]
    options = [(unquote(name), unquote(value)) for name, _equals, value in pairs]
    login = {name.lower(): value for name, value in options}
    return Url(
        scheme=found["scheme"].lower(),
        user=unquote(user) or login.get("user", ""),
        password=unquote(password) or login.get("password", ""),
        host=unquote(found["host"]).strip("[]"),
        port=int(found["port"]) if found["port"] else None,
        database=unquote(found["database"] or ""),
        options=[pair for pair in options if pair[0].lower() not in ("user", "password")],
    )


def server_fields(url: Url, kind: str) -> dict[str, object]:
    """What the URL says, as the fields of a PostgreSQL or MySQL source."""
    if SCHEMES.get(url.backend) != kind:
        message = _("This URL is for {scheme}. Add a source of that kind, or a SQLAlchemy URL.")
        raise _refused(message.format(scheme=url.backend))
    fields: dict[str, object] = {"host": url.host, "port": url.port}
    for name in ("database", "user", "password"):
        if value := getattr(url, name):
            fields[name] = value
    for name, value in url.options:
        option = _squeezed(name)
        if option in TLS_OPTIONS and _squeezed(value) in TLS_SPELLINGS:
            fields["tls"] = TLS_SPELLINGS[_squeezed(value)]
        elif (option, kind) == ("channelbinding", "postgresql"):
            fields["channel_binding"] = value
        elif not IGNORED.fullmatch(option):
            message = _(
                "The option {name} cannot be used here. Remove it from the URL. "
                "Certificates are pasted under TLS certificates."
            )
            raise _refused(message.format(name=name))
    return fields


def _squeezed(word: str) -> str:
    return re.sub("[-_]", "", word.lower())


def _refused(message: str) -> Refused:
    return Refused(Problem(message, name="url"))
