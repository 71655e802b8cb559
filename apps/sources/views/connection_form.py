"""The form for a source's connection. It never renders a secret, saved or typed."""

from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from apps.sources.kinds import MYSQL_DIALECTS, PORTS, TLS_MODES, sql_dialects
from apps.sources.models import DataSource

LONGEST_TEXT, LONGEST_PEM = 8_000, 500_000
SERVER = "name url host port database user password forget tls ca certificate key"
FIELDS = {
    "postgresql": SERVER,
    "mysql": f"{SERVER} dialect",
    "generic": "name url password forget dialect",
    "duckdb": "name path",
    "sqlite": "name path",
}
# A secret may be typed or pasted into any of these.
UNECHOED = ("url", "password", "ca", "certificate", "key")
PLAIN = {"autocomplete": "off", "spellcheck": "false", "autocapitalize": "off"}


def _text(label: Any, **options: Any) -> forms.CharField:
    options = {"max_length": LONGEST_TEXT, "widget": forms.TextInput(PLAIN), **options}
    return forms.CharField(label=label, required=False, **options)


def _pem(label: Any, begins: str, **options: Any) -> forms.CharField:
    attributes = PLAIN | {"rows": 3, "class": "mono", "placeholder": f"-----BEGIN {begins}-----"}
    return _text(label, max_length=LONGEST_PEM, widget=forms.Textarea(attributes), **options)


class ConnectionForm(forms.Form):
    name = _text(_("Name"), widget=forms.TextInput(PLAIN | {"autofocus": True}))
    url = _text(_("URL"))
    host = _text(_("Host"))
    port = forms.IntegerField(
        label=_("Port"),
        required=False,
        min_value=1,
        max_value=65535,
        widget=forms.TextInput({"inputmode": "numeric"}),
    )
    database = _text(_("Database"))
    user = _text(_("User"))
    password = _text(
        _("Password"), strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )
    forget = forms.BooleanField(label=_("Remove the saved password"), required=False)
    tls = forms.ChoiceField(label=_("TLS"), choices=TLS_MODES, initial="prefer", required=False)
    ca = _pem(
        _("Authority's certificate"),
        "CERTIFICATE",
        help_text=_("Leave it empty if a public authority signed the server's certificate."),
    )
    certificate = _pem(_("Client certificate"), "CERTIFICATE")
    key = _pem(_("Client key"), "PRIVATE KEY")
    dialect = forms.ChoiceField(label=_("SQL dialect"), choices=MYSQL_DIALECTS, required=False)
    path = _text(
        _("Existing file"),
        help_text=_(
            "A path inside the project's files folder. Leave it empty for a database that "
            "Dateloom keeps itself, out of scripts' reach."
        ),
    )

    def __init__(self, data: QueryDict | None, source: DataSource, development: bool) -> None:
        saved = (source.development if development else source.connection) or {}
        super().__init__(_url_in_its_field(data), initial=saved | {"name": source.name})
        holds = saved.get("holds", [])
        unwanted = {
            "name": development,
            # Submitted scripts were escaped for the dialect that the source had then.
            "dialect": bool(source.pk),
            "forget": not {"password", "options"} & {*holds},
        }
        wanted = [name for name in FIELDS[source.kind].split() if not unwanted.get(name)]
        self.fields = {name: self.fields[name] for name in wanted}
        for name in {"password", "key"} & {*holds}:
            self.fields[name].widget.attrs["placeholder"] = _("Saved. Leave it empty to keep it.")
        if source.kind == "generic":
            self._describe_generic("options" in holds)
        elif port := PORTS.get(source.kind):
            self.fields["port"].widget.attrs["placeholder"] = port
            self.fields["url"].help_text = _("Paste one, or leave it empty and fill in the fields.")
            example = f"{source.kind}://user:password@host:{port}/database"
            self.fields["url"].widget.attrs["placeholder"] = example

    def _describe_generic(self, holds_options: bool) -> None:
        url = self.fields["url"]
        url.widget.attrs["placeholder"] = "trino://user@host:8080/catalog"
        url.help_text = (
            _("Its secret options are saved and not shown. They are kept while it is unchanged.")
            if holds_options
            else _("Its SQLAlchemy driver must be installed on every worker.")
        )
        if isinstance(dialect := self.fields.get("dialect"), forms.ChoiceField):
            dialect.choices = [("", _("As the URL says")), *((d, d) for d in sql_dialects())]

    def withhold_secrets(self) -> None:
        """Call it before rendering. The browser keeps what was typed in these fields."""
        if self.is_bound:
            self.data = {name: self.data[name] for name in self.data if name not in UNECHOED}
            for name in self.fields.keys() & UNECHOED:
                self.fields[name].widget.attrs["hx-preserve"] = True


def _url_in_its_field(data: QueryDict | None) -> dict[str, Any] | None:
    if data is None:
        return None
    typed = data.dict()
    if {"/", "@"} & set(host := str(typed.get("host", ""))) and not host.startswith("/"):
        typed |= {"url": typed.get("url") or host, "host": ""}
    return typed
