"""The calls under /api/v1. Each checks the role, calls one service, and shapes the reply."""

from typing import Any

from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from ninja import Body, Query, Router

from apps import statements
from apps.api.authentication import TokenAuth
from apps.api.schemas import (
    Created,
    Errors,
    EvalIn,
    EvalOut,
    Exported,
    InstanceDetail,
    InstanceOut,
    Listing,
    LogCursor,
    LogTail,
    Page,
    RerunIn,
    RunFilter,
    RunOut,
    TriggerIn,
)
from apps.errors import Refused
from apps.params.context import Context
from apps.params.times import check_timezone, parse_plan_time
from apps.params.values import evaluate
from apps.projects.access import load, load_project, require_role, signed_in
from apps.projects.models import Role
from apps.runs import repair
from apps.runs.models import ORDER_IN_RUN, Attempt, Instance, LogChunk, Run, Trigger
from apps.runs.reruns import RerunChoice
from apps.runs.triggers import trigger_run
from apps.runs.views.history.listing import matching_runs
from apps.studio.applied import Applied
from apps.studio.apply import apply_document
from apps.studio.export import Exporter, unsubmitted_ids
from apps.studio.models import Workflow
from apps.studio.plans import load_plan
from apps.studio.project_document import ProjectDocument
from apps.upkeep.retention import expiry_of

# Set in a request's WSGI environment by a command in this process. No header can become this key.
FROM_A_COMMAND = "dateloom.command"
CHUNKS_A_TAIL = 50
PLAIN_TEXT = "text/plain; charset=utf-8"


def from_a_command(request: HttpRequest) -> bool:
    return request.META.get(FROM_A_COMMAND) is True


router = Router(auth=[from_a_command, TokenAuth()])
# What a call with no body means.
PLAIN_TRIGGER, PLAIN_RERUN = TriggerIn(), RerunIn()


def or_errors(reply: object) -> dict[object, object]:
    return {200: reply, frozenset({401, 403, 404, 422, 429}): Errors}


@router.post("/eval", response=or_errors(EvalOut), tags=["Parameters"])
def evaluate_value(request: HttpRequest, body: EvalIn) -> EvalOut:
    """What a parameter's value would be at a plan time."""
    zone = check_timezone(body.timezone)
    plan_time = parse_plan_time(body.plan_time, zone) if body.plan_time else timezone.now()
    return EvalOut(value=evaluate(body.value, Context(plan_time, zone)))


@router.post("/apply", response=or_errors(Applied), tags=["Projects"])
def apply(
    request: HttpRequest,
    body: ProjectDocument,
    prune: bool = False,
    overwrite_drafts: bool = False,
    confirm_table_changes: bool = False,
    dry_run: bool = False,
) -> Applied | HttpResponse:
    """Create or update what the document names, and submit it: all or nothing."""
    try:
        return apply_document(
            user=signed_in(request),
            document=body,
            prune=prune,
            overwrite_drafts=overwrite_drafts,
            confirm_table_changes=confirm_table_changes,
            dry_run=dry_run,
        )
    except Refused as refusal:
        errors = [{"message": p.message, "line": p.line, "field": p.name} for p in refusal.problems]
        given = [{key: value for key, value in error.items() if value} for error in errors]
        return JsonResponse({"errors": given}, status=422)


@router.get("/projects/{project}/export", response=or_errors(Exported), tags=["Projects"])
def export(request: HttpRequest, project: str, drafts: bool = False) -> Exported:
    """The project's document, as it is submitted or as its drafts have it. It holds no secret."""
    user = signed_in(request)
    exporter = Exporter(user, load_project(user, project), drafts=drafts)
    pending = unsubmitted_ids(exporter.project, exporter.live)
    names = [workflow.name for workflow in exporter.live if workflow.pk in pending]
    return Exported(document=exporter.document(), unsubmitted=names)


@router.post(
    "/projects/{project}/workflows/{workflow}/runs", response=or_errors(Created), tags=["Runs"]
)
def trigger(
    request: HttpRequest, project: str, workflow: str, body: Body[TriggerIn] = PLAIN_TRIGGER
) -> Created:
    """Start a manual run of the submitted version."""
    project_id = load_project(request.user, project, Role.OPERATOR).pk
    named = statements.select(Workflow, {"project": project_id, "name": workflow})
    if (found := next((each for each in named if not each.deleted_at), None)) is None:
        raise Http404
    zone = load_plan(found.version_id).settings.timezone if found.version_id else "UTC"
    plan_time = parse_plan_time(body.plan_time, zone) if body.plan_time else None
    user = signed_in(request)
    return Created(
        id=trigger_run(user=user, workflow=found, plan_time=plan_time, values=body.params).pk
    )


@router.get("/projects/{project}/runs", response=or_errors(Listing[RunOut]), tags=["Runs"])
def list_runs(request: HttpRequest, project: str, query: Query[RunFilter]) -> Listing[RunOut]:
    """Newest first."""
    found = load_project(request.user, project)
    equal = query.model_dump(include={"state", "trigger"}, exclude_none=True)
    if query.workflow:
        # Deleted workflows may have had the name too.
        named = found.workflows.filter(name=query.workflow).values_list("pk", flat=True)
        runs = Run.objects.filter(workflow__in=list(named), **equal)
    else:
        runs = matching_runs(found, None, **equal)
    items = [RunOut.of(row) for row in query.rows(runs, RunOut.COLUMNS, "-pk")]
    return Listing[RunOut](items=items, count=runs.count())


