"""Each kind of step as one query over the steps before it. A fault raises Refused."""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import count

from django.utils.translation import gettext as _
from sqlglot import exp

from apps.documents import digest_of
from apps.params.scanner import scan
from apps.tables import expressions as sql
from apps.tables.clock import Clock
from apps.tables.datasets.queries import dataset_named, relation_of
from apps.tables.definition import Setting
from apps.tables.expressions import column, named
from apps.tables.flows import steps
from apps.tables.flows.families import Family, clash, family_of_type
from apps.tables.flows.rows import Columns, Result, Rows, about, fault, in_order, ordering
from apps.tables.instants import later
from apps.tables.logical.selects import Days
from apps.tables.names import name_parts

RANK = "dateloom_rank"
# Each column of a result by its name: its value and its family.
Values = dict[str, tuple[exp.Expr, Family]]
# Window functions whose answer depends on the rows' order: by position, or over a frame.
_BY_POSITION = (exp.RowNumber, exp.Ntile, exp.Lag, exp.Lead)
_BY_FRAME = (exp.FirstValue, exp.LastValue, exp.NthValue, exp.ArrayAgg, exp.GroupConcat)


def compile_step(step: steps.AnyStep, inputs: Sequence[Rows], setting: Setting) -> Result:
    match step:
        case steps.Input():
            return _input(step, setting)
        case steps.Filter():
            return _filter(step, *inputs)
        case steps.Derive():
            return _derive(step, *inputs)
        case steps.Select():
            return _select(step, *inputs)
        case steps.Join():
            return _join(step, *inputs)
        case steps.Union():
            return _union(step, inputs)
        case steps.Aggregate():
            return _aggregate(step, *inputs)
        case steps.Deduplicate():
            return _deduplicate(step, *inputs)
        case steps.Sort():
            return _sort(step, *inputs)
        case steps.Output():
            return _output(step, setting.clock, *inputs)


def shift_switch(place: str) -> str:
    """A MySQL variable: 1 if the date column of this step or table is a TIMESTAMP, or else 0."""
    return f"@dateloom_shift_{digest_of(place)[:12]}"


def on_business_date(name: str, clock: Clock | None, place: str) -> exp.Expr:
    """As a range, which also fits a column of times, and lets an index help."""
    next_day = Days().first + exp.Interval(this=exp.Literal.string("1"), unit=exp.var("DAY"))
    bounds = [Days().first, next_day]
    if clock:
        lags = (exp.var(shift_switch(place)) * lag for lag in clock.lags)
        bounds = list(map(later, bounds, lags))
    return exp.and_(column(name) >= bounds[0], column(name) < bounds[1])


def source_of(step: steps.Input, setting: Setting) -> exp.Table | exp.Subquery:
    if bool(step.table) == bool(step.dataset):
        raise fault("table", _("Choose a table or a dataset."))
    if step.table:
        return _table(step.table)
    with about("dataset"):
        return relation_of(dataset_named(step.dataset, setting.library), setting.dialect)


def _table(name: str) -> exp.Table:
    if not 1 <= len(name_parts(name)) <= 2:
        raise fault("table", _("Name a table as table or schema.table."))
    return sql.table(name)


def _check_names(names: Iterable[str], field: str, taken: Iterable[str] = ()) -> None:
    seen = {name.lower() for name in taken}
    for index, name in enumerate(names):
        if not name:
            raise fault(field.format(index), _("Give this column a name."))
        if name.lower() in seen:
            message = _("Two columns are named {name}. Rename one.")
            raise fault(field.format(index), message, name=name)
        seen.add(name.lower())


def _check_dated(name: str, family: Family) -> None:
    if family not in ("time", ""):
        message = _("{name} holds no dates or times. Choose another column, or convert it.")
        raise fault("date_column", message, name=name)


def _listed(values: Values) -> list[exp.Expr]:
    return [
        value if isinstance(value, exp.Column) and value.name == name else named(value, name)
        for name, (value, _family) in values.items()
    ]


