"""The queries that compute a logical table's rows."""

from collections.abc import Iterator, Sequence
from datetime import date
from functools import reduce

from sqlglot import exp

from apps.tables import expressions as sql
from apps.tables.definition import Setting
from apps.tables.expressions import column, named
from apps.tables.instants import later, on_the_wall
from apps.tables.library import Period
from apps.tables.logical.table import BUSINESS_DATE, DS, Metric, Table, TableField

DAYS_BEFORE = {"7d": 6, "30d": 29}


def _date(text: str) -> exp.Expr:
    return exp.cast(exp.Literal.string(text), exp.DataType.build("date"))


def _days(count: int) -> exp.Interval:
    return exp.Interval(this=exp.Literal.string(count), unit=exp.var("DAY"))


def alike(left: exp.Expr, right: exp.Expr, dialect: str) -> exp.Expr:
    """Equal, or both NULL."""
    if dialect != "postgres":
        return exp.Paren(this=exp.NullSafeEQ(this=left, expression=right))
    # It joins by hash on arrays, not on IS NOT DISTINCT FROM. CASE gives both arrays one type.
    first, second = (
        exp.Array(expressions=[exp.case().when(is_left, left).else_(right)])
        for is_left in (exp.true(), exp.false())
    )
    return first.eq(second)


class Days:
    """The partitions being written: the given dates, or else the run's business date."""

    def __init__(self, dates: Sequence[date] = ()) -> None:
        self.dates = sorted(set(dates))
        texts = [day.isoformat() for day in self.dates]
        self._texts = texts or [sql.masked(f"${{{BUSINESS_DATE}}}")]

    @property
    def first(self) -> exp.Expr:
        return _date(self._texts[0])

    @property
    def last(self) -> exp.Expr:
        return _date(self._texts[-1])

    @property
    def has_gaps(self) -> bool:
        return bool(self.dates) and (self.dates[-1] - self.dates[0]).days >= len(self.dates)

    def hold(self, day: exp.Expr) -> exp.Expr:
        if self.has_gaps:
            return exp.In(this=day, expressions=[_date(text) for text in self._texts])
        return day.between(self.first, self.last) if self.dates else day.eq(self.first)


def field_expression(field: TableField, dialect: str) -> exp.Expr:
    if not field.expression:
        return column(field.name)
    return sql.parse_expression(field.expression, dialect, or_name=field.expression == field.name)


def typed(value: exp.Expr, declared: str, dialect: str) -> exp.Expr:
    """MySQL converts as it stores. A cast to text would cut long values without a word."""
    if not declared or dialect == "mysql":
        return value
    wanted = sql.parse_type(declared, dialect)
    return value if wanted.is_type(*exp.DataType.TEXT_TYPES) else exp.Cast(this=value, to=wanted)


def _count_of_ds(condition: exp.Expr) -> int:
    nodes = sql.own_nodes(condition)
    return sum(isinstance(node, exp.Column) and node.name.lower() == DS for node in nodes)


