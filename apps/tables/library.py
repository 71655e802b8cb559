"""What definitions share: a project's atomic metrics and business filters."""

from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field

from apps.documents import Document
from apps.params.values import UNSTORABLE

MAX_SHARED = 5_000


def _storable(text: str) -> str:
    if UNSTORABLE.search(text):
        raise ValueError("It holds a NUL character or half a character. Remove it")
    return text.strip()


Label = Annotated[str, Field(max_length=200), AfterValidator(_storable)]
Text = Annotated[str, Field(max_length=20_000), AfterValidator(_storable)]
Period = Literal["1d", "7d", "30d", "mtd"]


class Shared(Document):
    # The field of Shelves that holds this sort.
    shelf: ClassVar[str]

    name: Label
    description: Text = ""


class AtomicMetric(Shared):
    """An aggregate over the fields of a fact table."""

    shelf = "atomic_metrics"

    table: Label
    expression: Text


class BusinessFilter(Shared):
    """A condition on the fields of whichever fact table a metric reads."""

    shelf = "business_filters"

    condition: Text


class Shelves(Document):
    """One field for each sort of shared object, as a project document spells it."""

    atomic_metrics: Annotated[tuple[AtomicMetric, ...], Field(max_length=MAX_SHARED)] = ()
    business_filters: Annotated[tuple[BusinessFilter, ...], Field(max_length=MAX_SHARED)] = ()

    def shared(self) -> Iterator[Shared]:
        for shelf in Shelves.model_fields:
            yield from getattr(self, shelf)


class Library(Shelves):
    """A task's copy of all that its definition takes from the project, so a version freezes it."""

    # The logical tables that it reads: each partition holds a day's events, or a whole snapshot.
    event_tables: tuple[str, ...] = ()
    snapshot_tables: tuple[str, ...] = ()

    @property
    def logical_tables(self) -> tuple[str, ...]:
        return self.event_tables + self.snapshot_tables

    def atomic_metric(self, name: str) -> AtomicMetric | None:
        return next((each for each in self.atomic_metrics if each.name == name), None)

    def business_filter(self, name: str) -> BusinessFilter | None:
        return next((each for each in self.business_filters if each.name == name), None)
