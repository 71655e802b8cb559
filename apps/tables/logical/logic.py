"""Digests of what a logical table computes. Spacing, comments and descriptions do not count."""

from sqlglot import exp

from apps.documents import digest_of
from apps.tables import expressions as sql
from apps.tables.definition import Setting
from apps.tables.logical.selects import Days, Detail, field_expression
from apps.tables.logical.staleness import FieldLogic, Logic
from apps.tables.logical.table import Metric, Table
from apps.tables.names import table_key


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
    fields = {name: FieldLogic(own=own) for name, own in plain.items()}
    fields |= {metric.name: of_metric(metric) for metric in table.metrics if not metric.paused}
    if table.is_summary:
        source = digest(*sorted({table_key(name) for name in table.reads(setting.library)}))
    else:
        detail = Detail(table, setting, Days())
        source = digest(detail.joined(), *detail.conditions(), timezone if table.event_time else "")
    return Logic(key=key, source=source, fields=fields)
