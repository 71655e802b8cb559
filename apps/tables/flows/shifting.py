"""A dataflow on the day of a clock change, on a MySQL server that may not know of it."""

from dataclasses import dataclass, field

from sqlglot import exp

from apps.tables import expressions as sql
from apps.tables import instants
from apps.tables.clock import Clock
from apps.tables.describing import Ask
from apps.tables.flows.dataflow import Dataflow
from apps.tables.flows.graph import Graph
from apps.tables.flows.selects import shift_switch, source_of
from apps.tables.flows.steps import Aggregate, Derive, Output, Select


def _dated(flow: Dataflow) -> list[Output]:
    return [output for output in flow.outputs if output.mode == "date"]


def cuts_by_date(flow: Dataflow) -> bool:
    return bool(_dated(flow)) or any(step.date_column for step in flow.inputs)


def question(graph: Graph) -> str:
    """It describes each input, and then the rows and the table of each output by date."""
    queries = []
    for step in graph.flow.inputs:
        names = dict.fromkeys(filter(None, [*(c.name for c in step.columns), step.date_column]))
        queries.append(exp.select(*map(sql.column, names)).from_(source_of(step, graph.setting)))
    for output in _dated(graph.flow):
        stored = exp.select(sql.column(output.date_column)).from_(sql.table(output.table))
        queries += [graph.query(output.name, ordered=False), stored]
    return instants.shapes_script(queries)


@dataclass(frozen=True)
class Shifted:
    clock: Clock
    # With values in place. The scripts stand in for the usual one and the careful one.
    question: str = field(repr=False)
    script: str = field(repr=False)
    careful_script: str = field(repr=False)

    def switches(self, flow: Dataflow, ask: Ask) -> str:
        """The statement that must come before either script."""
        shapes = (
            {row[0].lower() for row in rows if instants.is_instant(row)}
            for rows in ask(self.question)
        )
        shifts, read = {}, set()
        for step in flow.inputs:
            read |= (shape := next(shapes))
            shifts[f"step {step.name}"] = step.date_column.lower() in shape
        computed = _computed_from(flow, read)
        for output in _dated(flow):
            name = output.date_column.lower()
            in_rows, in_table = name in next(shapes), name in next(shapes)
            if (in_rows and not in_table) or (name in computed and not in_rows):
                raise instants.zone_needed(output.date_column, self.clock)
            shifts |= {f"step {output.name}": in_rows, f"table {output.name}": in_table}
        return f"SET {', '.join(f'{shift_switch(p)} = {on:d}' for p, on in shifts.items())}; "


def _computed_from(flow: Dataflow, instant_names: set[str]) -> set[str]:
    """The names of the columns whose formulas depend on the session's zone."""
    zoned, computed = set(instant_names), set[str]()
    while True:
        before = len(zoned), len(computed)
        for step in flow.steps:
            if isinstance(step, Select):
                for names in zoned, computed:
                    names |= {c.name.lower() for c in step.columns if c.column.lower() in names}
            elif isinstance(step, Derive | Aggregate):
                for formula in step.columns:
                    tree = sql.parse_expression(formula.expression, "mysql")
                    used = {each.name.lower() for each in tree.find_all(exp.Column)}
                    if used & (zoned | computed) or tree.find(exp.UnixToTime):
                        computed.add(formula.name.lower())
        if before == (len(zoned), len(computed)):
            return computed
