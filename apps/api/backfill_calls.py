"""The calls about backfills."""

from django.http import HttpRequest
from ninja import Query, Router

from apps.api.backfill_requests import request_from
from apps.api.backfill_schemas import BackfillIn, BackfillOut, PreviewOut
from apps.api.calls import or_errors
from apps.api.schemas import Created, InstanceOut, Listing, Page
from apps.backfills import services
from apps.backfills.models import Backfill
from apps.backfills.preview import preview
from apps.projects.access import load, load_project, signed_in
from apps.projects.models import Project, Role
from apps.runs.models import Instance, State

router = Router(tags=["Backfills"])
BACKFILLS = Backfill.objects.select_related("project").prefetch_related("groups")


class InstanceFilter(Page):
    state: State | None = None


@router.post("/projects/{project}/backfills", response=or_errors(Created | PreviewOut))
def create_backfill(request: HttpRequest, project: str, body: BackfillIn) -> Created | PreviewOut:
    """Run submitted tasks for past dates. With `preview`, nothing is made."""
    user = signed_in(request)
    asked = request_from(user, load_project(user, project, Role.OPERATOR), body)
    if body.preview:
        return PreviewOut.of(preview(user, asked))
    return Created(id=services.create_backfill(user=user, request=asked, key=body.key).pk)


@router.get("/projects/{project}/backfills", response=or_errors(Listing[BackfillOut]))
def list_backfills(request: HttpRequest, project: str, query: Query[Page]) -> Listing[BackfillOut]:
    """Those that start in the project, newest first."""
    backfills = BACKFILLS.filter(project=load_project(request.user, project))
    page = backfills.order_by("-pk")[query.offset :][: query.limit]
    return Listing[BackfillOut](items=[BackfillOut.of(b) for b in page], count=backfills.count())


@router.get("/backfills/{int:backfill_id}", response=or_errors(BackfillOut))
def get_backfill(request: HttpRequest, backfill_id: int) -> BackfillOut:
    return BackfillOut.of(load(request.user, BACKFILLS, pk=backfill_id))


@router.get("/backfills/{int:backfill_id}/instances", response=or_errors(Listing[InstanceOut]))
def list_backfill_instances(
    request: HttpRequest, backfill_id: int, query: Query[InstanceFilter]
) -> Listing[InstanceOut]:
    """Those made so far in projects that you may see, in the order in which they were made."""
    backfill = load(request.user, Backfill.objects.all(), pk=backfill_id)
    steps = backfill.steps.all()
    if hidden := list(backfill.projects.exclude(pk__in=Project.objects.open_to(request.user))):
        steps = steps.exclude(workflow__project__in=hidden)
    instances = Instance.objects.filter(run__in=steps.values("run"))
    if query.state:
        instances = instances.filter(state=query.state)
    rows = query.rows(instances, InstanceOut.COLUMNS, "run_id", "pk")
    items = [InstanceOut.of(row) for row in rows]
    return Listing[InstanceOut](items=items, count=instances.count())


def _operated(request: HttpRequest, backfill_id: int) -> Backfill:
    return load(request.user, Backfill.objects.all(), Role.OPERATOR, pk=backfill_id)


@router.post("/backfills/{int:backfill_id}/stop", response=or_errors(BackfillOut))
def stop_backfill(request: HttpRequest, backfill_id: int) -> BackfillOut:
    """Ends what is running, and nothing new starts."""
    services.stop(user=signed_in(request), backfill=_operated(request, backfill_id))
    return get_backfill(request, backfill_id)


@router.post("/backfills/{int:backfill_id}/pause", response=or_errors(BackfillOut))
def pause_backfill(request: HttpRequest, backfill_id: int) -> BackfillOut:
    """Dates that have begun go on to their end, and no other begins."""
    services.pause(user=signed_in(request), backfill=_operated(request, backfill_id))
    return get_backfill(request, backfill_id)


@router.post("/backfills/{int:backfill_id}/resume", response=or_errors(BackfillOut))
def resume_backfill(request: HttpRequest, backfill_id: int) -> BackfillOut:
    services.resume(user=signed_in(request), backfill=_operated(request, backfill_id))
    return get_backfill(request, backfill_id)


@router.post("/backfills/{int:backfill_id}/rerun", response=or_errors(BackfillOut))
def rerun_backfill(request: HttpRequest, backfill_id: int) -> BackfillOut:
    """Reruns its failures. A group that they held goes on once they succeed."""
    services.rerun_failures(user=signed_in(request), backfill=_operated(request, backfill_id))
    return get_backfill(request, backfill_id)
