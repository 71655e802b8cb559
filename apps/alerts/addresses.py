"""Reading a channel's address. No refusal quotes it, and only the services here are reachable."""

import re
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NoReturn
from urllib.parse import SplitResult, parse_qsl, quote, urlencode, urlsplit

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from apps.alerts.apprise_log import overheard
from apps.errors import Problem, Refused

LONGEST_ADDRESS = 2_000
SOCKET_SECONDS = 6


@dataclass(frozen=True, slots=True)
class Service:
    name: str
    plugin: str
    # Others, such as Slack's `template` and mail's `pgpprv`, would read files.
    options: tuple[str, ...]
    example: str
    # Whether it finds mentions and markup even in plain text.
    chat: bool = True


MAIL = Service(
    gettext_noop("Mail"),
    "email.NotifyEmail",
    ("to", "from", "cc", "bcc", "reply", "smtp", "mode", "user", "pass", "verify"),
    "mailtos://USER:PASSWORD@smtp.example.com?from=me@example.com&to=team@example.com",
    chat=False,
)
WEBHOOK = Service(
    "Webhook",
    "custom_json.NotifyJSON",
    ("method", "verify"),
    "https://example.com/hook",
    chat=False,
)
SLACK = Service(
    "Slack", "slack.NotifySlack", ("to", "mode"), "https://hooks.slack.com/services/T…/B…/TOKEN"
)
DINGTALK = Service(
    gettext_noop("DingTalk"),
    "dingtalk.NotifyDingTalk",
    ("to", "secret"),
    "https://oapi.dingtalk.com/robot/send?access_token=TOKEN",
)
FEISHU = Service(
    gettext_noop("Feishu"),
    "feishu.NotifyFeishu",
    (),
    "https://open.feishu.cn/open-apis/bot/v2/hook/TOKEN",
)
LARK = Service(
    "Lark", "lark.NotifyLark", (), "https://open.larksuite.com/open-apis/bot/v2/hook/TOKEN"
)
WECOM = Service(
    gettext_noop("WeCom"),
    "wecombot.NotifyWeComBot",
    (),
    "https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=KEY",
)
BY_SCHEME = {
    "mailto": MAIL,
    "mailtos": MAIL,
    "json": WEBHOOK,
    "jsons": WEBHOOK,
    "slack": SLACK,
    "dingtalk": DINGTALK,
    "feishu": FEISHU,
    "lark": LARK,
    "wecombot": WECOM,
}
BY_HOST = {
    "hooks.slack.com": SLACK,
    "hooks.slack-gov.com": SLACK,
    "oapi.dingtalk.com": DINGTALK,
    "open.feishu.cn": FEISHU,
    "open.larksuite.com": LARK,
    "qyapi.weixin.qq.com": WECOM,
}


def read_address(text: str) -> tuple[Service, Any]:
    """The service, and apprise's plugin set up to send to it."""
    url = _split(text)
    copied = url.scheme in ("http", "https")
    service = BY_HOST.get(url.hostname or "", WEBHOOK) if copied else BY_SCHEME.get(url.scheme)
    if service is None:
        _refuse(
            _(
                "Dateloom cannot send to this kind of address. Paste a webhook's https://"
                " address, or begin with one of {by_scheme}."
            ).format(by_scheme=", ".join(f"{scheme}://" for scheme in BY_SCHEME))
        )
    with overheard():
        plugin = _plugin(service, url, copied)
    if plugin is None or getattr(plugin, "invalid_targets", None):
        _refuse(
            _("This {name} address is incomplete or mistyped. Write {example}").format(
                name=_(service.name), example=service.example
            )
        )
    return service, plugin


def _refuse(message: str) -> NoReturn:
    raise Refused(Problem(message, name="address")) from None


def _split(text: str) -> SplitResult:
    text = text.strip().strip("\"'<>")
    if len(text) > LONGEST_ADDRESS:
        _refuse(
            _(
                "An address has at most {longest_address:,} characters. Check what you pasted."
            ).format(longest_address=LONGEST_ADDRESS)
        )
    if re.fullmatch(r"(?i:mailto:)?[^\s/:@]+@[^\s/:@]+", text):
        _refuse(
            _("Mail also needs a server to send through. Write {example}").format(
                example=MAIL.example
            )
        )
    if " " in text or not text.isprintable():
        _refuse(_("The address holds a space or a line break. Remove it, or write a space as %20."))
    if text.partition("/")[0].lower() in BY_HOST:
        text = f"https://{text}"
    try:
        return urlsplit(text)
    except ValueError:
        _refuse(
            _("The address's host cannot be read. Write brackets in a password as %5B and %5D.")
        )


def _plugin(service: Service, url: SplitResult, copied: bool) -> Any:
    # Imported here, and one plugin at a time: all of apprise takes 40 MB.
    from apprise import AppriseAsset

    module, _, name = service.plugin.partition(".")
    plugin_class = getattr(import_module(f"apprise.plugins.{module}"), name)
    asset = AppriseAsset(app_id="Dateloom", app_desc="Dateloom", app_url="", image_url_mask="")
    try:
        if not copied:
            fields = plugin_class.parse_url(url.geturl())
        elif service is SLACK:
            fields = plugin_class.parse_native_url(url.geturl())
        else:
            fields = plugin_class.parse_url(_translated(service, url))
        if not fields:
            return None
        _check_options(service, fields["qsd"])
        fixed = {"cto": SOCKET_SECONDS, "rto": SOCKET_SECONDS, "overflow": "truncate"}
        return plugin_class(**fields | fixed | {"asset": asset, "redirect": False})
    except Refused:
        raise
    except Exception:
        # Whatever apprise raised may quote the address.
        return None


def _translated(service: Service, url: SplitResult) -> str:
    """Apprise's form of the address that a service hands out."""
    pairs = parse_qsl(url.query, keep_blank_values=True)
    query = dict(pairs)
    if service is DINGTALK:
        secret = f"?secret={quote(query['secret'])}" if query.get("secret") else ""
        return f"dingtalk://{query['access_token']}/{secret}"
    if service is WECOM:
        return f"wecombot://{query['key']}"
    if service in (FEISHU, LARK):
        return f"{service.name.lower()}://{url.path.split('/bot/v2/hook/')[1].strip('/')}"
    # A minus makes apprise pass an argument on instead of reading it.
    passed_on = urlencode([(f"-{name}", value) for name, value in pairs], quote_via=quote)
    scheme = "jsons" if url.scheme == "https" else "json"
    return f"{scheme}://{url.netloc}{url.path}?{passed_on}"


def _check_options(service: Service, options: dict[str, str]) -> None:
    # Headers, arguments and fields of the user's own.
    prefixes = ("+", "-", ":") if service is WEBHOOK else ()
    if any(name not in service.options and not name.startswith(prefixes) for name in options):
        message = (
            _("After the ?, a {name} address takes only {options}. Remove the rest.")
            if service.options
            else _("After the ?, a {name} address takes no options. Remove the rest.")
        )
        _refuse(message.format(name=_(service.name), options=", ".join(service.options)))
