"""What the tables of task, workflow and global parameters have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.errors import Problem, Refused, refuse_errors
from apps.params.context import Context
from apps.params.limits import MAX_EXPANDED, MAX_VALUE
from apps.params.parameter import Parameter, Scopes, Source
from apps.params.values import check_parameter
from apps.projects.models import Project, Role, User
from apps.projects.parameters import ParameterEntry
from apps.studio.schedules.schedule import Schedule
from apps.studio.views.parameters.messages import Action, Changes
from apps.studio.views.parameters.reading import Note

# Stands for a secret that has not been stored.
UNSTORED = 0


def this_minute() -> datetime:
    """Previews hold still within a minute, so the clock alone seldom redraws a row."""
    return timezone.now().replace(second=0, microsecond=0)


@dataclass
class Sheet:
    """A table's content at one moment."""

    rows: list[Parameter]
    scopes: Scopes
    context: Context
    schedule: Schedule | None = None
    # Rows that have a placeholder, and rows that differ from their defaults.
    extracted: set[str] = field(default_factory=set)
    touched: set[str] = field(default_factory=set)
    # What the script says against a row, beyond the faults of its value.
    script_notes: Mapping[str, list[Note]] = field(default_factory=dict)
    badges: Mapping[str, str] = field(default_factory=dict)
    # For parameters/_below.html.
    below: dict[str, object] = field(default_factory=dict)


class Table(ABC):
    source: Source
    editor_role = Role.DEVELOPER
    saves_itself = True

    def __init__(self, user: User, project: Project, url: str) -> None:
        self.user, self.project, self.url = user, project, url
        # Edited rows that are shown but not stored, and why.
        self.unsaved: dict[str, Parameter] = {}
        self.reasons: dict[str, str] = {}

    @abstractmethod
    def sheet(self) -> Sheet: ...

    @abstractmethod
    def row(self, name: str) -> Parameter | None: ...

    @abstractmethod
    def save(self, entry: ParameterEntry) -> None: ...

    @abstractmethod
    def act(self, action: Action) -> dict[str, object]:
        """Returns what the browser needs to know of the outcome."""

    def edit(self, name: str, changes: Changes, *, confirmed: bool = False) -> bool:
        """Whether the row was saved. If not, it is shown as edited, with the reason."""
        old = self.row(name) or Parameter(name=name)
        entry = changes.applied_to(old)
        try:
            _check_storable(entry)
            if self.saves_itself or confirmed:
                self.save(entry)
                return True
            if entry.secret and not entry.value and old.secret_id is None:
                raise Refused(_("Type a value for the secret {name}.").format(name=name))
        except Refused as refusal:
            self.reasons[name] = str(refusal)
        self.unsaved[name] = unsaved_row(entry, old)
        return False

    def is_listed(self, name: str) -> bool:
        return self.row(name) is not None

    def free_name(self, typed: str) -> str:
        """People also type the whole placeholder."""
        name = typed.strip()
        if name[:2] + name[-1:] in ("${}", "$<>"):
            name = name[2:-1].strip()
        refuse_errors(check_parameter(Parameter(name=name, by_hand=True)))
        if self.is_listed(name):
            raise Refused(
                Problem(
                    _("There is already a parameter named {name}.").format(name=name), name=name
                )
            )
        return name


def unsaved_row(entry: ParameterEntry, old: Parameter) -> Parameter:
    row = old.model_copy(update=entry.model_dump(exclude={"secret"}) | {"secret_id": None})
    hidden = {"value": None, "secret_id": old.secret_id or UNSTORED, "constant": True}
    return row.model_copy(update=hidden) if entry.secret else row


def _check_storable(entry: ParameterEntry) -> None:
    refuse_errors(check_parameter(Parameter(name=entry.name)))
    if len(entry.value or "") > MAX_EXPANDED:
        raise Refused(
            _("The value is not saved. Keep it within {most:,} characters.").format(most=MAX_VALUE)
        )
    if "\0" in (entry.value or ""):
        raise Refused(_("The value is not saved: it holds a NUL character. Remove it."))
