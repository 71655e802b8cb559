"""How many instances may use a data source at once."""

from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy

from apps.errors import Problem, Refused
from apps.projects import audit
from apps.projects.models import User
from apps.sources.models import DataSource
from apps.transactions import writes

HIGHEST_CAP = 10_000
CAP_RULE = format_lazy(
    gettext_lazy("The cap is a whole number from 1 to {most:,}. Leave it empty for no limit."),
    most=HIGHEST_CAP,
)


@writes
def set_cap(*, user: User, source: DataSource, cap: int | None) -> None:
    """Instances that are already running finish, even above a lowered cap."""
    if cap is not None and not 1 <= cap <= HIGHEST_CAP:
        raise Refused(Problem(str(CAP_RULE), name="cap"))
    before = DataSource.objects.select_for_update(no_key=True).get(pk=source.pk).concurrency_cap
    if cap != before:
        source.concurrency_cap = cap
        source.save(update_fields=["concurrency_cap"])
        subject, project_id = f"source:{source.pk}", source.project_id
        audit.record(user, "source.cap", subject, project_id=project_id, before=before, after=cap)
