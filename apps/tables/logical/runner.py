"""Runs a logical table's job: readies the physical table, then runs the script."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from django.utils.translation import gettext as _
from sqlglot import exp

from apps.executors import sql
from apps.executors.failure import Failure
from apps.executors.halt import Halt
from apps.executors.job import Job, Outcome, ResultSet
from apps.executors.log import Log
from apps.executors.masking import Masker
from apps.tables import instants
from apps.tables.aside import TRIES, asking_aside
from apps.tables.clock import Clock
from apps.tables.definition import Portion, Setting
from apps.tables.describing import Ask
from apps.tables.logical.physical import Survey
from apps.tables.logical.selects import Days, Detail
from apps.tables.logical.table import Table
from apps.tables.logical.writing import Writing


@dataclass(frozen=True)
class Shifted:
    """For dates with a clock change on MySQL: what describes `event_parts`, and another script."""

    clock: Clock
    question: str = field(repr=False)
    script: str = field(repr=False)


@dataclass(frozen=True)
class TableRunner:
    table: Table
    setting: Setting
    # With its dates, even if there is only the business date.
    portion: Portion
    # By whether it covers the paused fields.
    survey_scripts: Mapping[bool, str] = field(repr=False)
    approved: Collection[str]
    shifted: Shifted | None = None

    def __call__(self, job: Job, outcome: Outcome, log: Log, masker: Masker, halt: Halt) -> None:
        ask = asking_aside(job, masker, halt)
        if self.shifted and self._must_shift(self.shifted, ask):
            log.write(instants.SHIFTING)
            job = replace(job, script=self.shifted.script)
        undefined = self._ready(job.project_id, ask, log)
        # An older version must not wipe a field that was attached since.
        if undefined and not self.portion.fields:
            log.write(f"Also keeping the values of: {', '.join(undefined)}\n".encode())
            writing = Writing(self.table, self.setting, self.portion)
            job = replace(job, script=writing.keeping(job.script, undefined))
        try:
            sql.run(replace(job, autocommit=False), outcome, log, masker, halt)
        except Failure:
            if self.table.key and outcome.results and outcome.results[0].rows:
                raise Failure(self._bad_keys(outcome.results[0])) from None
            raise
        if self.table.key:
            del outcome.results[0]

    def _must_shift(self, shifted: Shifted, ask: Ask) -> bool:
        if not instants.lacks_zone(ask):
            return False
        whole, *columns = map(instants.is_instant, ask(shifted.question)[0])
        event_time = Detail(self.table, self.setting, Days()).event_time().unnest()
        if whole or (isinstance(event_time, exp.UnixToTime) and not event_time.args.get("format")):
            return True
        if any(columns) or event_time.find(exp.UnixToTime):
            raise instants.zone_needed(self.table.event_time, shifted.clock)
        return False

    def _ready(self, project_id: int, ask: Ask, log: Log) -> list[str]:
        """Returns the columns that stay although the definition has no such field."""
        tries_left, script_for = TRIES, self.survey_scripts.__getitem__
        while True:
            survey = Survey(self.table, self.setting.dialect, project_id, ask, script_for)
            allowed = [change for change in survey.changes if change.is_allowed(self.approved)]
            left = [change for change in survey.changes if change not in allowed]
            if refused := [change for change in left if change.action != "drop"]:
                message = _(
                    "Nothing was written, because this has not been confirmed: {changes} "
                    "Confirm it in the table's editor, or apply with confirm_table_changes."
                )
                raise Failure(message.format(changes=" ".join(map(str, refused))))
            try:
                if allowed:
                    ask(survey.script(allowed))
            except Failure:
                if not (tries_left := tries_left - 1):
                    raise
            else:
                log.write("".join(f"{change}\n" for change in allowed).encode())
                return [change.name for change in left]

    def _bad_keys(self, bad: ResultSet) -> str:
        samples = []
        for day, *key, count in bad.rows:
            cells = ("NULL" if cell is None else str(cell) for cell in key)
            pairs = ", ".join(map(" = ".join, zip(self.table.key_names, cells, strict=True)))
            samples.append(f"{day}: {pairs} (×{count})")
        message = _(
            "{table} would have duplicate or NULL keys, so its old rows were kept. "
            "Correct the source, the joins or the key. Some of them:"
        )
        return "\n".join([message.format(table=self.table.name), *samples])
