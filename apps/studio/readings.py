"""What follows from a script's text alone. That is most of the work of compiling it.

So Submit and apply read their scripts first, and only then take their turn to write.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from apps.documents import digest_of
from apps.languages import cached_by_language
from apps.params.template import Template, compile_script
from apps.sources.models import DataSource
from apps.studio.models import Workflow
from apps.studio.plans import submitted_nodes
from apps.studio.specs import Kind
from apps.studio.tables import tables_written

# A script, its task's kind, and its source's dialect.
Script = tuple[str, Kind, str]


@dataclass
class Reading:
    template: Template
    # The template as it is stored, and the digest that it is stored under.
    stored: dict[str, Any]
    code: str

    @cached_property
    def tables(self) -> tuple[str, ...]:
        return tables_written(self.template)


@cached_by_language(64)
def read_script(script: str, kind: Kind, dialect: str) -> Reading:
    template = compile_script(script, kind.value if kind.has_script else "sql", dialect)  # type: ignore[arg-type]
    stored = template.model_dump(mode="json")
    # Messages are in the reader's language, which a digest must not depend on.
    faults = [{k: v for k, v in each.items() if k != "message"} for each in stored["problems"]]
    content = stored | {"problems": faults}
    # A definition's Code has no script, so it must differ from that of the same SQL typed by hand.
    return Reading(template, stored, digest_of([kind, content] if kind.is_defined else content))


def dialect_of(source: DataSource | None) -> str:
    return source.dialect if source else "duckdb"


def known_tables(workflow: Workflow) -> dict[str, tuple[str, ...]]:
    """By code, the tables that its submitted SQL scripts write."""
    nodes = submitted_nodes(workflow).values()
    return {node.code: node.tables for node in nodes if node.tables and node.kind is Kind.SQL}


class Readings(dict[Script, Reading]):
    """Those of one Submit. Whatever was not read ahead is read when it is asked for."""

    def __missing__(self, script: Script) -> Reading:
        return read_script(*script)

    def read_ahead(
        self, scripts: Iterable[tuple[str, Kind, DataSource | None]], workflow: Workflow | None
    ) -> None:
        known = known_tables(workflow) if workflow else {}
        for text, kind, source in scripts:
            if kind.has_script:
                script = text, kind, dialect_of(source)
                self[script] = reading = self[script]
                if kind is Kind.SQL:
                    reading.tables = known.get(reading.code) or reading.tables
