"""What to ask of the large install: each address on its largest objects, then its hard cases."""

from collections.abc import Iterator
from datetime import timedelta

from apps.projects.models import Project
from apps.runs.models import Result, Trigger
from benchmarks.install import PROJECT
from benchmarks.install.definitions import CORE
from tests.pages.addresses import ADDRESSES, named_routes, path_of

# They are not lists, or take as long as a data source or the whole project makes them.
UNTIMED = {
    "export": "the whole project",
    "catalog_table": "a data source",
    "catalog_sample": "a data source",
    "dataset_rows": "a data source",
    "dataset_sample": "a data source",
    "dataflow_check": "a data source",
    "dataflow_columns": "a data source",
    "dataflow_sample": "a data source",
    "table_physical": "a data source",
    "export_result": "a download",
    "forgot_password": "a mail server",
    "oidc_start": "a provider",
    "oidc_callback": "a provider",
    "oidc_connect": "a provider",
    "oidc_disconnect": "a provider",
}
# An address, and queries that replace its own. `object=other` puts another object in its path.
HARD_CASES = """
runs              ?before={old_run} ?after={old_run} ?state=failed ?state=waiting
runs              ?trigger=temporary ?trigger=parent ?state=blocked&trigger=manual
runs              ?state=succeeded&trigger=parent ?workflow={hourly} ?from=2001-01-01&state=waiting
runs              ?workflow={hourly}&state=waiting ?workflow={hourly}&trigger=parent
runs              ?from={old_day}&to={day} ?from=2001-01-01&to=2001-01-02
runs              ?from=2001-01-01&trigger=parent ?from=2001-01-01&state=succeeded&trigger=parent
run               ?page=3 ?state=failed ?q=nowhere ?tab=graph ?tab=gantt ?tab=parameters
run               run=waiting_run run=blocked_run
instance          failed=waiting failed=instance
overview          ?days=3 ?days=7
workflows         ?page=20 ?q=orders ?q=nowhere
workflow_grid     ?page=3 ?before={old_run} ?q=nowhere workflow=hourly
task_history      task=hourly_task
slot_calendar     ?task={task} ?workflow={hourly} ?workflow={workflow}&until={old_day:%Y-%m}
slot_day          ?workflow={workflow}&day={day} ?workflow={hourly}&day={day}
backfills         ?page=2 ?q=core ?q=nowhere
backfill          ?page=3&dates=2 ?tab=graph ?tab=added backfill=small_backfill
pick_for_backfill ?q=orders ?q=nowhere
new_backfill      ?task={task}
find              ?q= ?q=l ?q=orders_80+load ?q=nowhere ?q=/sum(amount) ?q=/nowhere
find              ?q=@t_load ?q=%23{run} ?q=core+{day} ?q={day}
find_upstreams    ?q=l ?q=nowhere
lineage           ?task={task} ?task={task}&depth=10 ?q=nowhere
lineage_search    ?q=t_load ?q=nowhere
workflow_versions ? ?from=1&to=3
delete_global     ?name=test_city
approvals         ?show=closed
audit             ?after={old_event} ?action=run.trigger ?action=backfill.create ?user=viewer
audit             ?user=ann&action=backfill.create ?first=2001-01-01&last=2001-01-01
audit             ?q=core ?q=nowhere
site_audit        ?after={old_event} ?project=labs ?user=viewer ?q=nowhere
list_runs         ?limit=1000 ?offset=50000 ?state=failed ?state=succeeded&offset=50000
list_runs         ?trigger=parent ?state=succeeded&trigger=parent ?workflow=core
list_runs         ?workflow=nowhere ?workflow=core&state=succeeded&trigger=scheduled
list_instances    ?limit=1000 ?offset=400
list_backfill_instances ?offset=90000 ?state=failed ?state=running ?state=succeeded&offset=90000
"""


def objects() -> dict[str, object]:
    """By the names that tests/pages/addresses.py uses, and a few more."""
    project = Project.objects.get(name=PROJECT)
    core = project.workflows.get(name=CORE)
    nights = core.runs.filter(trigger=Trigger.SCHEDULED).order_by("pk")
    run, old_run = nights.last(), nights.first()
    assert run and old_run
    instances = run.instances.filter(task__kind="sql").order_by("pk")
    instance, last = instances.earliest("pk"), instances.latest("pk")
    failed = project.runs.filter(state="failed").latest("pk").instances.filter(state="failed")[0]
    waiting_run = project.runs.filter(state="waiting").last() or run
    hourly = project.workflows.filter(runs__period__endswith="Z").order_by()[:1].get()
    result = Result.objects.filter(attempt__instance__project=project).order_by("-pk")[0]
    request = project.requests.latest("pk")
    edge = project.workflows.filter(links__target=core).order_by("pk")[0].links.all()[0]
    spare, member = project.sources.get(name="spare"), project.members.latest("pk")
    channel = project.channels.earliest("pk")
    found = {
        "workflow": core,
        "task": edge.target_task,
        "follower": edge.task,
        "child": last.task,
        "hourly": hourly,
        "hourly_task": hourly.tasks.first(),
        **{task.name: task for task in project.tasks.filter(workflow__name="defined")},
        "folder": core.folder,
        "run": run,
        "old_run": old_run,
        "waiting_run": waiting_run,
        "blocked_run": project.runs.filter(state="blocked").last() or run,
        "instance": instance,
        "waiting": waiting_run.instances.last(),
        "failed": failed,
        "failed_attempt": failed.attempt,
        "attempt": result.attempt,
        "result": result,
        "backfill": core.backfills.earliest("pk"),
        "small_backfill": project.backfills.earliest("pk"),
        "request": request,
        "part": request.parts.first(),
        "source": project.sources.get(name="warehouse"),
        "spare_source": spare,
        "share": spare.shares.first(),
        "member": member,
        "user": member.user,
        "channel": channel,
        "alert": channel.alerts.last(),
        "old_event": project.events.order_by("at")[100],
    }
    return {name: each.pk for name, each in found.items() if each} | {
        "day": run.business_date,
        "old_day": run.business_date - timedelta(days=60),
        "shelf": "business_filters",
        "language": "en",
    }


def visits() -> Iterator[tuple[str, str]]:
    """Each address's name and path. Forms for objects that the install lacks are left out."""
    ids, cases = objects(), [line.split() for line in HARD_CASES.strip().splitlines()]
    for name, route in named_routes():
        address = ADDRESSES.get(name)
        if not address or address.least["GET"] in ("-", "nobody") or name in UNTIMED:
            continue
        if not ids.keys() >= set(address.objects):
            continue
        path = path_of(name, route, ids, PROJECT)
        yield name, path
        for case in (case for row in cases if row[0] == name for case in row[1:]):
            if case.startswith("?"):
                yield name, path.partition("?")[0] + case.format(**ids)
            else:
                usual, other = case.split("=")
                yield name, path_of(name, route, ids | {usual: ids[other]}, PROJECT)