def _families(values: Values) -> Columns:
    return {name: family for name, (_value, family) in values.items()}


def _as_they_are(rows: Rows, names: Iterable[str]) -> Values:
    return {name: (column(name), rows.columns[name]) for name in names}


def _projected(rows: Rows, values: Values) -> Result:
    """The same rows, in the same order, with other columns."""
    # With a qualifier, it is a member of a struct.
    kept = {
        value.name: name
        for name, (value, _family) in values.items()
        if isinstance(value, exp.Column) and not value.table
    }
    order, keys = [], []
    for number, key in enumerate(rows.result.order, 1):
        if not (name := kept.get(key.column)):
            name = f"dateloom_order_{number}"
            keys.append(named(column(key.column), name))
        order.append(steps.Order(column=name, descending=key.descending))
    return Result(rows.select(*_listed(values), *keys), _families(values), tuple(order))


def _of_one_row(rows: Rows, text: str, field: str) -> tuple[exp.Expr, Family]:
    value, family = rows.expression(text, field)
    if sql.aggregates(value):
        raise fault(field, _("This sums up many rows. Use an Aggregate step for it."))
    return value, family


def _follow_order(value: exp.Expr, rows: Rows) -> None:
    """Give a Sort step's order to each OVER that needs one and has none."""
    for window in sql.own_nodes(value) if rows.result.order else ():
        if not isinstance(window, exp.Window) or window.args.get("order"):
            continue
        call, frame = window.this, window.args.get("spec")
        while isinstance(call, exp.IgnoreNulls | exp.RespectNulls | exp.Filter):
            call = call.this
        if not frame and isinstance(call, _BY_FRAME):
            # With an order, the frame would otherwise end at the current row.
            ends = {"start_side": "PRECEDING", "end_side": "FOLLOWING"}
            frame = exp.WindowSpec(kind="ROWS", start="UNBOUNDED", end="UNBOUNDED", **ends)
            window.set("spec", frame)
        if isinstance(call, _BY_POSITION) or (frame and frame.text("kind").upper() == "ROWS"):
            window.set("order", _window_order(rows))


def _window_order(rows: Rows) -> exp.Order | None:
    if rows.dialect != "mysql":
        return ordering(rows.result.order)
    # Where there is a frame, sqlglot does not put NULL last for MySQL.
    keys = []
    for key in rows.result.order:
        is_null, desc = column(key.column).is_(exp.Null()), key.descending or None
        keys.append(exp.Ordered(this=is_null, nulls_first=True))
        keys.append(exp.Ordered(this=column(key.column), desc=desc, nulls_first=not desc))
    return exp.Order(expressions=keys)


def _qualify_windows(value: exp.Expr, rows: Rows) -> None:
    """Inside OVER, MariaDB prefers a new column to the input's column of the same name."""
    for node in sql.own_nodes(value) if rows.dialect == "mysql" else ():
        is_inputs = isinstance(node, exp.Column) and node.name in rows.columns
        if is_inputs and node.find_ancestor(exp.Window):
            node.set("table", sql.identifier(rows.alias))


def _input(step: steps.Input, setting: Setting) -> Result:
    source = source_of(step, setting)
    if not step.columns:
        raise fault("columns", _("Choose the columns to read."))
    _check_names((each.name for each in step.columns), "columns")
    columns = {each.name: family_of_type(each.type, setting.dialect) for each in step.columns}
    query = exp.select(*map(column, columns)).from_(source)
    if step.date_column:
        _check_dated(step.date_column, columns.get(step.date_column, ""))
        query = query.where(on_business_date(step.date_column, setting.clock, f"step {step.name}"))
    return Result(query, columns)


def _filter(step: steps.Filter, rows: Rows) -> Result:
    if not step.condition:
        raise fault("condition", _("Write the condition that rows must meet."))
    condition, family = _of_one_row(rows, step.condition, "condition")
    if any(isinstance(node, exp.Window) for node in sql.own_nodes(condition)):
        raise fault("condition", _("OVER cannot stand in a filter. Derive a column with it first."))
    if family in ("text", "time"):
        raise fault("condition", _("This is neither true nor false. Compare it with something."))
    return Result(rows.select("*").where(condition), rows.columns, rows.result.order)


