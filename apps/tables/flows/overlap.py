"""Whether a dataflow may read what it writes. Then all rows must be put aside before any write."""

from sqlglot import exp

from apps.tables import expressions as sql
from apps.tables.datasets.queries import parsed_query
from apps.tables.flows.graph import Graph

# Relations whose rows can change when another's do: views, partitions, and the ends of cascades.
_LINKED = {
    "duckdb": "SELECT 1 FROM duckdb_views() WHERE NOT internal AND lower(view_name) IN ({names})",
    "postgres": """
        SELECT 1 FROM pg_class WHERE lower(relname) IN ({names}) AND (
          relkind IN ('v', 'f', 'p') OR relhassubclass OR relhastriggers OR relhasrules)""",
    "mysql": """
        SELECT 1 FROM information_schema.tables
        WHERE table_name IN ({names}) AND table_type <> 'BASE TABLE'
        UNION ALL SELECT 1 FROM information_schema.referential_constraints
        WHERE table_name IN ({names}) AND delete_rule IN ('CASCADE', 'SET NULL')""",
}


class Overlap:
    def __init__(self, graph: Graph) -> None:
        self.dialect, outputs = graph.dialect, graph.flow.outputs
        saved = (each.query for each in graph.setting.library.datasets if each.query)
        self._queries = [rows.result.query for rows in graph.rows.values()] + [
            parsed_query(query, self.dialect) for query in saved
        ]
        self._read = {
            table.name
            for query in filter(None, self._queries)
            for table in query.find_all(exp.Table)
        }
        self._written = {sql.table(name).name for name in graph.flow.writes()}
        # Whether anything is written before the last read.
        self._matters = any(output.writes for output in outputs[:-1]) or any(
            output.mode in ("refill", "date") for output in outputs
        )

    @property
    def is_evident(self) -> bool:
        """By the definition alone. A function or a placeholder may stand for any table."""
        return self._matters and (
            any(query is None or query.find(exp.Anonymous) for query in self._queries)
            or any(not name or sql.unmasked(name) != name for name in self._read | self._written)
            or not set(map(str.lower, self._read)).isdisjoint(map(str.lower, self._written))
        )

    def question(self) -> str:
        """If only the source can tell: a query that has a row when there may be an overlap."""
        if not self._matters or self.is_evident:
            return ""
        literals = [
            exp.convert(name).sql(self.dialect) for name in sorted(self._read | self._written)
        ]
        if self.dialect != "mysql":
            literals = [f"lower({literal})" for literal in literals]
        return _LINKED[self.dialect].format(names=", ".join(literals))
