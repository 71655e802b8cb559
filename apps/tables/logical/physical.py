"""The physical table: how it differs from its definition, and the SQL that brings it in line."""

from collections.abc import Callable, Iterator, Sequence

from sqlglot import exp

from apps.tables import expressions as sql
from apps.tables.describing import (
    Ask,
    column_sql,
    describe,
    describe_temporary,
    folded,
    quoted,
    retyping,
    type_in,
)
from apps.tables.logical.changes import Change
from apps.tables.logical.column_types import common_type, holds, shape_of
from apps.tables.logical.table import DS, Table, TableField
from apps.tables.names import TABLE_MARK

INFERRED, DECLARED = "dateloom_inferred", "dateloom_declared"


def survey_script(table: Table, rows: exp.Select, dialect: str) -> str:
    """It reads no rows. Its results describe the table, what `rows` gives, and declared types."""
    declared = [f"{sql.identifier(DS).sql(dialect)} DATE"]
    for column in table.columns:
        if column.type or (isinstance(column, TableField) and column.attached):
            kind = sql.parse_type(column.type or "text", dialect).sql(dialect)
            declared.append(f"{sql.identifier(column.name).sql(dialect)} {kind}")
    statements = [
        describe(table.name, dialect),
        sql.temporary_table(INFERRED, rows.limit(0)),
        describe_temporary(INFERRED, dialect),
        sql.command("CREATE", f"TEMPORARY TABLE {DECLARED} ({', '.join(declared)})"),
        describe_temporary(DECLARED, dialect),
    ]
    return sql.script_of(statements, dialect)


class Survey:
    """One look at the physical table. `script_for` is told whether to cover the paused fields."""

    def __init__(
        self,
        table: Table,
        dialect: str,
        project_id: int,
        ask: Ask,
        script_for: Callable[[bool], str],
    ) -> None:
        self.table, self.dialect, self._ask = table, dialect, ask
        self.mark = f"{TABLE_MARK}{project_id}"
        self._target = sql.table(table.name).sql(dialect)
        existing, inferred, declared = ask(script_for(False))
        self.existing = {folded(name, dialect): (name, kind) for name, kind, _mark in existing}
        self.is_ours = any(mark == self.mark for *_column, mark in existing)
        # A field is often paused because it is broken, so it is tried only to make its column.
        paused = [column.name for column in table.computed if column.paused and not column.type]
        if any(folded(name, dialect) not in self.existing for name in paused):
            inferred = ask(script_for(True))[1]
        types = {row[0]: type_in(row, dialect) for row in (*inferred, *declared)}
        types |= {
            name: old[1] for name in paused if (old := self.existing.get(folded(name, dialect)))
        }
        self.wanted = {name: types[name] for name in (*(c.name for c in table.columns), DS)}
        self.changes = list(self._changes())

    def _changes(self) -> Iterator[Change]:
        if not self.existing:
            yield Change("create", self.table.name)
        elif not self.is_ours:
            yield Change("adopt", self.table.name)
        declared = {column.name for column in self.table.columns if column.type} | {DS}
        inferred = {column.name for column in self.table.computed} - declared
        left = dict(self.existing)
        # Kept values find their new rows by the key.
        keeps_values = any(folded(name, self.dialect) in left for name in self.table.preserved)
        for name, new in self.wanted.items():
            if not (found := left.pop(folded(name, self.dialect), None)):
                is_matched_by = keeps_values and name in self.table.key_names
                yield Change("rekey" if is_matched_by else "add", name, new=new)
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

    def _create(self) -> Iterator[str]:
        columns = ", ".join(
            column_sql(name, kind, self.dialect) for name, kind in self.wanted.items()
        )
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
        return quoted(name, self.dialect) + "(100)" * is_long

    def _alter(self, change: Change) -> str:
        alter, name = f"ALTER TABLE {self._target}", quoted(change.name, self.dialect)
        if change.action == "adopt":
            if self.dialect == "mysql":
                return f"{alter} ENGINE = InnoDB, COMMENT = '{self.mark}'"
            return f"COMMENT ON TABLE {self._target} IS '{self.mark}'"
        if change.action in ("add", "rekey"):
            return f"{alter} ADD COLUMN {column_sql(change.name, change.new, self.dialect)}"
        if change.action == "drop":
            return f"{alter} DROP COLUMN {name}"
        return f"{alter} {retyping(change.name, change.new, self.dialect)}"
