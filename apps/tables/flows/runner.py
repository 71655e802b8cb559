"""Runs a dataflow's job: readies the tables whose rows it changes, then runs the script."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from django.utils.translation import gettext as _
from sqlglot import exp

from apps.executors import sql as executor
from apps.executors.failure import Failure
from apps.executors.halt import Halt
from apps.executors.job import Job, Outcome, OutputSpec
from apps.executors.log import Log
from apps.executors.masking import Masker
from apps.sources.defaults import database_of, without_defaults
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
from apps.tables.names import FLOW_MARK, name_parts

SHAPE = "dateloom_shape"
# MySQL would move these keys to the old table, and then refuse to drop it.
_REFERRERS = """table_name FROM information_schema.referential_constraints
    WHERE constraint_schema = coalesce({schema}, database())
      AND unique_constraint_schema = constraint_schema
      AND BINARY referenced_table_name = {name} AND BINARY table_name <> {name}"""


def referrers_scripts(graph: Graph) -> dict[str, str]:
    """By output that replaces a MySQL table. Each lists the tables with a foreign key to it."""
    scripts = {}
    for output in graph.flow.outputs:
        if output.mode == "replace" and graph.dialect == "mysql":
            *schema, own = name_parts(output.table)
            values = {"name": own, "schema": "".join(schema) or None}
            literals = {key: exp.convert(value).sql("mysql") for key, value in values.items()}
            scripts[output.name] = f"SELECT {_REFERRERS.format(**literals)}"
    return scripts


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
    # By output that writes, with values in place: its survey, if any, and its table as SQL.
    surveys: Mapping[str, tuple[str, str]] = field(repr=False)
    # `Overlap.question`, and the script to run if it has a row.
    question: str = ""
    careful_script: str = field(default="", repr=False)
    shifted: Shifted | None = None

    def __call__(self, job: Job, outcome: Outcome, log: Log, masker: Masker, halt: Halt) -> None:
        ask = asking_aside(job, masker, halt)
        self._check_tables_differ(database_of(job.source) if job.source else "")
        for output in self.flow.outputs:
            if output.mode == "replace":
                self._check_replaceable(output, ask)
            elif output.writes:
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

    def _check_tables_differ(self, database: str) -> None:
        """Only now are placeholders and defaults known, which can make two names one."""
        writers: dict[tuple[str, ...], str] = {}
        for output in self.flow.outputs:
            if not output.writes:
                continue
            parts = name_parts(self.surveys[output.name][1])
            if self.dialect == "duckdb":
                parts = tuple(part.lower() for part in parts)
            key = tuple(without_defaults(parts, self.dialect, database))
            first = writers.setdefault(key, output.name)
            if first != output.name and output.mode != "append":
                problem = _("{step} writes this table too. Join them with a Union step.")
                message = _("Step {step}: {problem}")
                raise Failure(message.format(step=output.name, problem=problem.format(step=first)))

    def _check_replaceable(self, output: Output, ask: Ask) -> None:
        script, _target = self.surveys[output.name]
        if script and (referrers := ask(script)[0]):
            message = _(
                "Nothing was written: {other} has a foreign key to {table}, so it cannot be "
                "replaced. Remove the key, or write another table."
            )
            raise Failure(message.format(other=referrers[0][0], table=output.table))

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
