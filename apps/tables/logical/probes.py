"""A logical table's query taken apart, so that the database's complaint lands on its field."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from django.utils.translation import gettext as _
from sqlglot import exp

from apps.tables import expressions as sql
from apps.tables.definition import Setting
from apps.tables.logical.selects import Days, Detail, Summary, field_expression, rows_query, typed
from apps.tables.logical.table import Table
from apps.tables.names import table_key


class Probe(NamedTuple):
    path: str
    subject: str
    query: exp.Select
    # If it fails, so would all that follow.
    is_foundation: bool = False


def probes(table: Table, setting: Setting) -> Iterator[Probe]:
    return (_of_summary if table.is_summary else _of_detail)(table, setting)


def _of_detail(table: Table, setting: Setting) -> Iterator[Probe]:
    detail = Detail(table, setting, Days())
    yield Probe("from", table.from_, detail.joined(0).select("1"), True)
    for index, join in enumerate(table.joins):
        name, alias = table.sources[index + 1]
        alone = exp.select("1").from_(sql.table(name, alias))
        yield Probe(f"joins[{index}].table", name, alone, True)
        joined = detail.joined(index + 1).select("1")
        yield Probe(f"joins[{index}].condition", join.table, joined, True)
    source = detail.joined()
    if table.filter:
        condition = sql.parse_expression(table.filter, setting.dialect)
        yield Probe("filter", _("Filter"), source.select("1").where(condition))
    if table.event_time:
        is_time = detail.event_time() >= detail.days.first
        yield Probe("event_time", _("Event time"), source.select("1").where(is_time))
    for index, field in enumerate(table.fields):
        if not (field.attached or field.paused):
            yield Probe(
                f"fields[{index}].expression", field.name, source.select(detail.value(field))
            )


def _of_summary(table: Table, setting: Setting) -> Iterator[Probe]:
    summary, library = Summary(table, setting), setting.library
    facts: dict[str, exp.Select] = {}
    for index, metric in enumerate(table.metrics):
        atomic, path = library.atomic_metric(metric.atomic_metric), f"metrics[{index}]"
        assert atomic is not None
        if metric.paused:
            continue
        if atomic.table not in facts:
            facts[atomic.table] = source = exp.Select().from_(sql.table(atomic.table))
            yield Probe(f"{path}.atomic_metric", metric.name, source.select("ds"), True)
        source = facts[atomic.table]
        aggregate = typed(summary.aggregate(metric, filtered=False), metric.type, setting.dialect)
        yield Probe(f"{path}.atomic_metric", metric.name, source.select(aggregate))
        if shared := library.business_filter(metric.business_filter):
            condition = sql.parse_expression(shared.condition, setting.dialect)
            yield Probe(f"{path}.business_filter", metric.name, source.select("1").where(condition))
    for source in facts.values():
        for index, field in enumerate(table.grain):
            value = field_expression(field, setting.dialect)
            yield Probe(f"grain[{index}].expression", field.name, source.select(value))


def shape_query(table: Table, setting: Setting, *, with_paused: bool) -> exp.Select:
    """The table's columns and their types, whatever its filter."""
    query = rows_query(table, setting, with_paused=with_paused)
    query.set("where", None)
    return query


def stand_in_query(table: Table, setting: Setting) -> exp.Select:
    """Has every column that the physical table will have."""
    attached = (
        sql.named(typed(exp.Null(), field.type or "text", setting.dialect), field.name)
        for field in table.fields
        if field.attached
    )
    return shape_query(table, setting, with_paused=True).select(*attached)


def with_stand_ins(query: exp.Select, words: Mapping[str, str]) -> exp.Select:
    """Read `(word)` in place of each of these tables, which are given by their keys."""
    query = query.copy()
    for node in list(query.find_all(exp.Table)):
        if word := words.get(
            table_key(sql.sql_of(exp.Dot.build(node.parts) if node.db else node.this, "duckdb"))
        ):
            alias = exp.TableAlias(this=sql.identifier(node.alias_or_name))
            node.replace(exp.Subquery(this=exp.var(word), alias=alias))
    return query
