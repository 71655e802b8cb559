"""Plain statements on one table, whose SQL is built once.

The ORM spends about half a millisecond building each query, ten times what running it takes. The
path from one task to the next uses these instead; everything else uses the ORM.

A condition is `field=value`, `field=[values]` for any of them, or `field=range(low, high)`.
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, Literal, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Field, Model

M = TypeVar("M", bound=Model)
Lock = Literal["", "FOR NO KEY UPDATE", "FOR NO KEY UPDATE SKIP LOCKED"]


def insert(row: Model) -> None:
    database = connections[DEFAULT_DB_ALIAS]
    fields = [field for field in row._meta.concrete_fields if not field.primary_key]
    sql = (
        f'INSERT INTO "{row._meta.db_table}" ({_columns(tuple(fields))}) '
        f"VALUES ({', '.join(['%s'] * len(fields))}) RETURNING id"
    )
    with database.cursor() as cursor:
        cursor.execute(sql, [f.get_db_prep_save(getattr(row, f.attname), database) for f in fields])
        [(row.pk,)] = cursor.fetchall()
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def update(model: type[Model], where: Mapping[str, Any], **changes: Any) -> int:
    """Returns how many rows matched."""
    database = connections[DEFAULT_DB_ALIAS]
    fields = _fields(model, tuple(changes))
    pairs = zip(fields, changes.values(), strict=True)
    values = [f.get_db_prep_save(v.pk if isinstance(v, Model) else v, database) for f, v in pairs]
    return _update(model, ", ".join(f'"{f.column}" = %s' for f in fields), values, where)


def decrement(model: type[Model], where: Mapping[str, Any], name: str) -> None:
    [field] = _fields(model, (name,))
    _update(model, f'"{field.column}" = "{field.column}" - 1', [], where)


def values(
    model: type[Model],
    names: tuple[str, ...],
    where: Mapping[str, Any],
    *,
    order: tuple[str, ...] = (),
    limit: int | None = None,
    lock: Lock = "",
    distinct: bool = False,
) -> list[list[Any]]:
    database = connections[DEFAULT_DB_ALIAS]
    fields = _fields(model, names)
    conditions, parameters = _conditions(model, where, database)
    columns = f"{'DISTINCT ' * distinct}{_columns(fields)}"
    sql = f'SELECT {columns} FROM "{model._meta.db_table}" WHERE {conditions}'
    if order:
        sql += f" ORDER BY {_columns(_fields(model, order))}"
    if limit is not None:
        sql += f" LIMIT {limit:d}"
    if lock and database.features.has_select_for_update:
        sql += f" {lock}"
    with database.cursor() as cursor:
        cursor.execute(sql, parameters)
        found = [list(row) for row in cursor.fetchall()]
    for index, convert, column in _converters(fields):
        for row in found:
            row[index] = convert(row[index], column, database)
    return found


def select(model: type[M], where: Mapping[str, Any], **options: Any) -> list[M]:
    """Takes the options of `values`."""
    names = tuple(field.attname for field in model._meta.concrete_fields)
    return [
        model.from_db(DEFAULT_DB_ALIAS, names, r) for r in values(model, names, where, **options)
    ]


def _update(model: type[Model], changes: str, values: list[Any], where: Mapping[str, Any]) -> int:
    database = connections[DEFAULT_DB_ALIAS]
    conditions, parameters = _conditions(model, where, database)
    with database.cursor() as cursor:
        sql = f'UPDATE "{model._meta.db_table}" SET {changes} WHERE {conditions}'
        cursor.execute(sql, values + parameters)
        return int(cursor.rowcount)


def _conditions(
    model: type[Model], where: Mapping[str, Any], database: BaseDatabaseWrapper
) -> tuple[str, list[Any]]:
    conditions, parameters = [], []
    for field, wanted in zip(_fields(model, tuple(where)), where.values(), strict=True):
        if isinstance(wanted, range):
            conditions.append(f'"{field.column}" BETWEEN %s AND %s')
            parameters += [wanted.start, wanted.stop - 1]
            continue
        choices = wanted if isinstance(wanted, list | tuple | set) else [wanted]
        conditions.append(f'"{field.column}" IN ({", ".join(["%s"] * len(choices)) or "NULL"})')
        parameters += [field.get_db_prep_value(choice, database) for choice in choices]
    return " AND ".join(conditions), parameters


@cache
def _fields(model: type[Model], names: tuple[str, ...]) -> tuple[Field, ...]:
    known = {name: f for f in model._meta.concrete_fields for name in (f.name, f.attname)}
    return tuple(known[name] for name in names)


@cache
def _columns(fields: tuple[Field, ...]) -> str:
    return ", ".join(f'"{field.column}"' for field in fields)


@cache
def _converters(fields: tuple[Field, ...]) -> list[tuple[int, Callable[..., Any], Any]]:
    """How the ORM would turn each column into its field's Python value."""
    database = connections[DEFAULT_DB_ALIAS]
    return [
        (index, convert, column)
        for index, column in enumerate(field.cached_col for field in fields)
        for convert in (
            *database.ops.get_db_converters(column),
            *column.get_db_converters(database),
        )
    ]
