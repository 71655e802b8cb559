"""A change to a physical table, and whether it was confirmed."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from apps.tables.logical.table import Table
from apps.tables.models import Approval

# Approves any change but a dropped column.
ANY_CONVERSION = "convert"


@dataclass(frozen=True)
class Change:
    action: Literal["create", "adopt", "add", "rekey", "widen", "narrow", "drop"]
    # A column, or for the first two actions the table.
    name: str
    old: str = ""
    new: str = ""

    @property
    def needs_confirming(self) -> bool:
        return self.action in ("adopt", "rekey", "narrow", "drop")

    @property
    def key(self) -> str:
        return f"{self.action}:{self.name.lower()}:{self.new}"

    def is_allowed(self, approved: Collection[str]) -> bool:
        in_general = ANY_CONVERSION in approved and self.action != "drop"
        return not self.needs_confirming or self.key in approved or in_general

    def __str__(self) -> str:
        words = {
            "create": _("Create the table {name}."),
            "adopt": _("Take over the table {name}, which this project did not make."),
            "add": _("Add the column {name} as {new}."),
            "rekey": _(
                "Add the column {name} to the key. Older partitions lack it, so writing one "
                "again loses the values of its attached and paused fields."
            ),
            "widen": _("Widen the column {name} from {old} to {new}."),
            "narrow": _("Change the column {name} from {old} to {new}, which may lose values."),
            "drop": _("Drop the column {name}, with its values in every partition."),
        }
        old, new = (text.partition(" COLLATE ")[0] for text in (self.old, self.new))
        return words[self.action].format(name=self.name, old=old, new=new)


def dropped_columns(keys: Iterable[str]) -> set[str]:
    """In lower case."""
    return {key[len("drop:") : -1] for key in keys if key.startswith("drop:")}


def approvals(
    project_id: int, source_id: int, table: Table, development: bool
) -> QuerySet[Approval]:
    return Approval.objects.filter(
        project=project_id, source=source_id, definition=table.digest, development=development
    )
