"""The defined kinds of task."""

from typing import Annotated

from apps.documents import Document
from apps.tables.datasets.reading import Reading
from apps.tables.definition import Definition
from apps.tables.flows.dataflow import Dataflow
from apps.tables.logical.table import Table
from apps.tables.shorthand import short_for


class Definitions(Document):
    """One field for each kind, named like it. Drafts, versions and documents all have these."""

    table: Table | None = None
    dataset: Annotated[Reading | None, short_for("name")] = None
    dataflow: Dataflow | None = None

    @property
    def definition(self) -> Definition | None:
        return next(filter(None, (getattr(self, kind) for kind in DEFINED_KINDS)), None)


DEFINED_KINDS = tuple(Definitions.model_fields)