class Detail:
    """A dimension or a fact table."""

    def __init__(self, table: Table, setting: Setting, days: Days) -> None:
        self.table, self.dialect, self.days = table, setting.dialect, days
        self.library, self.clock = setting.library, setting.clock

    def event_time(self) -> exp.Expr:
        for field in self.table.fields:
            if field.name == self.table.event_time and not field.attached:
                return field_expression(field, self.dialect)
        return sql.parse_expression(self.table.event_time, self.dialect, or_name=True)

    def event_parts(self) -> exp.Select:
        """The event time, and then each column that it is computed from."""
        whole = self.event_time()
        columns = [node.copy() for node in sql.own_nodes(whole) if isinstance(node, exp.Column)]
        parts = (named(part, f"part_{n}") for n, part in enumerate([whole, *columns]))
        return self.joined().select(*parts)

    def ds(self) -> exp.Expr:
        if not self.days.dates:
            return self.days.first
        moment = on_the_wall(self.event_time(), self.clock) if self.clock else self.event_time()
        return exp.Cast(this=moment, to=exp.DataType.build("date"))

    def joined(self, count: int | None = None) -> exp.Select:
        """The source with its first joins, and nothing selected yet."""
        (name, alias), *others = self.table.sources
        query = exp.Select().from_(sql.table(name, alias))
        for join, (name, alias) in list(zip(self.table.joins, others, strict=True))[:count]:
            condition = sql.parse_expression(join.condition, self.dialect)
            if name in self.library.snapshot_tables and not self._picks_partition(alias):
                condition = exp.and_(condition, column(DS, alias).eq(self.ds()))
            query = query.join(sql.table(name, alias), on=condition, join_type=join.kind)
        return query

    @property
    def reads_own_date(self) -> bool:
        """Whether its source is a logical table, of which we pick the partition."""
        name, alias = self.table.sources[0]
        # Events are picked by their own time, from whichever partition holds them.
        by_partition = (
            self.library.snapshot_tables if self.table.event_time else self.library.logical_tables
        )
        return name in by_partition and not self._picks_partition(alias)

    def conditions(self) -> Iterator[exp.Expr]:
        table = self.table
        if table.filter:
            yield sql.parse_expression(table.filter, self.dialect)
        if self.reads_own_date:
            yield column(DS, table.sources[0][1]).eq(self.ds())
        if table.event_time:
            # A range, so that an index serves. The session's zone is the workflow's.
            bounds = [self.days.first, exp.Add(this=self.days.last, expression=_days(1))]
            start, end = map(later, bounds, self.clock.lags) if self.clock else bounds
            yield self.event_time() >= start
            yield self.event_time() < end
            if self.days.has_gaps:
                yield self.days.hold(self.ds())

    def value(self, field: TableField) -> exp.Expr:
        value = field_expression(field, self.dialect)
        if self.days.dates:
            # Date by date, a window function would see only one date's rows.
            for node in sql.own_nodes(value):
                if isinstance(node, exp.Window):
                    node.set("partition_by", [self.ds(), *(node.args.get("partition_by") or ())])
        return typed(value, field.type, self.dialect)

    def rows(self, names: Sequence[str]) -> exp.Select:
        values = [named(self.value(f), f.name) for f in self.table.fields if f.name in names]
        return self.joined().select(*values, named(self.ds(), DS)).where(*self.conditions())

    def _picks_partition(self, alias: str) -> bool:
        """Whether the author's own conditions say which `ds` of this source to read."""
        return any(not self._ties_to_a_join(day, alias) for day in self._mentions_of_ds(alias))

    def _mentions_of_ds(self, alias: str) -> Iterator[exp.Column]:
        table = self.table
        # A bare `ds` is this source's, or else ambiguous, from its own join onwards.
        position = [each for _name, each in table.sources].index(alias)
        joins = table.joins[max(position - 1, 0) :]
        texts = filter(None, (table.filter, *(join.condition for join in joins)))
        return (
            node
            for text in texts
            for node in sql.own_nodes(sql.parse_expression(text, self.dialect))
            if isinstance(node, exp.Column)
            and node.name.lower() == DS
            and node.table.lower() in (alias.lower(), "")
        )

    def _has_own_date(self, alias: str) -> bool:
        """Whether a condition sets its `ds` to something other than another `ds`."""
        return any(
            isinstance(day.parent, exp.EQ) and _count_of_ds(day.parent) == 1
            for day in self._mentions_of_ds(alias)
        )

    def _ties_to_a_join(self, day: exp.Column, alias: str) -> bool:
        """`later.ds = earlier.ds` picks the later table's partition, but not the earlier one's."""
        compared = day.find_ancestor(exp.Predicate)
        others = compared.find_all(exp.Column) if compared else ()
        aliases = [each for _name, each in self.table.sources]
        if alias == aliases[0]:
            return any(other.table != day.table for other in others)
        # One that has a date of its own passes it back.
        after = aliases[aliases.index(alias) + 1 :]
        joined_later = {each.lower() for each in after if not self._has_own_date(each)}
        return any(o.name.lower() == DS and o.table.lower() in joined_later for o in others)


def _is_count(value: exp.Expr) -> bool:
    if isinstance(value, exp.Add | exp.Sub):
        return _is_count(value.left) and _is_count(value.right)
    if isinstance(value, exp.Cast):
        return value.to.is_type(*exp.DataType.NUMERIC_TYPES) and _is_count(value.this)
    if isinstance(value, exp.Paren | exp.Filter):
        return _is_count(value.this)
    if isinstance(value, exp.Anonymous):
        return value.name.lower() == "count_star"
    return isinstance(value, exp.Count | exp.CountIf | exp.ApproxDistinct)


