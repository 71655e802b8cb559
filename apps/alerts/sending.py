"""One try at one channel. What it says of a failure is in our own words, never apprise's."""

import re
import threading
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from apps.alerts.addresses import read_address
from apps.alerts.apprise_log import overheard
from apps.alerts.models import Channel
from apps.alerts.wording import Message
from apps.errors import Refused
from apps.projects.secrets import reveal_secret

SEND_SECONDS = 10
NO_ANSWER = gettext_noop("The server did not answer in time.")
_REASONS = (
    (
        r"^Failed to send.*error=(\d{3})\.|^Lark notification failed: (\d{3})",
        gettext_noop("It answered HTTP {code}."),
    ),
    (
        r"^\w[\w ]* (?:refused|rejected) \w+ notification: \w+=(-?\d{1,9})",
        gettext_noop(
            "The service refused the message with code {code}. Check the token and the bot's "
            "security settings."
        ),
    ),
    (
        r"Exception: \(53[045],",
        gettext_noop("The mail server refused the sign-in. Check user and password."),
    ),
    (
        r"Exception: \(([45]\d\d),|Exception: \{.*: \(([45]\d\d),",
        gettext_noop("The mail server answered {code}."),
    ),
    (r"^SMTP recipient", gettext_noop("The mail server refused a recipient.")),
    (r"Exception: .*timed out", NO_ANSWER),
    (
        r"Exception: .*Connection refused",
        gettext_noop("The connection was refused. Check the host and port."),
    ),
    (
        r"Exception: .*(?:resolve|name resolution|not known)",
        gettext_noop("The host's name was not found. Check the address."),
    ),
    (r"Exception: .*CERTIFICATE", gettext_noop("The server's certificate is not trusted.")),
    (
        r"Exception: .*(?:SSL|STARTTLS)",
        gettext_noop("No secure connection could be made. Check the port."),
    ),
    (r"Exception: ", gettext_noop("The connection failed.")),
)
_MARKUP = re.compile(r"<(?=\s*[A-Za-z@!#/])|(?<![A-Za-z0-9])@(?=\w)|(?<=\])\(")
_LOOKALIKES = {"<": "‹", "@": "@ ", "(": " ("}


def send(channel: Channel, message: Message) -> str:
    """Return why it failed, or "" once the channel has accepted the message."""
    try:
        service, plugin = read_address(reveal_secret(channel.project_id, channel.address_id))
    except Refused as refusal:
        return str(refusal)
    if service.chat:
        message = Message(_defused(message.title), _defused(message.body), message.tone)
    outcome: list[str] = []
    # A socket's timeout does not cover a name lookup, or a server that drips its answer.
    thread = threading.Thread(target=lambda: outcome.append(_notify(plugin, message)), daemon=True)
    thread.start()
    thread.join(SEND_SECONDS)
    return outcome[0] if outcome else _(NO_ANSWER)


def _defused(text: str) -> str:
    return _MARKUP.sub(lambda found: _LOOKALIKES[found[0]], text)


def _notify(plugin: Any, message: Message) -> str:
    with overheard() as lines:
        try:
            if plugin.notify(
                title=message.title, body=message.body, notify_type=message.tone, body_format="text"
            ):
                return ""
        except Exception as error:
            return _("Sending failed with {name}.").format(name=type(error).__name__)
    # A payload is the user's text, and could read like any of the reasons.
    said = "\n".join(line for line in lines if "Payload" not in line[:30])
    for pattern, reason in _REASONS:
        if found := re.search(pattern, said, re.MULTILINE):
            return _(reason).format(code=next(filter(None, found.groups()), ""))
    return _("The channel did not accept the message.")
