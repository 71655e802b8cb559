"""Runs a dataflow's job: readies the tables whose rows it changes, then runs the script."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from django.utils.translation import gettext as _

from apps.executors import sql as executor
from apps.executors.failure import Failure
from apps.executors.halt import Halt
from apps.executors.job import Job, Outcome, OutputSpec
from apps.executors.log import Log
from apps.executors.masking import Masker
from apps.tables import describing, instants
from apps.tables import expressions as sql
from apps.tables.aside import TRIES, asking_aside
from apps.tables.describing import Ask, column_sql, folded, quoted
from apps.tables.flows.dataflow import Dataflow
from apps.tables.flows.graph import Graph
from apps.tables.flows.shifting import Shifted
from apps.tables.flows.steps import Output
from apps.tables.flows.widening import type_for
from apps.tables.logical.changes import Change
from apps.tables.names import FLOW_MARK

SHAPE = "dateloom_shape"


def survey_scripts(graph: Graph) -> dict[str, str]:
    """By output. Each reads no rows, and describes the table and what would go into it."""
    return {
        output.name: sql.script_of(
            [
                describing.describe(output.table, graph.dialect),
                sql.temporary_table(SHAPE, graph.query(output.name, ordered=False).limit(0)),
                describing.describe_temporary(SHAPE, graph.dialect),
            ],
            graph.dialect,
        )
        for output in graph.flow.outputs
        if output.mode not in ("result", "replace")
    }


@dataclass(frozen=True)
class FlowRunner:
    flow: Dataflow
    dialect: str
    # By output, with values in place: its survey, and its table as SQL.
    surveys: Mapping[str, tuple[str, str]] = field(repr=False)
    # `Overlap.question`, and the script to run if it has a row.
    question: str = ""
    careful_script: str = field(default="", repr=False)
    shifted: Shifted | None = None

    def __call__(self, job: Job, outcome: Outcome, log: Log, masker: Masker, halt: Halt) -> None:
        ask = asking_aside(job, masker, halt)
        for output in self.flow.outputs:
            if output.name in self.surveys:
                changes = self._ready(output, ask)
                log.write("".join(f"{change}\n" for change in changes).encode())
        careful_script = self.careful_script
        if self.shifted and instants.lacks_zone(ask):
            switches = self.shifted.switches(self.flow, ask)
            log.write(instants.SHIFTING)
            job = replace(job, script=switches + self.shifted.script)
            careful_script = switches + self.shifted.careful_script
        if self.question and ask(self.question)[0]:
            log.write(b"An input may depend on an output's table, so rows are put aside first.\n")
            job = replace(job, script=careful_script)
        outputs = [self._numbered(variable) for variable in job.outputs]
        executor.run(replace(job, autocommit=False, outputs=outputs), outcome, log, masker, halt)

    def _numbered(self, variable: OutputSpec) -> OutputSpec:
        if not isinstance(variable.output, str):
            return variable
        number = self.flow.result_names.index(variable.output) + 1
        return variable.model_copy(update={"output": number})

    def _ready(self, output: Output, ask: Ask) -> list[Change]:
        script, target = self.surveys[output.name]
        tries_left = TRIES
        while True:
            table = _Table(output, target, self.dialect, *ask(script))
            if not (changes := list(table.changes())):
                return []
            try:
                ask(";\n".join(sql for change in changes for sql in table.statements(change)))
            except Failure:
                if not (tries_left := tries_left - 1):
                    raise
            else:
                return changes


class _Table:
    def __init__(
        self,
        output: Output,
        target: str,
        dialect: str,
        existing: describing.Rows,
        shape: describing.Rows,
    ) -> None:
        self.output, self.target, self.dialect = output, target, dialect
        self.existing = {folded(name, dialect): kind for name, kind, _comment in existing}
        self.is_ours = any(comment == FLOW_MARK for *_column, comment in existing)
        self.wanted = {row[0]: describing.type_in(row, dialect) for row in shape}

    def changes(self) -> Iterator[Change]:
        if not self.existing:
            yield Change("create", self.output.table)
            return
        # PostgreSQL would take another letter case for another column.
        spellings = {name.lower(): name for name in self.existing}
        for name, new in self.wanted.items():
            old = self.existing.get(folded(name, self.dialect))
            if not old and (twin := spellings.get(name.lower())):
                message = _(
                    "Nothing was written: {name} is spelled {other} in {table}. "
                    "Spell it the same way in both."
                )
                raise Failure(message.format(name=name, other=twin, table=self.output.table))
            if self.is_ours and not old:
                yield Change("add", name, new=new)
            elif not old:
                message = _(
                    "Nothing was written: {table} has no column {name}. Add it to the table, "
                    "or leave it out of the dataflow."
                )
                raise Failure(message.format(table=self.output.table, name=name))
            elif self.is_ours and (kind := self._type_for(name, old, new)) != old:
                yield Change("widen", name, old, kind)

    def _type_for(self, name: str, old: str, new: str) -> str:
        if kind := type_for(old, new, self.dialect):
            return kind
        message = _(
            "Nothing was written: {name} is {old} in {table}, and would now be {new}. "
            "Convert it with CAST in a Derive step, or change the table."
        )
        old, new = (kind.partition(" COLLATE ")[0] for kind in (old, new))
        raise Failure(message.format(name=name, old=old, new=new, table=self.output.table))

    def statements(self, change: Change) -> Iterator[str]:
        alter = f"ALTER TABLE {self.target}"
        if change.action == "add":
            yield f"{alter} ADD COLUMN {column_sql(change.name, change.new, self.dialect)}"
        elif change.action == "widen":
            yield f"{alter} {describing.retyping(change.name, change.new, self.dialect)}"
        else:
            yield from self._create()

    def _create(self) -> Iterator[str]:
        parts = [column_sql(name, kind, self.dialect) for name, kind in self.wanted.items()]
        date_column = self.output.date_column.lower() if self.output.mode == "date" else None
        dated = [quoted(name, self.dialect) for name in self.wanted if name.lower() == date_column]
        if self.dialect == "mysql":
            body = ", ".join([*parts, *(f"INDEX ({name})" for name in dated)])
            yield f"CREATE TABLE {self.target} ({body}) ENGINE = InnoDB COMMENT = '{FLOW_MARK}'"
            return
        yield f"CREATE TABLE {self.target} ({', '.join(parts)})"
        yield f"COMMENT ON TABLE {self.target} IS '{FLOW_MARK}'"
        if self.dialect == "postgres":
            yield from (f"CREATE INDEX ON {self.target} ({name})" for name in dated)
