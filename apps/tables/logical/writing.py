"""The script that writes a logical table's partitions.

It computes the rows into a temporary table, checks their keys, and only then changes the table,
in one transaction. No statement in it makes MySQL commit by itself.
"""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from apps.documents import digest_of
from apps.tables import expressions as sql
from apps.tables.definition import Portion, Setting
from apps.tables.expressions import column, named
from apps.tables.logical.selects import Days, Detail, Summary, alike
from apps.tables.logical.table import DS, Table
from apps.tables.names import name_parts, table_key

SAMPLE_KEYS = 10
BAD_KEYS, FOUND, MERGED = "dateloom_bad_keys", "dateloom_found", "dateloom_merged"
KEPT = "dateloom_kept"
REPLACING = "Replace the partition."
LOCK_SECONDS = 7 * 24 * 3600
Statements = Iterator[exp.Expr | str]


def _is_blank(name: str, empty: exp.Expr) -> exp.Expr:
    is_null = column(name).is_(exp.Null())
    return is_null if isinstance(empty, exp.Null) else exp.or_(is_null, column(name).eq(empty))


def _was_blank(name: str, empty: exp.Expr) -> exp.Expr:
    """Compared as text, since a paused metric's column may not have its expression's type."""
    if isinstance(empty, exp.Null):
        return _is_blank(name, empty)
    text: exp.Expr = exp.cast(column(name), exp.DataType.build("text"))
    wanted = str(empty.to_py())
    if empty.is_number and not empty.to_py():
        # A decimal column spells it 0.00.
        for character in "0.":
            text = exp.func("REPLACE", text, exp.convert(character), exp.convert(""))
        wanted = ""
    return exp.or_(column(name).is_(exp.Null()), text.eq(wanted))


def _one_for_each(key: list[exp.Column], rows: exp.Select) -> exp.Select:
    """After a change of key, several old rows can have the same new one."""
    match = named(exp.Window(this=exp.RowNumber(), partition_by=key), "dateloom_match")
    matches = sql.subquery(rows.select(match), "matches")
    return exp.select("*").from_(matches).where(column("dateloom_match").eq(1))


