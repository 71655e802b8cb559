"""What the browser sends to a parameter table or a value field."""

from typing import Annotated, Literal, TypeVar

from django.core.exceptions import BadRequest
from django.http import HttpRequest
from pydantic import Field, ValidationError

from apps.documents import Document
from apps.params.parameter import Parameter, ValueType
from apps.projects.parameters import ParameterEntry
from apps.studio.specs import MAX_PARAMETERS

D = TypeVar("D", bound=Document)
# PostgreSQL cannot even look for a NUL.
Name = Annotated[str, Field(pattern=r"^[^\x00]*$")]


class Changes(Document):
    """Only the fields that were sent change, so two people can edit one row."""

    value: str | None = Field(default=None, repr=False)
    type: ValueType = ValueType.VARCHAR
    secret: bool = False
    ignore: bool = False
    constant: bool = False
    raw: bool = False
    inherited: bool = False

    def applied_to(self, row: Parameter) -> ParameterEntry:
        changes = self.model_dump(exclude_unset=True)
        if row.secret_id is not None and (changes.get("secret") is False or self.inherited):
            changes = {"constant": False, "secret": False} | changes
        kept = row.model_dump(include=set(ParameterEntry.model_fields))
        return ParameterEntry.checked(kept | {"secret": row.secret_id is not None} | changes)


class Action(Document):
    do: Literal["add", "remove", "rename", "save", "add-edge", "fix-script"]
    name: str
    # The new name, or the text that mends the script.
    to: str = ""


class Sync(Document):
    # The editor's text, which may not be saved yet.
    script: str | None = None
    # The digest of each row that the browser has.
    known: dict[str, str] = {}
    edits: Annotated[dict[Name, Changes], Field(max_length=MAX_PARAMETERS)] = {}
    action: Action | None = None


class UsageQuery(Document):
    name: Name
    changes: Changes | None = None


class FieldValue(Document):
    value: str
    zone: str = ""
    workflow: Annotated[int, Field(ge=0, lt=2**63)] | None = None
    plan_time: str = ""


class FieldValues(Document):
    fields: Annotated[list[FieldValue], Field(max_length=MAX_PARAMETERS)]


def received(request: HttpRequest, kind: type[D]) -> D:
    try:
        return kind.model_validate_json(request.body)
    except ValidationError:
        # Without the cause, which would quote what may be a secret.
        raise BadRequest("This is not a message of the parameter table.") from None
