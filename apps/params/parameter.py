"""A parameter as it is stored, and the scopes that it can come from."""

from collections.abc import Mapping
from enum import StrEnum

from pydantic import BaseModel, ConfigDict

MASK = "******"


class ValueType(StrEnum):
    VARCHAR = "VARCHAR"
    INTEGER = "INTEGER"
    LONG = "LONG"
    FLOAT = "FLOAT"
    DOUBLE = "DOUBLE"
    DATE = "DATE"
    TIME = "TIME"
    TIMESTAMP = "TIMESTAMP"
    BOOLEAN = "BOOLEAN"


class Source(StrEnum):
    """In precedence order: the first scope that has a name wins."""

    PROMPT = "prompt"
    TASK = "task"
    VARIABLE = "variable"
    TRIGGER = "trigger"
    WORKFLOW = "workflow"
    GLOBAL = "global"


class Parameter(BaseModel):
    """One row of a task's dialog, or one entry of any other scope."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    # None is "no value yet"; an empty string was chosen on purpose. A secret keeps None here.
    value: str | None = None
    type: ValueType = ValueType.VARCHAR
    secret_id: int | None = None
    ignore: bool = False
    constant: bool = False
    raw: bool = False
    # A task's row that takes its value from an outer scope.
    inherited: bool = False
    # Added with New, so it stays without a placeholder.
    by_hand: bool = False
    # A prompted value copied from a trigger or a variable keeps that source's checks.
    untrusted: bool = False
    # A trigger's value that holds only what authors and admins saved, so it is exempt from those.
    authored: bool = False
    # A user's name, or for a variable its producer's; and an ISO 8601 time.
    set_by: str = ""
    set_at: str = ""


Scopes = Mapping[Source, Mapping[str, Parameter]]
