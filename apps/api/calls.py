"""The calls under /api/v1. Each checks the role, calls one service, and shapes the reply."""

from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from ninja import Body, Query, Router

from apps.api.schemas import (
    Created,
    Errors,
    EvalIn,
    EvalOut,
    InstanceDetail,
    InstanceOut,
    Listing,
    Page,
    RerunIn,
    RunFilter,
    RunOut,
    TriggerIn,
)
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
from apps.studio.models import Workflow
from apps.studio.plans import load_plan
from apps.studio.project_document import ProjectDocument

router = Router()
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
) -> Applied:
    """Create or update what the document names, and submit it: all or nothing."""
    return apply_document(
        user=signed_in(request),
        document=body,
        prune=prune,
        overwrite_drafts=overwrite_drafts,
        confirm_table_changes=confirm_table_changes,
    )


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
    return InstanceDetail(
        **fields,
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
    return HttpResponse("".join(chunks.values_list("text", flat=True)), "text/plain; charset=utf-8")
