"""What is wrong with a logical table, as far as its definition shows."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.utils.translation import gettext as _

from apps.errors import Problem, Refused
from apps.tables import expressions as sql
from apps.tables.definition import Setting
from apps.tables.library import AtomicMetric, BusinessFilter, Shared
from apps.tables.logical.selects import field_expression
from apps.tables.logical.table import DS, Column, Table, TableField
from apps.tables.names import name_parts, table_key

# PostgreSQL cuts a longer name without a word.
LONGEST = {"postgres": 63, "mysql": 64}
DIALECTS = ("duckdb", "postgres", "mysql")


def paths(table: Table) -> Iterator[tuple[str, Column]]:
    for group in ("grain", "metrics", "fields"):
        for index, column in enumerate(getattr(table, group)):
            yield f"{group}[{index}]", column


def about(subject: str, path: str, cause: object) -> Problem:
    return Problem(f"{subject}: {cause}" if subject else str(cause), name=path)


class _Found(list[Problem]):
    def add(self, path: str, cause: str, subject: str = "") -> None:
        self.append(about(subject, path, cause))

    @contextmanager
    def at(self, path: str, subject: str = "") -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            self.add(path, str(refusal), subject)


def table_problems(table: Table, setting: Setting) -> list[Problem]:
    found = _Found()
    if setting.dialect not in DIALECTS:
        found.add("source_id", _("Logical tables need DuckDB, PostgreSQL or MySQL. Choose one."))
        return found
    with found.at("name"):
        for part in name_parts(table.name) or ("",):
            _check_name(part, setting.dialect)
        if len(name_parts(table.name)) > 2:
            raise Refused(_("Write the name as table, or as schema.table."))
    if table_key(table.name) in map(table_key, table.reads(setting.library)):
        found.add("name", _("A table cannot be its own source. Give it another name."))
    _check_columns(table, setting.dialect, found)
    (_check_summary if table.is_summary else _check_detail)(table, setting, found)
    return found


def _check_name(name: str, dialect: str) -> None:
    if not name:
        raise Refused(_("Type a name."))
    if sql.masked(name) != name or not name.isprintable():
        raise Refused(_("A name cannot hold a parameter, a tab or a line break. Remove it."))
    if len(name.encode() if dialect == "postgres" else name) > LONGEST.get(dialect, 200):
        raise Refused(_("This name is too long for the database. Shorten it."))


def _check_columns(table: Table, dialect: str, found: _Found) -> None:
    seen = set()
    for path, column in paths(table):
        name = column.name
        with found.at(f"{path}.name", name):
            _check_name(name, dialect)
            if name.lower() == DS:
                raise Refused(_("This column is added for the business date. Use another name."))
            if name.lower() in seen:
                raise Refused(_("Two fields have this name. Rename one."))
        seen.add(name.lower())
        if column.type:
            with found.at(f"{path}.type", name):
                sql.parse_type(column.type, dialect)
        if name in table.key_names and name not in table.written:
            found.add(path, _("A part of the key cannot be paused or attached."), name)
        if isinstance(column, TableField):
            with found.at(f"{path}.expression", name):
                if column.attached and column.expression:
                    raise Refused(_("Another task fills an attached field. Remove its expression."))
                if sql.aggregates(field_expression(column, dialect)):
                    raise Refused(_("An aggregate belongs in an atomic metric. Move it there."))


def _check_detail(table: Table, setting: Setting, found: _Found) -> None:
    if not name_parts(table.from_):
        found.add("from", _("Choose the table that the rows come from."))
    aliases = [alias.lower() for _name, alias in table.sources]
    for index, join in enumerate(table.joins):
        with found.at(f"joins[{index}].condition", join.table):
            if not (name_parts(join.table) and join.condition):
                raise Refused(_("A join needs a table and a condition. Give both."))
            sql.parse_expression(join.condition, setting.dialect)
        if aliases[index + 1] in aliases[: index + 1]:
            cause = _("Two sources have this name. Give one an alias.")
            found.add(f"joins[{index}].alias", cause, join.alias or join.table)
    if table.filter:
        with found.at("filter", _("Filter")):
            sql.parse_expression(table.filter, setting.dialect)
    if not table.key:
        found.add("key", _("Choose the fields that make the key."))
    names = {field.name for field in table.fields}
    for index, name in enumerate(table.key):
        if name not in names:
            found.add("key", _("The key names {name}, which is not a field.").format(name=name))
        elif name in table.key[:index]:
            found.add("key", _("The key names {name} twice.").format(name=name))
    if table.event_time and table.kind != "fact":
        found.add("event_time", _("Only a fact table has an event time. Remove it."))
    if table.grain or table.metrics:
        found.add("metrics", _("Only a summary table has a grain and metrics. Remove them."))


def _check_summary(table: Table, setting: Setting, found: _Found) -> None:
    if table.from_ or table.joins or table.filter or table.key or table.event_time:
        message = _("A summary reads its metrics' tables: it has no source, key or event time.")
        found.add("from", message)
    if all(metric.paused for metric in table.metrics):
        found.add("metrics", _("Add a metric that is not paused."))
    for index, field in enumerate(table.fields):
        if not field.attached:
            cause = _("A summary's fields must be attached. Put this in the grain or the metrics.")
            found.add(f"fields[{index}]", cause, field.name)
    for index, metric in enumerate(table.metrics):
        with found.at(f"metrics[{index}].atomic_metric", metric.name):
            if not (atomic := setting.library.atomic_metric(metric.atomic_metric)):
                message = _("There is no atomic metric “{name}”. Choose one, or create it.")
                raise Refused(message.format(name=metric.atomic_metric))
            check_shared(atomic, setting.dialect)
        with found.at(f"metrics[{index}].business_filter", metric.name):
            if shared := setting.library.business_filter(metric.business_filter):
                check_shared(shared, setting.dialect)
            elif metric.business_filter:
                message = _("There is no business filter “{name}”. Choose one, or create it.")
                raise Refused(message.format(name=metric.business_filter))


def check_shared(shared: Shared, dialect: str) -> None:
    if isinstance(shared, AtomicMetric):
        if not name_parts(shared.table):
            raise Refused(_("Choose the fact table of {name}.").format(name=shared.name))
        if not sql.aggregates(sql.parse_expression(shared.expression, dialect)):
            message = _("{name} has no aggregate. Use one, such as sum(amount) or count(*).")
            raise Refused(message.format(name=shared.name))
    elif isinstance(shared, BusinessFilter) and sql.aggregates(
        sql.parse_expression(shared.condition, dialect)
    ):
        message = _("{name} tests single rows, so it cannot hold an aggregate.")
        raise Refused(message.format(name=shared.name))