class Writing:
    """Its results are the bad keys (but for a summary), then for chosen fields the dates found."""

    def __init__(self, table: Table, setting: Setting, portion: Portion) -> None:
        self.table, self.setting, self.dialect = table, setting, setting.dialect
        self.days = Days(portion.dates)
        self.chosen = [name for name in table.written if name in portion.fields]
        self.own = name_parts(table.name)[-1]
        self.new = f"dateloom_new_{digest_of(table_key(table.name))[:8]}"

    def script(self) -> str:
        change = self._change_fields() if self.chosen else self._replace()
        statements = [*self._compute(), *self._check_keys(), *self._lock(), *change]
        return sql.script_of(statements, self.dialect)

    def _compute(self) -> Statements:
        if self.dialect == "mysql":
            yield "Read without locking the sources, which other dates may be writing."
            yield sql.command("SET", "SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
            yield exp.Commit()
        if self.table.is_summary:
            summary = Summary(self.table, self.setting)
            units = summary.units(self.table.written)
            places = [f"dateloom_unit_{number + 1}" for number in range(len(units))]
            yield "One statement for each fact table and period."
            yield from map(sql.temporary_table, places, units)
            rows = summary.combine(units, [sql.table(place) for place in places])
        else:
            rows = Detail(self.table, self.setting, self.days).rows(self.table.written)
        yield "The new rows."
        # On DuckDB, scripts that replace a table of one name take turns: that is its lock.
        yield sql.temporary_table(self.new, rows, replace=self.dialect == "duckdb")

    def _check_keys(self) -> Statements:
        if not (key := self.table.key):
            return
        count = exp.Count(this=exp.Star())
        is_bad = exp.or_(count > 1, *(column(name).is_(exp.Null()) for name in key))
        bad = (
            exp.select(column(DS), *map(column, key), named(count, "rows with this key"))
            .from_(sql.table(self.new))
            .group_by(column(DS), *map(column, key))
            .having(is_bad)
        )
        yield "A duplicate or NULL key stops the script here, as the subquery then has two rows."
        yield sql.temporary_table(BAD_KEYS, bad.limit(SAMPLE_KEYS))
        yield exp.select("*").from_(sql.table(BAD_KEYS))
        one_more = exp.select("1").from_(sql.table(BAD_KEYS)).union("SELECT 1", distinct=False)
        sound = exp.select(named(exp.Subquery(this=one_more), "sound"))
        yield sql.temporary_table("dateloom_checked", sound)

    def _lock(self) -> Statements:
        if self.dialect != "duckdb":
            yield "Writers take turns from here. Readers go on."
        if self.dialect == "postgres":
            name = self._target().sql(self.dialect)
            yield sql.command("LOCK", f"TABLE {name} IN SHARE ROW EXCLUSIVE MODE")
        elif self.dialect == "mysql":
            lock = f"MD5(CONCAT_WS('.', DATABASE(), '{self.new}'))"
            yield sql.command("DO", f"GET_LOCK({lock}, {LOCK_SECONDS})")

    def keeping(self, rendered: str, columns: Sequence[str]) -> str:
        """A rendered script of this table, changed to preserve columns that it does not define.

        The portion must name its dates, since the new end has no placeholder.
        """
        start = rendered.rpartition(f"-- {REPLACING}")[0]
        return start + sql.script_of(self._replace(columns), self.dialect)

    def _replace(self, undefined: Sequence[str] = ()) -> Statements:
        yield REPLACING
        source, names = self.new, [*self.table.written, DS]
        if preserved := [*self.table.preserved, *undefined]:
            yield from self._merge(names, preserved)
            source, names = MERGED, [*names, *preserved]
        swap = [
            exp.delete(self._target(), where=self.days.hold(column(DS))),
            self._insert(names, exp.select(*map(column, names)).from_(sql.table(source))),
        ]
        if any(metric.paused for metric in self.table.metrics):
            aside, back = self._rows_of_paused(preserved)
            yield "A row without new facts stays while a paused metric has a value in it."
            swap = [aside, *swap, back]
        yield from swap

    def _merge(self, names: Sequence[str], preserved: Sequence[str]) -> Statements:
        yield "Attached and paused fields keep their values, which nobody may change meanwhile."
        if self.dialect == "duckdb":
            # A script that commits part-way is the only writer.
            yield exp.Commit()
        elif self.dialect == "mysql":
            old = exp.select("COUNT(*)").from_(self._target()).where(self.days.hold(column(DS)))
            yield sql.command("DO", f"({old.lock().sql(self.dialect)})")
        values = [column(n, self.new) for n in names] + [column(n, self.own) for n in preserved]
        key = [column(name, self.new) for name in (DS, *self.table.key_names)]
        yield sql.temporary_table(MERGED, _one_for_each(key, self._beside_old().select(*values)))

    def _rows_of_paused(self, preserved: Sequence[str]) -> tuple[exp.Expr, exp.Expr]:
        """What puts aside the old rows that only a paused metric needs, and what puts them back."""
        summary, key = Summary(self.table, self.setting), [DS, *self.table.key_names]
        empty = {metric.name: summary.empty_value(metric) for metric in self.table.metrics}
        blank = [_was_blank(name, empty.pop(name)) for name in preserved if name in empty]
        names = [*key, *preserved]
        old = exp.select(*map(column, names)).from_(self._target())
        old = old.where(self.days.hold(column(DS)), exp.and_(*blank).not_(), self._is_lost())
        aside = sql.temporary_table(KEPT, _one_for_each([*map(column, key)], old))
        rows = exp.select(*map(column, names), *empty.values()).from_(sql.table(KEPT))
        return aside, self._insert([*names, *empty], rows)

    def _change_fields(self) -> Statements:
        in_days = self.days.hold(column(DS, self.own))
        found = exp.select(column(DS)).distinct().from_(self._target()).where(in_days)
        yield "Partitions that exist get only the chosen fields. Other dates are written whole."
        yield sql.temporary_table(FOUND, found)
        yield exp.select("*").from_(sql.table(FOUND))
        if self.table.is_summary:
            yield from self._empty_lost_rows(in_days)
        yield exp.Update(
            this=self._target(),
            expressions=[self._assigned(name, column(name, self.new)) for name in self.chosen],
            from_=exp.From(this=sql.table(self.new)),
            where=exp.Where(this=exp.and_(in_days, self._same_row())),
        )
        if self.table.is_summary:
            # A longer period has rows that a shorter one had not.
            missing = self._beside_old().where(column(DS, self.own).is_(exp.Null()))
        else:
            known = exp.select(column(DS)).from_(sql.table(FOUND))
            missing = exp.Select().from_(sql.table(self.new))
            missing = missing.where(column(DS).isin(query=known.subquery()).not_())
        names = [*self.table.written, DS]
        yield self._insert(names, missing.select(*(column(name, self.new) for name in names)))

    def _empty_lost_rows(self, in_days: exp.Expr) -> Statements:
        """A row that has no facts any more goes, unless another column still says something."""
        summary = Summary(self.table, self.setting)
        empty = {metric.name: summary.empty_value(metric) for metric in self.table.metrics}
        empty |= {field.name: exp.Null() for field in self.table.fields}
        yield exp.Update(
            this=self._target(),
            expressions=[self._assigned(name, empty[name]) for name in self.chosen],
            where=exp.Where(this=in_days.copy()),
        )
        blank = [_is_blank(name, value) for name, value in empty.items() if name not in self.chosen]
        yield exp.delete(self._target(), where=exp.and_(in_days, *blank, self._is_lost()))

    def _is_lost(self) -> exp.Expr:
        remaining = exp.select("1").from_(sql.table(self.new)).where(self._same_row())
        return exp.Exists(this=remaining).not_()

    def _target(self) -> exp.Table:
        return sql.table(self.table.name)

    def _assigned(self, name: str, value: exp.Expr) -> exp.Expr:
        target = column(name, self.own if self.dialect == "mysql" else "")
        return exp.EQ(this=target, expression=value.copy())

    def _same_row(self) -> exp.Expr:
        same = [column(name, self.own).eq(column(name, self.new)) for name in (DS, *self.table.key)]
        # Unlike a key, a grain may be NULL.
        grain = [(column(f.name, self.own), column(f.name, self.new)) for f in self.table.grain]
        return exp.and_(*same, *(alike(old, new, self.dialect) for old, new in grain))

    def _beside_old(self) -> exp.Select:
        same = exp.and_(self._same_row(), self.days.hold(column(DS, self.own)))
        new = exp.Select().from_(sql.table(self.new))
        return new.join(self._target(), on=same, join_type="left")

    def _insert(self, names: Sequence[str], rows: exp.Select) -> exp.Expr:
        into = exp.Schema(this=self._target(), expressions=[sql.identifier(n) for n in names])
        return exp.Insert(this=into, expression=rows)
