"""Plain statements, which cost little more than running them.

The ORM spends about half a millisecond building each query, ten times what running it takes. The
path from one task to the next, polls and the overview use these instead; the rest uses the ORM.

A condition is `field=value`, `field=[values]` for any of them, or `field=range(low, high)`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache, wraps
from typing import Any, Literal, NamedTuple, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import (
    BooleanField,
    CharField,
    Expression,
    Field,
    ForeignKey,
    IntegerField,
    Model,
    QuerySet,
)

M = TypeVar("M", bound=Model)
Lock = Literal["", "FOR NO KEY UPDATE", "FOR NO KEY UPDATE SKIP LOCKED"]
Rows = list[list[Any]]
Query = Callable[..., QuerySet[Any, Any]]
Converters = list[tuple[int, Callable[..., Any], Any]]
# For each field, what turns its value into the database's, if anything has to.
Stores = tuple[Callable[..., Any] | None, ...]

ROWS_AN_INSERT = 200
# A statement with more has a long list in it, and seldom comes again.
MOST_PREPARED_VALUES = 100


def insert(*rows: Model, ignore_conflicts: bool = False) -> None:
    """Rows of one model, with no `auto_now` field. With `ignore_conflicts` they get no ids."""
    database = connections[DEFAULT_DB_ALIAS]
    for start in range(0, len(rows), ROWS_AN_INSERT):
        batch, meta = rows[start : start + ROWS_AN_INSERT], rows[0]._meta
        given = _given_names(type(rows[0]))
        fields, listed, _, stores = _columns(type(rows[0]), given)
        marks = ", ".join([f"({_marks(len(fields))})"] * len(batch))
        ending = "ON CONFLICT DO NOTHING" if ignore_conflicts else f'RETURNING "{meta.pk.column}"'
        parameters = []
        for row in batch:
            # Takes the ids of related rows that were stored after this one was made.
            row._prepare_related_fields_for_save("insert")  # type: ignore[attr-defined]
            row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
            parameters += _stored(stores, [getattr(row, name) for name in given], database)
        sql = f'INSERT INTO "{meta.db_table}" ({listed}) VALUES {marks} {ending}'
        ids = _execute(database, sql, parameters)
        if meta.auto_field and not ignore_conflicts:
            for row, [pk] in zip(batch, ids, strict=True):
                row.pk = pk


def update(model: type[Model], where: Mapping[str, Any], **changes: Any) -> list[Any]:
    """Returns the ids of the rows that matched."""
    database = connections[DEFAULT_DB_ALIAS]
    meta, names = model._meta, tuple(changes)
    given = [value.pk if isinstance(value, Model) else value for value in changes.values()]
    values = _stored(_columns(model, names).stores, given, database)
    settings = _settings(model, names)
    conditions, parameters = _conditions(model, where, database)
    sql = f'UPDATE "{meta.db_table}" SET {settings} WHERE {conditions} RETURNING "{meta.pk.column}"'
    return [pk for [pk] in _execute(database, sql, values + parameters)]


def count_down(model: type[M], where: Mapping[str, Any], name: str) -> list[M]:
    """Take one from a field, and return the rows in which that leaves none."""
    database, names = connections[DEFAULT_DB_ALIAS], _all_names(model)
    counter, (_, listed, converters, _) = _columns(model, (name,)).listed, _columns(model, names)
    conditions, parameters = _conditions(model, where, database)
    sql = (
        f'UPDATE "{model._meta.db_table}" SET {counter} = {counter} - 1 '
        f"WHERE {conditions} RETURNING {listed}"
    )
    rows, left = _fetch(database, sql, parameters, converters), names.index(name)
    return [model.from_db(DEFAULT_DB_ALIAS, names, row) for row in rows if not row[left]]


def delete(model: type[Model], where: Mapping[str, Any]) -> None:
    """Only for rows that nothing points to."""
    database = connections[DEFAULT_DB_ALIAS]
    conditions, parameters = _conditions(model, where, database)
    _execute(database, f'DELETE FROM "{model._meta.db_table}" WHERE {conditions}', parameters)


def values(
    model: type[Model],
    names: tuple[str, ...],
    where: Mapping[str, Any],
    *,
    order: tuple[str, ...] = (),
    limit: int | None = None,
    lock: Lock = "",
    distinct: bool = False,
) -> Rows:
    database = connections[DEFAULT_DB_ALIAS]
    _, listed, converters, _ = _columns(model, names)
    conditions, parameters = _conditions(model, where, database)
    sql = (
        f'SELECT {"DISTINCT " * distinct}{listed} FROM "{model._meta.db_table}" WHERE {conditions}'
    )
    if order:
        sql += f" ORDER BY {_columns(model, order).listed}"
    if limit is not None:
        sql += f" LIMIT {limit:d}"
    if lock and database.features.has_select_for_update:
        sql += f" {lock}"
    # Planned without its values, "any few rows" reads the whole table in the hope of early luck.
    return _fetch(database, sql, parameters, converters, one_plan=limit is None or bool(order))


def select(
    model: type[M], where: Mapping[str, Any], *, only: tuple[str, ...] = (), **options: Any
) -> list[M]:
    """Takes the options of `values`. `only` lists the columns to read, and must include the id."""
    names = tuple(n for n in _all_names(model) if n in only) if only else _all_names(model)
    return [
        model.from_db(DEFAULT_DB_ALIAS, names, r) for r in values(model, names, where, **options)
    ]


class _Argument(Expression):
    def __init__(self, position: int) -> None:
        super().__init__(Field())
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


def built_once(query: Query, *, one_plan: bool = True) -> Callable[..., Rows]:
    """For a join: turns a function that returns a `values_list` into one that returns its rows.

    The function is called only once, so it may do nothing with its arguments but filter by them.
    They are numbers, texts, dates or moments.
    """

    @cache
    def build(count: int) -> tuple[str, Sequence[Any], Converters]:
        compiler = query(*map(_Argument, range(count))).query.get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        return sql, parameters, _converters(column for column, *_ in compiler.select)

    @wraps(query)
    def rows(*arguments: object) -> Rows:
        sql, parameters, converters = build(len(arguments))
        database = connections[DEFAULT_DB_ALIAS]
        adapt = database.ops.adapt_datetimefield_value
        stored = [adapt(each) if isinstance(each, datetime) else each for each in arguments]
        given = [stored[p.position] if isinstance(p, _Argument) else p for p in parameters]
        return _fetch(database, sql, given, converters, one_plan)

    return rows


def planned_each_time(query: Query) -> Callable[..., list[Any]]:
    """As `built_once`, where PostgreSQL needs the values to tell a rare state from a common one."""
    return built_once(query, one_plan=False)


def _execute(
    database: BaseDatabaseWrapper, sql: str, parameters: list[Any], one_plan: bool = True
) -> Rows:
    # Whatever watches queries sees only those of Django's cursors.
    watched = database.queries_logged or database.execute_wrappers
    recurs = one_plan and len(parameters) <= MOST_PREPARED_VALUES
    if database.vendor == "postgresql" and recurs and not watched:
        from apps import prepared

        return prepared.execute(database, sql, parameters)
    if database.vendor == "sqlite" and database.connection and not watched:
        database.validate_no_broken_transaction()
        with database.wrap_database_errors:
            marked = sql % (("?",) * len(parameters))
            return [list(row) for row in database.connection.execute(marked, parameters).fetchall()]
    with database.cursor() as cursor:
        cursor.execute(sql, parameters)
        return [list(row) for row in cursor.fetchall()] if cursor.description else []


def _fetch(
    database: BaseDatabaseWrapper,
    sql: str,
    parameters: list[Any],
    converters: Converters,
    one_plan: bool = True,
) -> Rows:
    found = _execute(database, sql, parameters, one_plan)
    for row in found:
        for index, convert, column in converters:
            row[index] = convert(row[index], column, database)
    return found


def _conditions(
    model: type[Model], where: Mapping[str, Any], database: BaseDatabaseWrapper
) -> tuple[str, list[Any]]:
    conditions, parameters = [], []
    fields, _, _, stores = _columns(model, tuple(where))
    for field, store, wanted in zip(fields, stores, where.values(), strict=True):
        if isinstance(wanted, range):
            conditions.append(f'"{field.column}" BETWEEN %s AND %s')
            parameters += [wanted.start, wanted.stop - 1]
            continue
        choices = wanted if isinstance(wanted, (list, tuple, set)) else [wanted]
        conditions.append(f'"{field.column}" IN ({_marks(len(choices)) or "NULL"})')
        parameters += [store(choice, database) for choice in choices] if store else choices
    return " AND ".join(conditions), parameters


def _stored(stores: Stores, values: list[Any], database: BaseDatabaseWrapper) -> list[Any]:
    return [store(v, database) if store else v for store, v in zip(stores, values, strict=True)]


@cache
def _settings(model: type[Model], names: tuple[str, ...]) -> str:
    return ", ".join(f'"{field.column}" = %s' for field in _columns(model, names).fields)


def _marks(count: int) -> str:
    return ", ".join(["%s"] * count)


class _Columns(NamedTuple):
    fields: tuple[Field, ...]
    listed: str
    converters: Converters
    stores: Stores


@cache
def _columns(model: type[Model], names: tuple[str, ...]) -> _Columns:
    known = {name: f for f in model._meta.concrete_fields for name in (f.name, f.attname)}
    fields = tuple(known[name] for name in names)
    listed = ", ".join(f'"{field.column}"' for field in fields)
    stores = tuple(None if _is_plain(field) else field.get_db_prep_save for field in fields)
    converters = _converters(field.get_col(model._meta.db_table) for field in fields)
    return _Columns(fields, listed, converters, stores)


def _is_plain(field: Field) -> bool:
    """Whether the database takes the field's values as they are."""
    stored_as = field.target_field if isinstance(field, ForeignKey) else field
    return isinstance(stored_as, (IntegerField, BooleanField, CharField))


@cache
def _given_names(model: type[Model]) -> tuple[str, ...]:
    return tuple(f.attname for f in model._meta.concrete_fields if f is not model._meta.auto_field)


@cache
def _all_names(model: type[Model]) -> tuple[str, ...]:
    return tuple(field.attname for field in model._meta.concrete_fields)


def _converters(columns: Iterable[Any]) -> Converters:
    """How the ORM would turn each column into its field's Python value."""
    database = connections[DEFAULT_DB_ALIAS]
    return [
        (index, convert, column)
        for index, column in enumerate(columns)
        for convert in (
            *database.ops.get_db_converters(column),
            *column.get_db_converters(database),
        )
    ]
