"""The rows in which a task declares its dynamic variables."""

from collections.abc import Sequence
from itertools import zip_longest

from django.http import QueryDict
from django.utils.translation import gettext as _

from apps.errors import Problem, Refused, refuse_errors
from apps.executors.job import OutputSpec
from apps.params.parameter import Parameter
from apps.params.values import check_parameter
from apps.studio.schedules.fields import plain

MOST_VARIABLES = 200
LONGEST = 2_000
_COLUMNS = ("variable", "output", "column", "default")


def read_variables(
    data: QueryDict, stored: Sequence[OutputSpec], results: Sequence[str] = ()
) -> list[OutputSpec]:
    """Problems are named after a control and its row: `output#2`. `results` are named outputs."""
    rows = list(zip_longest(*(data.getlist(name) for name in _COLUMNS), fillvalue=""))
    if len(rows) > MOST_VARIABLES:
        raise Refused(_("A task can declare at most {most} variables.").format(most=MOST_VARIABLES))
    # An empty box means no default, unless the default was already the empty text.
    empty_on_purpose = {output.name: "" for output in stored if output.default == ""}
    found: dict[str, OutputSpec] = {}
    problems: list[Problem] = []
    for index, row in enumerate(rows):
        if not any(cell.strip() for cell in row):
            continue
        name, number, column, default = row[0].strip(), plain(row[1]), row[2].strip(), row[3]
        named = row[1].strip() if row[1].strip() in results else None
        faults = {
            "variable": _name_fault(name, name in found),
            "output": "" if named else _output_fault(number, results),
        }
        for control, text in (("column", column), ("default", default)):
            if len(text) > LONGEST or "\0" in text:
                faults[control] = _(
                    "Write at most {longest:,} characters, none of them NUL."
                ).format(longest=LONGEST)
        problems += [Problem(fault, name=f"{c}#{index}") for c, fault in faults.items() if fault]
        if not any(faults.values()):
            found[name] = OutputSpec(
                name=name,
                output=named or (int(number) if number.isdigit() else None),
                column=column,
                default=default or empty_on_purpose.get(name),
            )
    refuse_errors(problems)
    return list(found.values())


def _name_fault(name: str, is_taken: bool) -> str:
    if not name:
        return _("Give this variable a name.")
    if is_taken:
        return _("The variable {name} is declared twice. Rename one.").format(name=name)
    problems = check_parameter(Parameter(name=name, value=""))
    return next((problem.message for problem in problems if not problem.warning), "")


def _output_fault(number: str, results: Sequence[str]) -> str:
    if number in ("", "last") or (number.isdecimal() and len(number) < 6 and int(number)):
        return ""
    if results:
        return _("Name one of the outputs: {names}.").format(names=", ".join(results))
    return _("The output is the number of a result, from 1. Leave it empty for the last.")