def _derive(step: steps.Derive, rows: Rows) -> Result:
    if not step.columns:
        raise fault("columns", _("Add a column."))
    _check_names((each.name for each in step.columns), "columns[{}].name")
    values = _as_they_are(rows, rows.columns)
    for index, each in enumerate(step.columns):
        value = _of_one_row(rows, each.expression, f"columns[{index}].expression")
        _follow_order(value[0], rows)
        _qualify_windows(value[0], rows)
        values[rows.spelling(each.name) or each.name] = value
    return _projected(rows, values)


def _select(step: steps.Select, rows: Rows) -> Result:
    if not step.columns:
        raise fault("columns", _("Choose the columns to keep."))
    old = [rows.find(each.column, "columns") for each in step.columns]
    new = [each.name or name for each, name in zip(step.columns, old, strict=True)]
    _check_names(new, "columns")
    pairs = zip(new, old, strict=True)
    return _projected(rows, {name: (column(was), rows.columns[was]) for name, was in pairs})


def _join(step: steps.Join, left: Rows, right: Rows) -> Result:
    if not step.keys:
        raise fault("keys", _("Choose the columns that must match."))
    keys = []
    for index, key in enumerate(step.keys):
        ours = left.find(key.left, f"keys[{index}].left")
        theirs = right.find(key.right, f"keys[{index}].right")
        names = f"{left.step}.{ours}", f"{right.step}.{theirs}"
        if message := clash(names[0], left.columns[ours], names[1], right.columns[theirs]):
            raise fault(f"keys[{index}].right", message)
        keys.append((ours, theirs))
    values = _joined_values(step, left, right, keys)
    same = exp.and_(*(column(ours, "l").eq(column(theirs, "r")) for ours, theirs in keys))

    def joined(how: str) -> exp.Select:
        query = exp.select(*_listed(values)).from_(sql.table(left.alias, "l"))
        return query.join(sql.table(right.alias, "r"), on=same, join_type=how)

    if step.how == "full" and left.dialect == "mysql":
        unmatched = joined("right").where(column(keys[0][0], "l").is_(exp.Null()))
        return Result(joined("left").union(unmatched, distinct=False), _families(values))
    return Result(joined(step.how), _families(values))


def _joined_values(
    step: steps.Join, left: Rows, right: Rows, keys: list[tuple[str, str]]
) -> Values:
    values: Values = {name: (column(name, "l"), family) for name, family in left.columns.items()}
    taken = {name.lower() for name in (*left.columns, *right.columns)}
    for name, family in right.columns.items():
        if not (twin := left.spelling(name)):
            values[name] = column(name, "r"), family
        elif (twin, name) not in keys:
            spare = (f"{name}_right{number if number > 1 else ''}" for number in count(1))
            free = next(each for each in spare if each.lower() not in taken)
            taken.add(free.lower())
            values[free] = column(name, "r"), family
        elif step.how in ("right", "full"):
            either = exp.Coalesce(this=column(twin, "l"), expressions=[column(name, "r")])
            values[twin] = either, family
    return values


def _union(step: steps.Union, inputs: Sequence[Rows]) -> Result:
    first, columns = inputs[0], dict(inputs[0].columns)
    for rows in inputs[1:]:
        for one, other in ((first, rows), (rows, first)):
            if missing := [name for name in one.columns if not other.spelling(name)]:
                message = _(
                    "{step} has {names}, and {other} has not. Give both the same columns, "
                    "with a Select or Derive step."
                )
                raise fault(
                    "from", message, step=one.step, names=", ".join(missing), other=other.step
                )
        for name, known in columns.items():
            family = rows.columns[rows.find(name)]
            if message := clash(name, known, f"{rows.step}.{name}", family):
                raise fault("from", message)
            columns[name] = known or family
    parts: list[exp.Query] = [
        rows.select(*(column(rows.find(name)) for name in columns)) for rows in inputs
    ]
    return Result(
        reduce(lambda a, b: a.union(b, distinct=step.distinct, copy=False), parts), columns
    )


