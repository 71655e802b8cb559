"""A task's parameter dialog: its rows, and what Submit refuses or the editor marks."""

import re
from collections.abc import Iterator, Sequence

from django.utils.translation import gettext as _

from apps.errors import Problem
from apps.params.built_ins import BUILT_INS
from apps.params.context import Context
from apps.params.dialog import dialog_rows, outer_names, shell_variables
from apps.params.parameter import Parameter, Scopes
from apps.params.render import Rendering, marked
from apps.params.template import Template
from apps.params.values import check_parameter

__all__ = ["check_script", "dialog_rows"]

_DATE = re.compile(r"[0-9]{4}([-/])[0-9]{1,2}(?:\1[0-9]{1,2}(?:[ T][0-9:.+Z-]+)?)?")


def check_script(
    template: Template, saved: Sequence[Parameter], scopes: Scopes, context: Context
) -> list[Problem]:
    rendering = Rendering(template, saved, scopes, context, None, before_run=True)
    problems = [*rendering.finish().problems, *_which_is_meant(template, saved, scopes)]
    if template.language == "sql":
        problems += _bare_dates(rendering)
    for row in saved:
        if row.by_hand:
            problems += check_parameter(Parameter(name=row.name, by_hand=True))
    return sorted(problems, key=lambda problem: (problem.start is None, problem.start or 0))


def _which_is_meant(
    template: Template, saved: Sequence[Parameter], scopes: Scopes
) -> Iterator[Problem]:
    open_names = shell_variables(template) & {*outer_names(scopes), *BUILT_INS}
    open_names -= {row.name for row in saved}
    for placeholder in template.placeholders:
        if (name := placeholder.name) in open_names:
            open_names.remove(name)
            message = (
                _(
                    "{name} is both a shell variable and a built-in. Which is meant? Write "
                    "$<{name}> for a built-in; for the shell variable, write ${name} or confirm "
                    "ignore on its row."
                )
                if name in BUILT_INS
                else _(
                    "{name} is both a shell variable and a parameter. Which is meant? Write "
                    "$<{name}> for a parameter; for the shell variable, write ${name} or confirm "
                    "ignore on its row."
                )
            ).format(name=name)
            yield marked(placeholder, message, fix=f"$<{name}>")


def _bare_dates(rendering: Rendering) -> Iterator[Problem]:
    script = rendering.template.script
    for placeholder in rendering.template.placeholders:
        value = rendering.values.get(placeholder.name)
        if not value or value.raw or placeholder.place.quote or not _DATE.fullmatch(value.shown):
            continue
        fix = f"'{script[placeholder.start : placeholder.end]}'"
        message = _(
            "Without quotes, SQL reads {shown} as arithmetic, not a date. Write {fix}."
        ).format(shown=value.shown, fix=fix)
        yield marked(placeholder, message, fix=fix, warning=True)
