"""Digests of what a logical table computes. Spacing, comments and descriptions do not count."""

from sqlglot import exp

from apps.documents import digest_of
from apps.tables import expressions as sql
from apps.tables.definition import Setting
from apps.tables.logical.selects import Days, Detail, field_expression
from apps.tables.logical.staleness import FieldLogic, Logic
from apps.tables.logical.table import Metric, Table
from apps.tables.names import table_key


def _fields_read(expression: exp.Expr, table: Table, dialect: str) -> tuple[str, ...]:
    """DuckDB takes a name that no source has for a field's. One that reads its namesake is not."""

    def names(tree: exp.Expr) -> set[str]:
        return {column.name.lower() for column in tree.find_all(exp.Column)}

    bare = {column.name.lower() for column in expression.find_all(exp.Column) if not column.table}
    return tuple(
        field.name
        for field in table.fields
        if dialect == "duckdb"
        and field.name.lower() in bare
        and field.name in table.written
        and field.name.lower() not in names(field_expression(field, dialect))
    )


def logic_of(table: Table, setting: Setting, timezone: str) -> Logic:
    """Of the fields that it writes: not attached or paused ones."""
    dialect = setting.dialect

    def digest(*parts: exp.Expr | str) -> str:
        texts = [
            part if isinstance(part, str) else part.sql(dialect, comments=False) for part in parts
        ]
        return digest_of(texts)[:12]

    def of_metric(metric: Metric) -> FieldLogic:
        atomic = setting.library.atomic_metric(metric.atomic_metric)
        assert atomic is not None
        source = table_key(atomic.table)
        shared = setting.library.business_filter(metric.business_filter)
        return FieldLogic(
            own=digest(metric.period, metric.type),
            atomic_metric=(
                atomic.name,
                digest(source, sql.parse_expression(atomic.expression, dialect)),
            ),
            business_filter=(shared.name, digest(sql.parse_expression(shared.condition, dialect)))
            if shared
            else None,
            unit=(source, metric.period),
        )

    plain = {
        field.name: digest(field_expression(field, dialect), field.type)
        for field in (*table.grain, *table.fields)
        if not (field.attached or field.paused)
    }
    key = digest(*(f"{name} {plain.pop(name)}" for name in sorted(table.key_names)))
    fields = {
        field.name: FieldLogic(
            own=plain[field.name],
            reads=_fields_read(field_expression(field, dialect), table, dialect),
        )
        for field in table.fields
        if field.name in plain
    }
    fields |= {metric.name: of_metric(metric) for metric in table.metrics if not metric.paused}
    if table.is_summary:
        source = digest(*sorted({table_key(name) for name in table.reads(setting.library)}))
    else:
        detail = Detail(table, setting, Days())
        source = digest(detail.joined(), *detail.conditions(), timezone if table.event_time else "")
    condition = sql.parse_expression(table.filter, dialect) if table.filter else exp.true()
    filter_reads = _fields_read(condition, table, dialect)
    return Logic(key=key, source=source, fields=fields, filter_reads=filter_reads)
