"""The physical table: how it differs from its definition, and the SQL that brings it in line."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sqlglot import exp

from apps.tables import expressions as sql
from apps.tables.logical.changes import Change
from apps.tables.logical.column_types import common_type, holds, shape_of
from apps.tables.logical.table import DS, Table, TableField
from apps.tables.names import name_parts

Rows = list[list[Any]]
# Runs a script in a session of its own, and returns the rows of each result.
Ask = Callable[[str], list[Rows]]

INFERRED, DECLARED = "dateloom_inferred", "dateloom_declared"
_EXISTING = {
    "duckdb": """
        SELECT c.column_name, c.data_type, t.comment
        FROM duckdb_columns() AS c LEFT JOIN duckdb_tables() AS t USING (database_oid, table_oid)
        WHERE c.database_name = current_database() AND lower(c.table_name) = lower({name})
          AND lower(c.schema_name) = lower(coalesce({schema}, current_schema()))
        ORDER BY c.column_index""",
    "postgres": """
        SELECT attname, format_type(atttypid, atttypmod), obj_description(attrelid, 'pg_class')
        FROM pg_attribute WHERE attrelid = to_regclass({whole}) AND attnum > 0 AND NOT attisdropped
        ORDER BY attnum""",
    "mysql": """
        SELECT column_name, concat_ws(' COLLATE ', column_type, collation_name), (
          SELECT table_comment FROM information_schema.tables
          WHERE table_schema = coalesce({schema}, database()) AND table_name = {name})
        FROM information_schema.columns
        WHERE table_schema = coalesce({schema}, database()) AND table_name = {name}
        ORDER BY ordinal_position""",
}


def survey_script(table: Table, rows: exp.Select, dialect: str) -> str:
    """It reads no rows. Its results describe the table, what `rows` gives, and declared types."""
    declared = [f"{sql.identifier(DS).sql(dialect)} DATE"]
    for column in table.columns:
        if column.type or (isinstance(column, TableField) and column.attached):
            kind = sql.parse_type(column.type or "text", dialect).sql(dialect)
            declared.append(f"{sql.identifier(column.name).sql(dialect)} {kind}")
    statements = [
        _describe(table.name, dialect),
        sql.temporary_table(INFERRED, rows.limit(0)),
        _describe_temporary(INFERRED, dialect),
        sql.command("CREATE", f"TEMPORARY TABLE {DECLARED} ({', '.join(declared)})"),
        _describe_temporary(DECLARED, dialect),
    ]
    return sql.script_of(statements, dialect)


def _describe(name: str, dialect: str) -> exp.Expr:
    *schema, own = name_parts(name)
    values = {"name": own, "schema": "".join(schema) or None, "whole": sql.table(name).sql(dialect)}
    literals = {key: exp.convert(value).sql(dialect) for key, value in values.items()}
    return sql.command(*_EXISTING[dialect].format(**literals).split(maxsplit=1))


def _describe_temporary(name: str, dialect: str) -> exp.Expr:
    if dialect == "postgres":
        return _describe(name, dialect)
    return sql.command("SHOW FULL COLUMNS FROM" if dialect == "mysql" else "DESCRIBE", name)


class Survey:
    """One look at the physical table."""

    def __init__(self, table: Table, dialect: str, project_id: int, ask: Ask, script: str) -> None:
        self.table, self.dialect, self._ask = table, dialect, ask
        self.mark = f"A logical table of Dateloom project {project_id}"
        self._target = sql.table(table.name).sql(dialect)
        existing, inferred, declared = ask(script)
        self.existing = {self._folded(name): (name, kind) for name, kind, _mark in existing}
        self.is_ours = any(mark == self.mark for *_column, mark in existing)
        types = {row[0]: self._type_in(row) for row in (*inferred, *declared)}
        self.wanted = {name: types[name] for name in (*(c.name for c in table.columns), DS)}
        self.changes = list(self._changes())

    def _folded(self, name: str) -> str:
        return name if self.dialect == "postgres" else name.lower()

    def _type_in(self, row: Sequence[Any]) -> str:
        # With another collation, keys could not be compared with their source's.
        has_collation = self.dialect == "mysql" and row[2]
        return f"{row[1]} COLLATE {row[2]}" if has_collation else str(row[1])

    def _changes(self) -> Iterator[Change]:
        if not self.existing:
            yield Change("create", self.table.name)
        elif not self.is_ours:
            yield Change("adopt", self.table.name)
        declared = {column.name for column in self.table.columns if column.type} | {DS}
        inferred = {column.name for column in self.table.computed} - declared
        left = dict(self.existing)
        for name, new in self.wanted.items():
            if not (found := left.pop(self._folded(name), None)):
                yield Change("add", name, new=new)
            elif name in declared or name in inferred:
                convert = self._to_declared if name in declared else self._to_inferred
                if change := convert(name, found[1], new):
                    yield change
        for name, old in left.values():
            yield Change("drop", name, old)

    def _to_declared(self, name: str, old: str, new: str) -> Change | None:
        before, after = shape_of(old, self.dialect), shape_of(new, self.dialect)
        if old == new or (before == after and before.family != "other"):
            return None
        return Change("widen" if holds(after, before) else "narrow", name, old, new)

    def _to_inferred(self, name: str, old: str, new: str) -> Change | None:
        if common := common_type(old, new, self.dialect):
            return None if common == old else Change("widen", name, old, common)
        return Change("widen" if self._fits_a_double(name, old, new) else "narrow", name, old, new)

    def _fits_a_double(self, name: str, old: str, new: str) -> bool:
        """Whether the values that are there now have no more digits than a double keeps."""
        before, after = shape_of(old, self.dialect), shape_of(new, self.dialect)
        if not (before.is_exact and after[:2] == ("float", 2)):
            return False
        places = int(min(before.scale, 6))
        value = sql.column(name)
        too_long = exp.or_(
            exp.Abs(this=value.copy()) >= 10 ** (15 - places),
            exp.Round(this=value.copy(), decimals=exp.convert(places)).neq(value),
        )
        found = exp.select("1").from_(sql.table(self.table.name)).where(too_long).limit(1)
        return not self._ask(found.sql(self.dialect))[0]

    def script(self, changes: Sequence[Change]) -> str:
        if not self.existing:
            return ";\n".join(self._create())
        return ";\n".join(map(self._alter, changes))

    def _quoted(self, name: str) -> str:
        return sql.identifier(name).sql(self.dialect)

    def _column(self, name: str, kind: str) -> str:
        # Without NULL, MySQL may fill a TIMESTAMP with the present time.
        return f"{self._quoted(name)} {kind}{' NULL' * (self.dialect == 'mysql')}"

    def _create(self) -> Iterator[str]:
        columns = ", ".join(self._column(name, kind) for name, kind in self.wanted.items())
        if self.dialect == "mysql":
            index = ", ".join(map(self._indexed, (DS, *self.table.key_names[:6])))
            options = f"ENGINE = InnoDB COMMENT = '{self.mark}'"
            yield f"CREATE TABLE {self._target} ({columns}, INDEX ({index})) {options}"
            return
        yield f"CREATE TABLE {self._target} ({columns})"
        yield self._alter(Change("adopt", self.table.name))
        if self.dialect == "postgres":
            yield f"CREATE INDEX ON {self._target} ({DS})"

    def _indexed(self, name: str) -> str:
        shape = shape_of(self.wanted[name], self.dialect)
        is_long = (shape.family == "text" and shape.size > 100) or "blob" in self.wanted[name]
        return self._quoted(name) + "(100)" * is_long

    def _alter(self, change: Change) -> str:
        alter, name = f"ALTER TABLE {self._target}", self._quoted(change.name)
        if change.action == "adopt":
            if self.dialect == "mysql":
                return f"{alter} ENGINE = InnoDB, COMMENT = '{self.mark}'"
            return f"COMMENT ON TABLE {self._target} IS '{self.mark}'"
        if change.action == "add":
            return f"{alter} ADD COLUMN {self._column(change.name, change.new)}"
        if change.action == "drop":
            return f"{alter} DROP COLUMN {name}"
        if self.dialect == "mysql":
            return f"{alter} MODIFY COLUMN {self._column(change.name, change.new)}"
        return f"{alter} ALTER COLUMN {name} TYPE {change.new} USING CAST({name} AS {change.new})"
