"""Copied logical tables get names of their own, or a first Run would overwrite the originals."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

from apps.documents import Document
from apps.errors import Refused
from apps.projects.models import Project, User
from apps.projects.names import LONGEST_NAME
from apps.sources.models import DataSource
from apps.studio.drafts import write_spec
from apps.studio.following import Defined, load_shelves
from apps.studio.library import store_shared
from apps.studio.models import Task
from apps.tables.flows.steps import Input, Output
from apps.tables.library import AtomicMetric
from apps.tables.logical.table import Join, Metric, Table
from apps.tables.names import name_parts, table_key, written_name

SUFFIX = "_copy"


def give_own_tables(user: User, project: Project, copies: Sequence[Task]) -> None:
    """The copies read one another's tables. Bring the drafts in step afterwards."""
    tables = [
        (settings.source_id, settings.table.name)
        for settings in (copy.settings for copy in copies)
        if settings.table and name_parts(settings.table.name)
    ]
    if not tables:
        return
    defined = Defined(project.pk)
    taken = set(defined.makers)
    renamed: dict[int | None, dict[str, str]] = {}
    for source_id, old in tables:
        *schema, own = name_parts(old)
        names = (written_name([*schema, own + suffix]) for suffix in _suffixes())
        new = next(name for name in names if defined.place(source_id, name) not in taken)
        taken.add(defined.place(source_id, new))
        renamed.setdefault(source_id, {}).setdefault(table_key(old), name_parts(new)[-1])
    dialects = {each.pk: each.dialect for each in DataSource.objects.usable_in(project.pk)}
    for source_id, own_names in renamed.items():
        renaming = _Renaming(user, project, own_names, dialects.get(source_id or 0, "duckdb"))
        for copy in copies:
            settings = copy.settings
            if settings.source_id == source_id and (old_one := settings.table or settings.dataflow):
                settings = settings.model_copy(update={copy.kind: renaming.applied(old_one)})
                spec = copy.spec.model_copy(update={"settings": settings})
                write_spec(user, copy, spec, follow=False)


def _suffixes() -> Iterator[str]:
    return (f"{SUFFIX}{number if number > 1 else ''}" for number in count(1))


class _Renaming:
    """In one data source. `own_names` has the new last part of each name, by `table_key`."""

    def __init__(
        self, user: User, project: Project, own_names: dict[str, str], dialect: str
    ) -> None:
        self._user, self._project = user, project
        self._own_names, self._dialect = own_names, dialect
        self._atomic = {each.name: each for each in load_shelves(project.pk).atomic_metrics}
        self._copied_metrics: dict[str, str] = {}

    def applied(self, part: Document) -> Document:
        """To a definition, and all that it holds."""
        changes: dict[str, Any] = {}
        for field, value in part:
            if isinstance(value, tuple) and value and isinstance(value[0], Document):
                changes[field] = tuple(map(self.applied, value))
            elif field in ("expression", "condition", "filter", "event_time"):
                changes[field] = self._sql(value)
        if isinstance(part, Table):
            changes |= {"name": self._name(part.name), "from_": self._name(part.from_)}
            changes["alias"] = part.alias or self._alias(part.from_)
        elif isinstance(part, Join):
            changes["table"] = self._name(part.table)
            changes["alias"] = part.alias or self._alias(part.table)
        elif isinstance(part, Input | Output):
            changes["table"] = self._name(part.table)
        elif isinstance(part, Metric):
            changes["atomic_metric"] = self._metric(part.atomic_metric)
        return part.model_copy(update=changes)

    def _name(self, old: str) -> str:
        own = self._own_names.get(table_key(old))
        return written_name([*name_parts(old)[:-1], own]) if own else old

    def _alias(self, old: str) -> str:
        """Expressions go on calling a source by its old name."""
        return name_parts(old)[-1] if table_key(old) in self._own_names else ""

    def _sql(self, text: str, unaliased: str = "") -> str:
        """Renames the tables of subqueries, and `unaliased` where it qualifies a column."""
        if not (unaliased or "from" in text.lower()):
            return text
        from sqlglot import exp

        from apps.tables import expressions as sql

        try:
            tree = sql.parse_expression(text, self._dialect)
        except Refused:
            return text
        before = tree.copy()
        for node in sql.own_nodes(tree) if unaliased else ():
            if (
                isinstance(node, exp.Column)
                and node.table.lower() == self._alias(unaliased).lower()
            ):
                node.set("table", sql.identifier(sql.masked(self._own_names[table_key(unaliased)])))
        for table in list(tree.find_all(exp.Table)):
            key = sql.unmasked(".".join(each.name for each in table.parts)).lower()
            if own := self._own_names.get(key):
                table.set(
                    "alias", table.args.get("alias") or exp.TableAlias(this=table.this.copy())
                )
                table.set("this", sql.identifier(sql.masked(own)))
        return text if tree == before else sql.sql_of(tree, self._dialect)

    def _metric(self, name: str) -> str:
        """An atomic metric names its fact table, so the table's copy needs a copy of it."""
        old = self._atomic.get(name)
        if old is None or table_key(old.table) not in self._own_names:
            return name
        if name not in self._copied_metrics:
            names = (name[: LONGEST_NAME - len(suffix)] + suffix for suffix in _suffixes())
            new = AtomicMetric(
                name=next(each for each in names if each not in self._atomic),
                description=old.description,
                table=self._name(old.table),
                expression=self._sql(old.expression, old.table),
            )
            store_shared(self._user, self._project, new)
            self._atomic[new.name], self._copied_metrics[name] = new, new.name
        return self._copied_metrics[name]