@statements.built_once
def _run_row(run_id: int) -> QuerySet[Run, Any]:
    return Run.objects.filter(pk=run_id).values_list("project", *RunOut.COLUMNS)


@router.get("/runs/{int:run_id}", response=or_errors(RunOut), tags=["Runs"])
def get_run(request: HttpRequest, run_id: int) -> RunOut:
    # Clients poll this while the worker beside it needs the processor.
    for project_id, *row in _run_row(run_id) if run_id < 2**63 else ():
        require_role(request.user, project_id, Role.VIEWER)
        return RunOut.of(row)
    raise Http404


@router.post("/runs/{int:run_id}/stop", response=or_errors(RunOut), tags=["Runs"])
def stop_run(request: HttpRequest, run_id: int) -> RunOut:
    """The run shows `stopped` once all its processes and queries have ended."""
    run = load(request.user, Run.objects.all(), Role.OPERATOR, pk=run_id)
    repair.act(user=signed_in(request), run=run, action=repair.Action.STOP)
    return get_run(request, run_id)


@router.post("/runs/{int:run_id}/rerun", response=or_errors(RunOut), tags=["Runs"])
def rerun(request: HttpRequest, run_id: int, body: Body[RerunIn] = PLAIN_RERUN) -> RunOut:
    """The run keeps its id, and earlier attempts stay readable."""
    run = load(request.user, Run.objects.all(), Role.OPERATOR, pk=run_id)
    if run.origin == Trigger.TEMPORARY:
        require_role(request.user, run.project_id, Role.DEVELOPER)
    choice = RerunChoice(
        only_failed=body.only_failed, latest=body.version == "latest", repeat_all=body.repeat_all
    )
    repair.rerun(user=signed_in(request), run=run, choice=choice)
    return get_run(request, run_id)


@router.get(
    "/runs/{int:run_id}/instances", response=or_errors(Listing[InstanceOut]), tags=["Instances"]
)
def list_instances(request: HttpRequest, run_id: int, query: Query[Page]) -> Listing[InstanceOut]:
    """Upstream tasks first."""
    instances = load(request.user, Run.objects.only("project"), pk=run_id).instances.all()
    rows = query.rows(instances, InstanceOut.COLUMNS, ORDER_IN_RUN)
    items = [InstanceOut.of(row) for row in rows]
    return Listing[InstanceOut](items=items, count=instances.count())


@router.get("/instances/{int:instance_id}", response=or_errors(InstanceDetail), tags=["Instances"])
def get_instance(request: HttpRequest, instance_id: int) -> InstanceDetail:
    instance = load(request.user, Instance.objects.only("project"), pk=instance_id)
    *row, attempt_id = Instance.objects.values_list(*InstanceOut.COLUMNS, "attempt").get(
        pk=instance_id
    )
    fields, attempt = dict(InstanceOut.of(row)), Attempt.objects.filter(pk=attempt_id or 0).first()
    if attempt is None:
        return InstanceDetail(**fields)
    expiry = expiry_of(attempt.pk)
    return InstanceDetail(
        **fields,
        log_expired_at=expiry.log_at,
        results_expired_at=expiry.results_at,
        child_run=Run.objects.filter(parent=instance).values_list("pk", flat=True).first(),
        script=attempt.script,
        error=attempt.error,
        outputs={output["name"]: output["value"] for output in attempt.outputs},
        results=list(attempt.results.order_by("pk").values_list("data", flat=True)),
        params=attempt.params,
    )


@router.get(
    "/instances/{int:instance_id}/log",
    tags=["Instances"],
    openapi_extra={"responses": {200: {"description": "OK", "content": {"text/plain": {}}}}},
)
def get_log(request: HttpRequest, instance_id: int) -> HttpResponse:
    """The newest attempt's log, as plain text."""
    instance = load(request.user, Instance.objects.all(), pk=instance_id)
    chunks = LogChunk.objects.filter(attempt=instance.attempt_id or 0).order_by("pk")
    if text := "".join(chunks.values_list("text", flat=True)):
        return HttpResponse(text, PLAIN_TEXT)
    return _expired(instance) or HttpResponse("", PLAIN_TEXT)


@router.get(
    "/instances/{int:instance_id}/log/tail",
    response=or_errors(LogTail) | {410: Errors},
    tags=["Instances"],
)
def get_log_tail(
    request: HttpRequest, instance_id: int, query: Query[LogCursor]
) -> LogTail | HttpResponse:
    """The newest attempt's log in pieces. With `after`, it goes on through later attempts."""
    instance = load(request.user, Instance.objects.all(), pk=instance_id)
    if query.after:
        chunks = LogChunk.objects.filter(attempt__instance=instance, pk__gt=query.after)
    else:
        chunks = LogChunk.objects.filter(attempt=instance.attempt_id or 0)
    texts = dict(chunks.order_by("pk").values_list("pk", "text")[:CHUNKS_A_TAIL])
    if not (texts or query.after) and (gone := _expired(instance)):
        return gone
    more = len(texts) == CHUNKS_A_TAIL
    return LogTail(text="".join(texts.values()), next=max(texts, default=query.after), more=more)


def _expired(instance: Instance) -> HttpResponse | None:
    notice = expiry_of(instance.attempt_id).log_notice
    return JsonResponse({"errors": [{"message": notice}]}, status=410) if notice else None
