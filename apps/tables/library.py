"""What definitions share: a project's atomic metrics, business filters and datasets."""

from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal, Self

from django.utils.translation import gettext as _
from pydantic import AfterValidator, Field, model_validator

from apps.documents import Document
from apps.params.values import UNSTORABLE
from apps.sources.models import WAREHOUSE
from apps.tables.names import name_parts

MAX_SHARED = 5_000
MAX_QUERY_CHARACTERS = 200_000


def _storable(text: str) -> str:
    if UNSTORABLE.search(text):
        raise ValueError(_("It holds a NUL character or half a character. Remove it"))
    return text.strip()


Label = Annotated[str, Field(max_length=200), AfterValidator(_storable)]
Text = Annotated[str, Field(max_length=20_000), AfterValidator(_storable)]
Period = Literal["1d", "7d", "30d", "mtd"]


class Shared(Document):
    # The field of Shelves that holds this sort.
    shelf: ClassVar[str]

    name: Label
    description: Text = ""

    def as_used(self) -> Self:
        """Without what is no reason to submit its users again."""
        return self.model_copy(update={"description": ""})


class AtomicMetric(Shared):
    """An aggregate over the fields of a fact table."""

    shelf = "atomic_metrics"

    table: Label
    expression: Text


class BusinessFilter(Shared):
    """A condition on the fields of whichever fact table a metric reads."""

    shelf = "business_filters"

    condition: Text


class Dataset(Shared):
    """A table, which an upload may have filled, or a saved query."""

    shelf = "datasets"

    source: Label = WAREHOUSE
    table: Label = ""
    query: Annotated[str, Field(max_length=MAX_QUERY_CHARACTERS), AfterValidator(_storable)] = ""

    @model_validator(mode="after")
    def is_one_thing(self) -> Self:
        if bool(name_parts(self.table)) == bool(self.query):
            raise ValueError(_("A dataset has either `table` or `query`"))
        return self

    def as_used(self) -> Self:
        # Its user holds the source's id, which outlives a change of name.
        return super().as_used().model_copy(update={"source": WAREHOUSE})


class Shelves(Document):
    """One field for each sort of shared object, as a project document spells it."""

    atomic_metrics: Annotated[tuple[AtomicMetric, ...], Field(max_length=MAX_SHARED)] = ()
    business_filters: Annotated[tuple[BusinessFilter, ...], Field(max_length=MAX_SHARED)] = ()
    datasets: Annotated[tuple[Dataset, ...], Field(max_length=MAX_SHARED)] = ()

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

    def dataset(self, name: str) -> Dataset | None:
        return next((each for each in self.datasets if each.name == name), None)
