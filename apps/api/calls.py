"""The calls under /api/v1. Each checks the role, calls one service, and shapes the reply."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from ninja import Body, Query, Router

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
from apps.runs.models import Instance, LogChunk, Run, Trigger
from apps.runs.reruns import RerunChoice
from apps.runs.triggers import trigger_run
from apps.studio.apply import Applied, apply_document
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
RUNS = Run.objects.select_related("workflow").defer("workflow__draft", "workflow__eras")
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
    workflows = Workflow.objects.filter(project__name=project, deleted_at=None)
    found = load(request.user, workflows, Role.OPERATOR, name=workflow)
    zone = load_plan(found.version_id).settings.timezone if found.version_id else "UTC"
    plan_time = parse_plan_time(body.plan_time, zone) if body.plan_time else None
    user = signed_in(request)
    return Created(
        id=trigger_run(user=user, workflow=found, plan_time=plan_time, values=body.params).pk
    )


@router.get("/projects/{project}/runs", response=or_errors(Listing[RunOut]), tags=["Runs"])
def list_runs(request: HttpRequest, project: str, query: Query[RunFilter]) -> Listing[RunOut]:
    """Newest first."""
    wanted = {"workflow__name": query.workflow, "state": query.state, "trigger": query.trigger}
    runs = Run.objects.filter(
        project=load_project(request.user, project), **{k: v for k, v in wanted.items() if v}
    )
    # Ids alone come from the index, so a deep page skips no whole rows.
    ids = list(runs.order_by("-pk").values_list("pk", flat=True)[query.offset :][: query.limit])
    page = RUNS.filter(pk__in=ids).order_by("-pk")
    return Listing[RunOut](items=[RunOut.of(r) for r in page], count=runs.count())


@router.get("/runs/{int:run_id}", response=or_errors(RunOut), tags=["Runs"])
def get_run(request: HttpRequest, run_id: int) -> RunOut:
    run = load(request.user, RUNS, pk=run_id)
    return RunOut.of(run)


@router.post("/runs/{int:run_id}/stop", response=or_errors(RunOut), tags=["Runs"])
def stop_run(request: HttpRequest, run_id: int) -> RunOut:
    """The run shows `stopped` once all its processes and queries have ended."""
    run = load(request.user, RUNS, Role.OPERATOR, pk=run_id)
    repair.act(user=signed_in(request), run=run, action=repair.Action.STOP)
    return get_run(request, run_id)


@router.post("/runs/{int:run_id}/rerun", response=or_errors(RunOut), tags=["Runs"])
def rerun(request: HttpRequest, run_id: int, body: Body[RerunIn] = PLAIN_RERUN) -> RunOut:
    """The run keeps its id, and earlier attempts stay readable."""
    run = load(request.user, RUNS, Role.OPERATOR, pk=run_id)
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
    run = load(request.user, RUNS, pk=run_id)
    page = run.instances.order_by("pk")[query.offset :][: query.limit]
    items = [InstanceOut.of(instance, run) for instance in page]
    return Listing[InstanceOut](items=items, count=run.instances.count())


@router.get("/instances/{int:instance_id}", response=or_errors(InstanceDetail), tags=["Instances"])
def get_instance(request: HttpRequest, instance_id: int) -> InstanceDetail:
    instances = Instance.objects.select_related("run__workflow", "attempt")
    instance = load(request.user, instances, pk=instance_id)
    run, attempt = instance.run, instance.attempt
    fields = dict(InstanceOut.of(instance, run))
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
