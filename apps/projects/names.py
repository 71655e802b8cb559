import unicodedata

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from apps.errors import Problem, Refused

LONGEST_NAME = 100
# Controls, lone surrogates, and line and paragraph separators.
FORBIDDEN_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
THINGS = {
    "backfill": gettext_lazy("backfill"),
    "channel": gettext_lazy("channel"),
    "data source": gettext_lazy("data source"),
    "folder": gettext_lazy("folder"),
    "name": gettext_lazy("name"),
    "project": gettext_lazy("project"),
    "script": gettext_lazy("script"),
    "shared object": gettext_lazy("shared object"),
    "task": gettext_lazy("task"),
    "token": gettext_lazy("token"),
    "workflow": gettext_lazy("workflow"),
}


def clean_name(text: str, what: str) -> str:
    """`what` is the kind of thing being named, such as "project"."""
    name = unicodedata.normalize("NFC", text).strip()
    if not name:
        cause = _("The {what} needs a name. Type one.")
    elif len(name) > LONGEST_NAME:
        cause = _("The {what} name has {count} characters. Shorten it to {most}.")
    elif "/" in name:
        cause = _("The {what} name cannot hold a slash. Use a dash or a space instead.")
    elif any(unicodedata.category(character) in FORBIDDEN_CATEGORIES for character in name):
        cause = _("The {what} name holds a tab, line break or other control character. Remove it.")
    elif name in (".", ".."):
        cause = _('The {what} cannot be named "{name}". Choose another name.')
    else:
        return name
    cause = cause.format(what=THINGS.get(what, what), name=name, count=len(name), most=LONGEST_NAME)
    raise Refused(Problem(cause, name="name"))
