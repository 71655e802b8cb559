"""A dataflow's script. It gives one result for each output, in their order."""

from sqlglot import exp

from apps.documents import digest_of
from apps.tables import expressions as sql
from apps.tables.expressions import column
from apps.tables.flows.graph import Graph
from apps.tables.flows.overlap import Overlap
from apps.tables.flows.rows import in_order
from apps.tables.flows.selects import on_business_date
from apps.tables.flows.sharing import shared_steps
from apps.tables.flows.steps import Output
from apps.tables.logical.selects import Days
from apps.tables.logical.writing import LOCK_SECONDS, Statements
from apps.tables.names import NEXT_TABLE, table_key

SAMPLE_ROWS = 100


def _tag(output: Output) -> str:
    return digest_of(table_key(output.table))[:8]


def _drop(table: exp.Table) -> exp.Expr:
    return exp.Drop(kind="TABLE", tables=[table], exists=True)


class Writing:
    def __init__(self, graph: Graph, *, all_aside: bool = False) -> None:
        self.graph, self.dialect, self.outputs = graph, graph.dialect, graph.flow.outputs
        all_aside = all_aside or Overlap(graph).is_evident
        self.shared = shared_steps(graph)
        # Rows are put aside only where they must be, as that writes them twice.
        self.aside = {
            output.name: f"dateloom_rows_{number}"
            for number, output in enumerate(self.outputs, 1)
            if all_aside or (output.writes and self._sets_variables(output, number))
        }

    def script(self) -> str:
        return sql.script_of(self._statements(), self.dialect)

    def _statements(self) -> Statements:
        yield from self._take_turns()
        places = {name: self.graph.rows[name].alias for name in self.shared} | self.aside
        for name, place in places.items():
            rows = self.graph.query(name, ordered=False, with_keys=True, stored=self.shared)
            yield sql.temporary_table(place, rows)
        for output in self.outputs:
            if output.mode == "replace":
                yield from self._replace(output)
            elif output.writes:
                yield from self._fill(output)
            yield self._result(output)

    def _sets_variables(self, output: Output, number: int) -> bool:
        names = {output.name, number, *([None] if number == len(self.outputs) else [])}
        return not names.isdisjoint(self.graph.setting.wanted)

    def _take_turns(self) -> Statements:
        if self.dialect == "mysql" and self.graph.flow.writes():
            yield "Read without locking the sources, which other tasks may be writing."
            yield sql.command("SET", "SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
            yield exp.Commit()
        # In one order, so that two dataflows never wait for each other.
        for output in sorted(self.outputs, key=_tag):
            if output.mode not in ("result", "append"):
                yield from self._lock(output, f"dateloom_turn_{_tag(output)}")

    def _lock(self, output: Output, name: str) -> Statements:
        if self.dialect == "duckdb" and output.mode == "replace":
            return
        yield "Writers of the same rows take turns. Readers go on."
        if self.dialect == "duckdb":
            yield sql.temporary_table(name, exp.select("1 AS turn"), replace=True)
        elif self.dialect == "mysql":
            lock = f"MD5(CONCAT_WS('.', DATABASE(), '{name}'))"
            yield sql.command("DO", f"GET_LOCK({lock}, {LOCK_SECONDS})")
        else:
            day = f" || {Days().first.sql(self.dialect)}" if output.mode == "date" else ""
            yield sql.command("SELECT", f"FROM PG_ADVISORY_XACT_LOCK(HASHTEXT('{name}'{day}))")

    def _rows(self, output: Output, *, ordered: bool) -> exp.Select:
        if not (place := self.aside.get(output.name)):
            return self.graph.query(output.name, ordered=ordered, stored=self.shared)
        rows = self.graph.rows[output.name]
        query = exp.select(*map(column, rows.columns)).from_(sql.table(place))
        return in_order(query, rows.result.order if ordered else ())

    def _replace(self, output: Output) -> Statements:
        target, rows = sql.table(output.table), self._rows(output, ordered=True)
        if self.dialect == "duckdb":
            yield exp.Create(this=target, kind="TABLE", expression=rows, replace=True)
            return
        new, old = target.copy(), target.copy()
        new.set("this", sql.identifier(NEXT_TABLE + _tag(output)))
        old.set("this", sql.identifier(f"dateloom_last_{_tag(output)}"))
        build = exp.Create(this=new.copy(), kind="TABLE", expression=rows)
        ours, next_, last = (each.sql(self.dialect) for each in (target, new, old))
        yield "The new table is built beside the old one, and then takes its place."
        if self.dialect == "postgres":
            yield from (build, sql.command("CREATE", f"TABLE IF NOT EXISTS {ours} ()"))
            yield _drop(target.copy())
            yield sql.command("ALTER", f"TABLE {next_} RENAME TO {target.this.sql(self.dialect)}")
            return
        yield from (_drop(new), _drop(old.copy()), build)
        yield sql.command("CREATE", f"TABLE IF NOT EXISTS {ours} LIKE {next_}")
        yield sql.command("RENAME", f"TABLE {ours} TO {last}, {next_} TO {ours}")
        yield _drop(old)

    def _fill(self, output: Output) -> Statements:
        if output.mode != "append":
            yield exp.delete(sql.table(output.table), where=self._of_this_date(output))
        names = [sql.identifier(name) for name in self.graph.rows[output.name].columns]
        into = exp.Schema(this=sql.table(output.table), expressions=names)
        yield exp.Insert(this=into, expression=self._rows(output, ordered=True))

    def _of_this_date(self, output: Output) -> exp.Expr | None:
        if output.mode != "date":
            return None
        name = self.graph.rows[output.name].find(output.date_column)
        return on_business_date(name, self.graph.setting.clock, f"table {output.name}")

    def _result(self, output: Output) -> exp.Select:
        if not output.writes:
            return self._rows(output, ordered=True)
        if output.name in self.aside:
            return self._rows(output, ordered=True).limit(SAMPLE_ROWS)
        return exp.select(sql.named(exp.Literal.string(sql.masked(output.table)), "written"))
