"""Finding tasks by output name."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from django.utils.translation import gettext as _

from apps.backfills.request import MAX_OUTPUT_NAMES
from apps.backfills.selection_graph import SubmittedTask
from apps.errors import Problem, Refused
from apps.params.wording import nearest, quoted

MAX_CHARACTERS = 500_000
MAX_PROBLEMS = 20
# What stands over a column of names, such as that of the exported selection.
_HEADING = re.compile(r"(?:output names?|tasks?|tables?|(?:节点)?输出名称|任务|表名?)[,;:]*")
_QUOTES = re.compile("[\"'`\\[\\]\u2018\u2019“”]")


def output_names(task: SubmittedTask) -> list[str]:
    """Its own, those that it declares, and the tables that it writes."""
    return list(dict.fromkeys([*_given_names(task), *task.node.tables]))


def _given_names(task: SubmittedTask) -> list[str]:
    return [f"{task.workflow.name}.{task.name}", task.name, *task.node.settings.produces]


def tasks_named(text: str, tasks: Iterable[SubmittedTask], *, field: str, start: str) -> set[int]:
    """Names come one a line. A refusal says that `start` and its downstream were searched."""
    lines = [(n, line.strip()) for n, line in enumerate(text.splitlines(), 1) if line.strip()]
    if len({line for _unused, line in lines}) > MAX_OUTPUT_NAMES or len(text) > MAX_CHARACTERS:
        message = _("At most {most:,} output names can be given. Give fewer.").format(
            most=MAX_OUTPUT_NAMES
        )
        raise Refused(Problem(message, name=field))
    if not lines:
        return set()
    index = _Index(tasks)
    if _HEADING.fullmatch(_plain(lines[0][1])) and not index.find(lines[0][1]):
        del lines[0]
    found: set[int] = set()
    problems: list[Problem] = []
    for number, line in lines:
        # A name may hold a comma, so a line is split only if it is no name as it stands.
        names = [line] if index.find(line) else re.split("[,;\t\uff0c\uff1b、]", line)
        for name in filter(_plain, names):
            found |= (ids := index.find(name))
            if not ids and len(problems) < MAX_PROBLEMS:
                message = _(
                    "Line {number}: {name} is no output name of {start} or its downstream."
                ).format(number=number, name=quoted(name.strip()), start=start)
                problems.append(Problem(f"{message} {index.advice(name)}", number, name=field))
    if problems:
        raise Refused(*problems)
    return found


class _Index:
    def __init__(self, tasks: Iterable[SubmittedTask]) -> None:
        self.exact: dict[str, set[int]] = defaultdict(set)
        self.loose: dict[str, set[int]] = defaultdict(set)
        self.tables: dict[str, set[int]] = defaultdict(set)
        for task in tasks:
            for name in _given_names(task):
                self.exact[name].add(task.id)
                self.loose[_plain(name)].add(task.id)
            for table in task.node.tables:
                # `orders` also finds `dw.orders`.
                parts = _plain(table).split(".")
                for first in range(len(parts)):
                    self.tables[".".join(parts[first:])].add(task.id)

    def find(self, name: str) -> set[int]:
        """Letter case matters only between two tasks whose names differ in nothing else."""
        plain = _plain(name)
        named = self.exact.get(name.strip()) or self.loose.get(plain, set())
        return named | self.tables.get(plain, set())

    def advice(self, name: str) -> str:
        close = nearest(_plain(name), [*self.exact, *self.tables])
        return (
            _("Did you mean {close}?").format(close=close)
            if close
            else _("Correct it, or remove it.")
        )


def _plain(name: str) -> str:
    visible = "".join(c for c in name if unicodedata.category(c) != "Cf")
    return _QUOTES.sub("", unicodedata.normalize("NFKC", visible)).strip().casefold()