def _aggregate(step: steps.Aggregate, rows: Rows) -> Result:
    if not (step.by or step.columns):
        raise fault("columns", _("Add a column."))
    values = _as_they_are(rows, (rows.find(name, "by") for name in step.by))
    groups = list(values)
    _check_names((each.name for each in step.columns), "columns[{}].name", groups)
    for index, each in enumerate(step.columns):
        field = f"columns[{index}].expression"
        values[each.name] = value = rows.expression(each.expression, field)
        _qualify_windows(value[0], rows)
        if not _sums_up(value[0], {*groups}, rows):
            message = _("Put each column inside a function such as SUM or COUNT, or group by it.")
            raise fault(field, message)
    query = rows.select(*_listed(values)).group_by(*map(column, groups))
    return Result(query, _families(values))


def _sums_up(value: exp.Expr, groups: set[str], rows: Rows) -> bool:
    # A function that sqlglot does not know may be an aggregate.
    folding = (exp.AggFunc, exp.Anonymous, exp.Filter, exp.WithinGroup)
    nodes = list(value.walk(prune=lambda node: isinstance(node, (*folding, exp.Query))))
    loose = {node.name for node in nodes if isinstance(node, exp.Column)} & rows.columns.keys()
    return loose <= groups and (bool(groups) or any(isinstance(node, folding) for node in nodes))


def _deduplicate(step: steps.Deduplicate, rows: Rows) -> Result:
    if not (step.by or rows.hidden):
        query = rows.select(*map(column, rows.columns)).distinct()
        return Result(query, rows.columns, rows.result.order)
    keys = [column(rows.find(name, "by")) for name in step.by or rows.columns]
    order = ordering(rows.keys(step.order if step.by else ()) or rows.result.order)
    rank = exp.Window(this=exp.RowNumber(), partition_by=keys, order=order)
    ranked = sql.subquery(rows.select("*", named(rank, RANK)), "ranked")
    query = exp.select(*map(column, [*rows.columns, *rows.hidden])).from_(ranked)
    return Result(query.where(column(RANK).eq(1)), rows.columns, rows.result.order)


def _sort(step: steps.Sort, rows: Rows) -> Result:
    if not (step.order or step.limit):
        raise fault("order", _("Choose a column to sort by, or give a limit."))
    order = rows.keys(step.order) or rows.result.order
    query = rows.select("*")
    if step.order and rows.hidden:
        query = rows.select(*map(column, rows.columns))
    if step.limit:
        query = in_order(query, order).limit(_limit(step.limit))
    return Result(query, rows.columns, order)


def _limit(text: str) -> exp.Expr:
    if text.isdecimal() and len(text) < 19:
        return exp.Literal.number(int(text))
    if [(found.start, found.end) for found in scan(text, malformed=False)] == [(0, len(text))]:
        return sql.verbatim(text)
    raise fault("limit", _("The limit is a whole number, such as 1000, or one placeholder."))


def _output(step: steps.Output, clock: Clock | None, rows: Rows) -> Result:
    if step.writes:
        _table(step.table)
    if step.mode != "date":
        return Result(rows.select("*"), rows.columns, rows.result.order)
    if not step.date_column:
        raise fault("date_column", _("Give this column a name."))
    if not (name := rows.spelling(step.date_column)):
        dated = rows.select("*", named(Days().first, step.date_column))
        return Result(dated, rows.columns | {step.date_column: "time"}, rows.result.order)
    _check_dated(name, rows.columns[name])
    on_the_date = on_business_date(name, clock, f"step {step.name}")
    return Result(rows.select("*").where(on_the_date), rows.columns, rows.result.order)
