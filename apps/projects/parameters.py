"""Saving a parameter in any scope, and the project's global ones."""

from collections.abc import Iterable

from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import ConfigDict, Field, field_validator

from apps.documents import Document, as_json
from apps.errors import Problem, Refused, refuse_errors
from apps.params.parameter import MASK, Parameter, ValueType
from apps.params.values import check_parameter, check_storable
from apps.projects import audit
from apps.projects.models import AuditEvent, GlobalParameter, Project, User
from apps.projects.secrets import reveal_secret, store_secret
from apps.transactions import writes

MAX_GLOBALS = 1_000
UNSTAMPED = {"set_by": "", "set_at": ""}


class ParameterEntry(Document):
    """A parameter as a person or a document gives it. A secret with no value keeps its old one."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str = Field(min_length=1, max_length=200)
    value: str | None = Field(default=None, repr=False)
    type: ValueType = ValueType.VARCHAR
    secret: bool = False
    ignore: bool = False
    constant: bool = False
    raw: bool = False
    inherited: bool = False

    @field_validator("value", mode="before")
    @classmethod
    def spell_booleans(cls, value: object) -> object:
        return str(value).lower() if isinstance(value, bool) else value

    @field_validator("type", mode="before")
    @classmethod
    def any_letter_case(cls, value: object) -> object:
        return value.strip().upper() if isinstance(value, str) else value


def parameter_from(
    entry: ParameterEntry,
    old: Parameter | None,
    *,
    user: User,
    project_id: int,
    by_hand: bool = False,
    live: bool = False,
) -> Parameter:
    """Encrypt and sign an entry. If nothing changed, `old` comes back with its signature.

    A `live` secret is overwritten, so that runs use it at once. A draft's gets a new id, so that
    production keeps the old one until Submit.
    """
    new = Parameter(**entry.model_dump(exclude={"secret"}), by_hand=by_hand)
    refuse_errors(check_storable(new))
    same_secret = True
    if entry.secret and not entry.inherited:
        secret_id = old.secret_id if old else None
        if entry.value:
            refuse_errors(_secret_problems(new))
            same_secret = _holds(project_id, secret_id, entry.value)
            if not same_secret:
                replacing = secret_id if live else None
                secret_id = store_secret(project_id, entry.value, replacing=replacing)
        elif secret_id is None:
            message = _("Type a value for the secret {name}.").format(name=entry.name)
            raise Refused(Problem(message, name=entry.name))
        new = new.model_copy(update={"value": None, "secret_id": secret_id, "constant": True})
    if old and same_secret and old.model_copy(update=UNSTAMPED) == new:
        return old
    signed_at = timezone.now().isoformat(timespec="seconds")
    return new.model_copy(update={"set_by": user.username, "set_at": signed_at})


def _secret_problems(parameter: Parameter) -> list[Problem]:
    if check_parameter(parameter.model_copy(update={"constant": True})):
        # The checker's own message would quote the value.
        unvalued = parameter.model_copy(update={"value": "", "type": ValueType.VARCHAR})
        message = _("The secret {name} is too long, or not of type {type}.").format(
            name=parameter.name, type=parameter.type
        )
        return check_parameter(unvalued) or [Problem(message, name=parameter.name)]
    return []


def _holds(project_id: int, secret_id: int | None, text: str) -> bool:
    try:
        return secret_id is not None and reveal_secret(project_id, secret_id) == text
    except Refused:
        return False


def check_shared(parameter: Parameter) -> list[Problem]:
    """A workflow's or project's parameter has nothing further in to take a value from."""
    name = parameter.name
    if parameter.inherited:
        message = _("Only a task's parameter can be inherited, not {name}.")
        return [Problem(message.format(name=name), name=name)]
    if parameter.value is None and parameter.secret_id is None and not parameter.ignore:
        message = _("The parameter {name} has no value. Give it one.")
        return [Problem(message.format(name=name), name=name)]
    return check_parameter(parameter)


def by_name(parameters: Iterable[Parameter]) -> dict[str, Parameter]:
    return {parameter.name: parameter for parameter in parameters}


def global_scope(project_id: int) -> dict[str, Parameter]:
    return by_name(row.parameter for row in GlobalParameter.objects.filter(project=project_id))


def record_change(
    user: User, project_id: int, subject: str, old: Parameter | None, new: Parameter | None
) -> None:
    """Add to a shared parameter's history."""

    def shown(parameter: Parameter | None) -> dict[str, object] | None:
        if parameter is None:
            return None
        hidden = MASK if any(p and p.secret_id for p in (parameter, new)) else parameter.value
        return as_json(parameter.model_copy(update=UNSTAMPED | {"value": hidden}))

    if new and new.secret_id and not (old and old.secret_id):
        _mask_history(project_id, subject)
    action = "parameter.set" if new else "parameter.delete"
    audit.record(user, action, subject, project_id=project_id, before=shown(old), after=shown(new))


def _mask_history(project_id: int, subject: str) -> None:
    events = list(AuditEvent.objects.filter(project=project_id, subject=subject))
    for event in events:
        for side in ("before", "after"):
            if event.detail.get(side):
                event.detail[side]["value"] = MASK
    AuditEvent.objects.bulk_update(events, ["detail"], batch_size=500)


@writes
def set_global(*, user: User, project: Project, entry: ParameterEntry) -> GlobalParameter:
    row = project.parameters.filter(name=entry.name).first()
    if row is None and project.parameters.count() >= MAX_GLOBALS:
        raise Refused(
            _("A project can have at most {most:,} global parameters.").format(most=MAX_GLOBALS)
        )
    old = row.parameter if row else None
    new = parameter_from(entry, old, user=user, project_id=project.pk, live=True)
    refuse_errors(check_shared(new))
    row = row or GlobalParameter(project=project, name=entry.name)
    if new is not old:
        row.definition = as_json(new)
        row.save()
        record_change(user, project.pk, f"global:{entry.name}", old, new)
    return row


def reveal_for(project_id: int, workflow_id: int, parameter: Parameter) -> str:
    """A secret's text, if this workflow may use it now."""
    assert parameter.secret_id is not None
    shared = GlobalParameter.objects.filter(project=project_id, name=parameter.name).first()
    if (
        shared
        and shared.parameter.secret_id == parameter.secret_id
        and shared.workflow_ids is not None
        and workflow_id not in shared.workflow_ids
    ):
        raise Refused(
            _(
                "This task may not use the global secret {name}. A project admin can "
                "allow it on the Parameters page."
            ).format(name=parameter.name)
        )
    return reveal_secret(project_id, parameter.secret_id)
