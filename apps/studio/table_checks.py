"""What a logical table's source says of its draft. Call these outside any transaction."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext as _

from apps.errors import Problem, Refused, refuse_errors
from apps.executors import asking
from apps.executors.job import ResultSet
from apps.params.moments import local
from apps.studio.following import Defined
from apps.studio.models import Task
from apps.studio.probing import Probing
from apps.tables.logical.changes import Change
from apps.tables.logical.table import Table
from apps.tables.names import table_key

if TYPE_CHECKING:
    from sqlglot import exp


def check_table(
    task: Task, *, table: Table | None = None, development: bool = False
) -> list[Problem]:
    """The problems of the draft, or of an unsaved `table`. Refuses if the source cannot be asked.

    A part that needs a variable or a secret is left for the run to judge.
    """
    from apps.tables.logical.probes import probes
    from apps.tables.logical.problems import about
    from apps.tables.logical.selects import rows_query

    draft = _Draft(task, table, Defined(task.project_id), development)
    if problems := [problem for problem in draft.compiled.problems if not problem.warning]:
        return problems
    [whole] = draft.errors([rows_query(draft.table, draft.setting)])
    if whole == "":
        return []
    parts = list(probes(draft.table, draft.setting))
    for probe, error in zip(parts, draft.errors([part.query for part in parts]), strict=True):
        if error:
            problems.append(about(probe.subject, probe.path, error))
            if probe.is_foundation:
                break
    if whole and not problems:
        problems.append(about(draft.table.name, "table", whole))
    return [replace(problem, task_id=task.pk) for problem in problems]


def table_changes(task: Task, *, development: bool = False) -> list[Change]:
    """What the draft's next run would do to the physical table. Refuses if that cannot be known."""
    from apps.tables.logical.physical import Survey, survey_script
    from apps.tables.logical.probes import shape_query

    draft = _Draft(task, None, Defined(task.project_id), development)
    refuse_errors(draft.compiled.problems)
    table, dialect = draft.table, draft.setting.dialect

    def script_for(with_paused: bool) -> str:
        rows = draft.reading_drafts(shape_query(table, draft.setting, with_paused=with_paused))
        if (script := draft.rendered(survey_script(table, rows, dialect))) is None:
            message = _(
                "The types of {table} depend on a variable or a secret, so only a run can tell."
            )
            raise Refused(message.format(table=table.name))
        return script

    return Survey(table, dialect, task.project_id, draft.ask, script_for).changes


def sample_rows(task: Task, day: date, count: int) -> ResultSet:
    """Rows that the draft would write for this business date, on the development connection."""
    from apps.tables.expressions import sql_of
    from apps.tables.logical.selects import rows_query

    draft, zone = Probing(task, task.settings, development=True), task.workflow.settings.timezone
    refuse_errors(draft.compiled.problems)
    assert draft.settings.table
    now = local(draft.compiler.plan_time, zone)
    draft.compiler.plan_time = datetime.combine(day + timedelta(days=1), now.timetz())
    query = rows_query(draft.settings.table, draft.setting).limit(count)
    if (script := draft.rendered(sql_of(query, draft.setting.dialect))) is None:
        raise Refused(
            _("These rows depend on a variable or a secret, so only a run can make them.")
        )
    source = draft.compiler.sources[draft.settings.source_id]
    return asking.query(source, script, development=True, timezone=zone, max_rows=count)


class _Draft(Probing):
    """The logical tables that it reads are taken as their drafts say, so none need exist yet."""

    def __init__(
        self,
        task: Task,
        table: Table | None,
        defined: Defined,
        development: bool,
        readers: tuple[Task, ...] = (),
    ) -> None:
        settings = task.settings.model_copy(update={"table": table} if table else {})
        super().__init__(task, defined.in_step(task, settings), development)
        self.defined, self.readers = defined, (*readers, task)

    @property
    def table(self) -> Table:
        assert self.settings.table
        return self.settings.table

    @cached_property
    def stand_ins(self) -> dict[str, tuple[str, str]]:
        """By table: the word that stands for it until values are in place, and its query."""
        found = {}
        for number, name in enumerate(self.settings.library.logical_tables):
            maker = self.defined.maker(self.task, self.settings.source_id, name)
            if maker and maker not in self.readers:
                with suppress(Refused):
                    draft = _Draft(maker, None, self.defined, self.development, self.readers)
                    if query := draft.as_stand_in():
                        found[table_key(name)] = f"__dl_draft_{number}__", query
        return found

    def as_stand_in(self) -> str | None:
        from apps.tables.logical.probes import stand_in_query

        refuse_errors(self.compiled.problems)
        return self._text(stand_in_query(self.table, self.setting))

    def reading_drafts(self, query: "exp.Select") -> "exp.Select":
        from apps.tables.logical.probes import with_stand_ins

        return with_stand_ins(query, {key: word for key, (word, _sql) in self.stand_ins.items()})

    def _text(self, query: "exp.Select") -> str | None:
        from apps.tables.expressions import sql_of

        return self.rendered(sql_of(self.reading_drafts(query), self.setting.dialect))

    def rendered(self, script: str) -> str | None:
        if (text := super().rendered(script)) is None:
            return None
        for word, query in self.stand_ins.values():
            text = text.replace(word, query)
        return text

    def errors(self, queries: Sequence["exp.Select"]) -> list[str | None]:
        """For each query: the database's complaint, no text if it has none, or None if untried."""
        texts = [self._text(query.limit(0)) for query in queries]
        answers = iter(self.answers([text for text in texts if text]))
        return [next(answers).get("error", "") if text else None for text in texts]

    def ask(self, script: str) -> list[list[list[Any]]]:
        [answer] = self.answers([script])
        if "error" in answer:
            raise Refused(answer["error"])
        return list(answer["results"])
