"""Hands values to bash as variables, so that bash never reads them as code."""

import re
import shlex

from django.utils.translation import gettext as _

from apps.params.escaping import Unwritable
from apps.params.evaluator import Value
from apps.params.lexing import follows_odd
from apps.params.placeholder import Placeholder
from apps.params.template import Template
from apps.params.value_types import INTEGER, PLAIN_WORDS, is_plain

VARIABLE = "__dateloom_"
_HIDDEN_COMMAND = re.compile(r"\$[({]|`|[<>]\(")


class ShellValues:
    def __init__(self, template: Template) -> None:
        self._template = template
        self._variables: dict[str, str] = {}
        self._assignments: dict[str, str] = {}
        # Each text that stands in for a placeholder, with that placeholder as written.
        self.stand_ins: dict[str, str] = {}

    @property
    def prelude(self) -> str:
        return "".join(f"{name}={shlex.quote(text)}\n" for name, text in self._assignments.items())

    def write(self, placeholder: Placeholder, value: Value) -> str | None:
        """What stands in the executed script; None leaves the shell's own form there."""
        place = placeholder.place
        if not value.unknown:
            self._check(placeholder, value)
        if placeholder.kind in ("read", "optional"):
            self._assignments[placeholder.name] = value.text
            return None
        if value.raw:
            return self.as_typed(placeholder, value.text)
        variable = self._variables.setdefault(placeholder.name, f"{VARIABLE}{len(self._variables)}")
        self._assignments[variable] = value.text
        written = self._template.script[placeholder.start : placeholder.end]
        self.stand_ins.setdefault(f"${{{variable}}}", written)
        if not place.quote:
            return f"${{{variable}}}"
        lead = (
            "\\" if place.prefix and follows_odd(self._template.script, placeholder.start) else ""
        )
        return f"{lead}'\"${{{variable}}}\"{place.prefix}'"

    @staticmethod
    def as_typed(placeholder: Placeholder, text: str) -> str:
        # The template has unquoted that here-document.
        return re.sub(r"[\\$`]", r"\\\g<0>", text) if placeholder.place.prefix == "<<" else text

    def _check(self, placeholder: Placeholder, value: Value) -> None:
        use, text = placeholder.place.use, value.text
        if "\0" in text:
            raise Unwritable(_("holds a NUL character, which bash cannot. Remove it"))
        if value.raw:
            return
        if use == "arithmetic" and not INTEGER.fullmatch(text):
            raise Unwritable(_("stands where bash does arithmetic. Give an integer"))
        if not value.untrusted:
            return
        origin = _("comes from a trigger or a variable")
        if use == "command":
            raise Unwritable(
                _("{origin}, so it cannot be the command. Write the command itself").format(
                    origin=origin
                )
            )
        if use == "code" and not is_plain(text):
            raise Unwritable(
                _("{origin} and would be run as code. Give {plain_words}").format(
                    origin=origin, plain_words=_(PLAIN_WORDS)
                )
            )
        # After n=${n}, $((n)) would run the command in a[$(…)].
        if self._template.does_arithmetic and _HIDDEN_COMMAND.search(text.partition("[")[2]):
            raise Unwritable(
                _(
                    "{origin} and holds a command after a [, which this script's "
                    "arithmetic could run. Remove it"
                ).format(origin=origin)
            )
