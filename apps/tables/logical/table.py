"""A logical table's definition."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from apps.documents import Document
from apps.errors import Problem
from apps.tables.definition import WHOLE, Definition, Portion, Setting
from apps.tables.library import AtomicMetric, BusinessFilter, Label, Library, Period, Text
from apps.tables.names import name_parts
from apps.tables.shorthand import as_text, listed, short_for

# The column that holds a row's business date, and the built-in that gives it.
DS = "ds"
BUSINESS_DATE = "sys_biz_day"
MAX_FIELDS = 1_000
MAX_JOINS = 30


def _period(data: Any) -> Any:
    text = str(data).strip().lower().replace("_", " ")
    return "mtd" if text == "month to date" else f"{text}d" if text.isdigit() else text


class Column(Document):
    name: Label
    # In the source's dialect. Without one, the column takes the type of what fills it.
    type: Label = ""
    description: Text = ""
    # Not computed for now: it keeps its values, and is NULL in new rows.
    paused: bool = False


class TableField(Column):
    # Without one, it is the source's column of the same name.
    expression: Annotated[Text, BeforeValidator(as_text)] = ""
    # Filled by another task.
    attached: bool = False


class Metric(Column):
    atomic_metric: Label = ""
    business_filter: Label = ""
    period: Annotated[Period, BeforeValidator(_period)] = "1d"


class Join(Document):
    table: Label = ""
    alias: Label = ""
    kind: Literal["left", "inner"] = "left"
    condition: Text = ""


Fields = Annotated[
    tuple[Annotated[TableField, short_for("name")], ...], Field(max_length=MAX_FIELDS)
]


class Table(Definition):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)
    sets_variables = False

    kind: Literal["dimension", "fact", "summary"]
    name: Label
    description: Text = ""
    # A summary's fields are all attached.
    fields: Fields = ()

    # Dimensions and facts.
    from_: Label = Field("", alias="from")
    alias: Label = ""
    joins: Annotated[tuple[Join, ...], Field(max_length=MAX_JOINS)] = ()
    filter: Text = ""
    key: Annotated[tuple[Label, ...], BeforeValidator(listed), Field(max_length=32)] = ()
    # A field, or else a column or an expression of the source.
    event_time: Text = ""

    # Summaries.
    grain: Annotated[Fields, BeforeValidator(listed)] = ()
    metrics: Annotated[tuple[Metric, ...], Field(max_length=MAX_FIELDS)] = ()

    @property
    def is_summary(self) -> bool:
        return self.kind == "summary"

    @property
    def key_names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.grain) if self.is_summary else self.key

    @property
    def columns(self) -> tuple[Column, ...]:
        """In the physical table's order, without `ds`."""
        return (*self.grain, *self.metrics, *self.fields)

    @property
    def computed(self) -> tuple[Column, ...]:
        """All that have logic, even if paused."""
        return (*self.grain, *self.metrics, *(f for f in self.fields if not f.attached))

    @property
    def written(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.computed if not column.paused)

    @property
    def preserved(self) -> tuple[str, ...]:
        written = set(self.written)
        return tuple(column.name for column in self.columns if column.name not in written)

    @property
    def has_paused_field(self) -> bool:
        return any(column.paused for column in self.columns)

    @property
    def sources(self) -> tuple[tuple[str, str], ...]:
        """Each source table, with the name that expressions call it by."""
        named = [(self.from_, self.alias), *((join.table, join.alias) for join in self.joins)]
        return tuple((name, alias or "".join(name_parts(name)[-1:])) for name, alias in named)

    def units(self, library: Library) -> dict[tuple[str, Period], list[Metric]]:
        """The metrics by fact table and period."""
        units: dict[tuple[str, Period], list[Metric]] = {}
        for metric in self.metrics:
            if atomic := library.atomic_metric(metric.atomic_metric):
                units.setdefault((atomic.table, metric.period), []).append(metric)
        return units

    def uses(self) -> set[tuple[str, str]]:
        used = {(AtomicMetric.shelf, metric.atomic_metric) for metric in self.metrics}
        return used | {(BusinessFilter.shelf, metric.business_filter) for metric in self.metrics}

    def reads(self, library: Library) -> dict[str, set[Period]]:
        read: dict[str, set[Period]] = {name: {"1d"} for name, _ in self.sources if name}
        for name, period in self.units(library):
            read.setdefault(name, set()).add(period)
        return read

    def sql_texts(self, library: Library) -> list[str]:
        return [
            self.filter,
            *(join.condition for join in self.joins),
            *(field.expression for field in (*self.grain, *self.fields) if not field.paused),
            *(atomic.expression for atomic in library.atomic_metrics),
            *(shared.condition for shared in library.business_filters),
        ]

    def writes(self) -> tuple[str, ...]:
        return (self.name,)

    def problems(self, setting: Setting) -> list[Problem]:
        from apps.tables.logical.problems import table_problems

        return list(table_problems(self, setting))

    def script(self, setting: Setting, portion: Portion = WHOLE) -> str:
        from apps.tables.logical.writing import Writing

        return Writing(self, setting, portion).script()
