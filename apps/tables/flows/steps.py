"""The steps of a dataflow, as documents and drafts spell them. Any may be half finished."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from apps.documents import Document
from apps.tables.library import Label, Text
from apps.tables.logical.table import DS, MAX_FIELDS
from apps.tables.shorthand import as_text, listed, short_for

# MariaDB takes no more named subqueries than this in one statement.
MAX_STEPS = 64


class Column(Document):
    name: Label
    # As the database names it. Without one, clashes show only when the source is asked.
    type: Label = ""


class Formula(Document):
    name: Label = ""
    expression: Annotated[Text, BeforeValidator(as_text)] = ""


class Choice(Document):
    column: Label
    # Its new name, if it gets one.
    name: Label = ""


class Key(Document):
    left: Label = ""
    right: Label = ""


class Order(Document):
    column: Label
    descending: bool = False


def _same_on_both_sides(data: Any) -> Any:
    return {"left": data, "right": data} if isinstance(data, str) else data


Several = BeforeValidator(listed)
NotTooMany = Field(max_length=MAX_FIELDS)
Names = Annotated[tuple[Label, ...], NotTooMany, Several]
Formulas = Annotated[tuple[Formula, ...], NotTooMany]
Orders = Annotated[tuple[Annotated[Order, short_for("column")], ...], NotTooMany, Several]


class Step(Document):
    model_config = ConfigDict(serialize_by_alias=True)

    # The fewest and the most steps that it reads.
    takes: ClassVar[tuple[int, int]] = 1, 1

    name: Label
    kind: str
    inputs: Names = Field((), alias="from")


class Input(Step):
    takes = 0, 0

    kind: Literal["input"]
    table: Label = ""
    dataset: Label = ""
    # Listed, so that a version is checked without its source, and reads the same ones for ever.
    columns: Annotated[tuple[Annotated[Column, short_for("name")], ...], NotTooMany] = ()
    # With one, only the rows of the business date are read.
    date_column: Label = ""


class Filter(Step):
    kind: Literal["filter"]
    condition: Annotated[Text, BeforeValidator(as_text)] = ""


class Derive(Step):
    kind: Literal["derive"]
    columns: Formulas = ()


class Select(Step):
    kind: Literal["select"]
    columns: Annotated[tuple[Annotated[Choice, short_for("column")], ...], NotTooMany] = ()


class Join(Step):
    takes = 2, 2

    kind: Literal["join"]
    how: Literal["left", "inner", "right", "full"] = "left"
    keys: Annotated[
        tuple[Annotated[Key, BeforeValidator(_same_on_both_sides)], ...], NotTooMany, Several
    ] = ()


class Union(Step):
    takes = 2, MAX_STEPS

    kind: Literal["union"]
    distinct: bool = False


class Aggregate(Step):
    kind: Literal["aggregate"]
    by: Names = ()
    columns: Formulas = ()


class Deduplicate(Step):
    kind: Literal["deduplicate"]
    # Without any, whole rows are compared.
    by: Names = ()
    # The first row in this order is the one that stays.
    order: Orders = ()


class Sort(Step):
    kind: Literal["sort"]
    order: Orders = ()
    # A whole number or a placeholder.
    limit: Annotated[Label, BeforeValidator(as_text)] = ""


class Output(Step):
    kind: Literal["output"]
    mode: Literal["result", "replace", "refill", "append", "date"] = "result"
    table: Label = ""
    date_column: Label = DS

    @property
    def writes(self) -> bool:
        return self.mode != "result"


AnyStep = Annotated[
    Input | Filter | Derive | Select | Join | Union | Aggregate | Deduplicate | Sort | Output,
    Field(discriminator="kind"),
]