class Summary:
    def __init__(self, table: Table, setting: Setting) -> None:
        self.table, self.dialect, self.library = table, setting.dialect, setting.library
        self.day = Days()

    def aggregate(self, metric: Metric, *, filtered: bool = True) -> exp.Expr:
        atomic = self.library.atomic_metric(metric.atomic_metric)
        assert atomic is not None
        whole = exp.Paren(this=sql.parse_expression(atomic.expression, self.dialect))
        if filtered and (shared := self.library.business_filter(metric.business_filter)):
            for call in sql.aggregates(whole):
                self._restrict(call, sql.parse_expression(shared.condition, self.dialect))
        restricted: exp.Expr = whole.this.pop()
        return restricted

    def _restrict(self, call: exp.Expr, condition: exp.Expr) -> None:
        if self.dialect == "mysql":
            # It has no FILTER, but its aggregates skip NULL.
            value = call.expressions[0] if isinstance(call, exp.Anonymous) else call.this
            while isinstance(value, exp.Order | exp.Distinct):
                value = value.this or value.expressions[0]
            counted = exp.Literal.number(1) if isinstance(value, exp.Star) else value.copy()
            value.replace(exp.case().when(condition, counted))
            return
        if isinstance(call.parent, exp.WithinGroup):
            call = call.parent
        if isinstance(call.parent, exp.Filter):
            where = call.parent.expression
            where.set("this", exp.and_(where.this, condition))
        else:
            call.replace(exp.Filter(this=call.copy(), expression=exp.Where(this=condition)))

    def empty_value(self, metric: Metric) -> exp.Expr:
        """The metric of a row that has no facts in its period."""
        whole = self.aggregate(metric, filtered=False).unnest()
        if isinstance(whole, exp.Coalesce) and whole.expressions:
            last: exp.Expr = whole.expressions[-1]
            if last.is_number or last.is_string:
                return last
        return exp.Literal.number(0) if _is_count(whole) else exp.Null()

    def units(self, names: Sequence[str]) -> list[exp.Select]:
        return [
            self._unit(source, period, wanted)
            for (source, period), metrics in self.table.units(self.library).items()
            if (wanted := [metric for metric in metrics if metric.name in names])
        ]

    def _unit(self, source: str, period: Period, metrics: list[Metric]) -> exp.Select:
        grain = [
            named(typed(field_expression(f, self.dialect), f.type, self.dialect), f.name)
            for f in self.table.grain
        ]
        values = [named(self.aggregate(metric), metric.name) for metric in metrics]
        query = exp.select(*grain, *values).from_(sql.table(source)).where(self._within(period))
        return query.group_by(*(exp.Literal.number(n + 1) for n in range(len(grain))))

    def _within(self, period: Period) -> exp.Expr:
        day = self.day.first
        if period == "1d":
            return column(DS).eq(day)
        if period != "mtd":
            first: exp.Expr = exp.Sub(this=day.copy(), expression=_days(DAYS_BEFORE[period]))
        elif self.dialect == "mysql":
            first = exp.func("DATE_FORMAT", day, exp.Literal.string("%Y-%m-01"), dialect="mysql")
        else:
            first = exp.func("DATE_TRUNC", exp.Literal.string("month"), day, dialect=self.dialect)
        # As a date, so that no time zone comes into it.
        return column(DS).between(exp.Cast(this=first, to=exp.DataType.build("date")), day)

    def combine(self, units: Sequence[exp.Select], places: Sequence[exp.Expr]) -> exp.Select:
        """One row for each value of the grain in any unit. `places` are where the units are."""
        grain = self.table.key_names
        present = {name for unit in units for name in unit.named_selects}
        metrics = [metric for metric in self.table.metrics if metric.name in present]
        stacked = self.dialect == "mysql" and len(units) > 1
        if stacked:
            # MySQL has no FULL JOIN.
            names = [*grain, *(metric.name for metric in metrics)]
            layers: list[exp.Query] = [
                exp.select(
                    *(named(column(n) if n in unit.named_selects else exp.Null(), n) for n in names)
                ).from_(place)
                for unit, place in zip(units, places, strict=True)
            ]
            union = reduce(lambda above, below: above.union(below, distinct=False), layers)
            query = exp.select(*map(column, grain)).from_(sql.subquery(union, "units"))
            query = query.group_by(*map(column, grain))
        else:
            query = self._side_by_side(places)
        for metric in metrics:
            value: exp.Expr = exp.Max(this=column(metric.name)) if stacked else column(metric.name)
            if not isinstance(empty := self.empty_value(metric), exp.Null):
                value = exp.Coalesce(this=value, expressions=[empty])
            query = query.select(named(typed(value, metric.type, self.dialect), metric.name))
        return query.select(named(self.day.first, DS))

    def _side_by_side(self, places: Sequence[exp.Expr]) -> exp.Select:
        grain = self.table.key_names

        def known(name: str, among: Sequence[exp.Expr]) -> exp.Expr:
            first, *others = (column(name, place.alias_or_name) for place in among)
            return exp.Coalesce(this=first, expressions=others) if others else first

        query = exp.select(*(named(known(name, places), name) for name in grain)).from_(places[0])
        for number, place in enumerate(places[1:], 1):
            same = [
                alike(known(name, places[:number]), known(name, [place]), self.dialect)
                for name in grain
            ]
            how = "full" if same else "cross"
            query = query.join(place, on=exp.and_(*same) if same else None, join_type=how)
        return query

    def rows(self, names: Sequence[str]) -> exp.Select:
        units = self.units(names)
        return self.combine(units, [sql.subquery(u, f"unit_{n}") for n, u in enumerate(units, 1)])


def rows_query(table: Table, setting: Setting, *, with_paused: bool = False) -> exp.Select:
    """One date's rows as a single query, without attached fields."""
    names = [each.name for each in table.computed if with_paused or not each.paused]
    maker = Summary(table, setting) if table.is_summary else Detail(table, setting, Days())
    return maker.rows(names)
