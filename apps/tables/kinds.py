"""The defined kinds of task."""

from apps.documents import Document
from apps.tables.definition import Definition
from apps.tables.logical.table import Table


class Definitions(Document):
    """One field for each kind, named like it. Drafts, versions and documents all have these."""

    table: Table | None = None

    @property
    def definition(self) -> Definition | None:
        return next(filter(None, (getattr(self, kind) for kind in DEFINED_KINDS)), None)


DEFINED_KINDS = tuple(Definitions.model_fields)
