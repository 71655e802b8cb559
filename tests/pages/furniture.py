"""One real object of each kind that an address can name. Their texts hold markup and a secret."""

from django.utils import timezone

from apps.alerts import services as alerts
from apps.alerts.models import Channel, Kind, Rule
from apps.environments.services import create_environment
from apps.projects import audit
from apps.projects.models import Project, User
from apps.projects.resets import issue_reset
from apps.sources.sharing import share
from apps.studio import drafts, folders, tree
from apps.studio.approvals import require_approval
from apps.studio.changes import list_changes
from apps.studio.submit import submit
from tests.backfills.driving import DAILY, start
from tests.engine import flow, instance, noop, shell, sql
from tests.flows.building import dataflow, read, step

SECRET = "tangerine-9000"
MARKUP = "<img src=x>"
KEY = {"name": "key", "value": SECRET, "secret": True}
TABLE = {
    "kind": "dimension",
    "name": "dim_order",
    "from": "orders",
    "key": ["id"],
    "fields": ["id"],
}


def submit_workflows(engine):
    script = f"create table orders as select 1 as id; select '${{url}}' as \"{MARKUP}\", '${{own}}'"
    rows = [{"name": "url", "value": "https://${key}@host"}, KEY | {"name": "own"}]
    failing = shell("child", f"echo '{MARKUP}' ${{key}}; ls ${{key}}", after=[MARKUP])
    engine.apply(
        flow(MARKUP, sql(MARKUP, script, params=rows), failing, schedule=DAILY, params=[KEY]),
        flow("later", noop("follower", after=[f"{MARKUP}.{MARKUP}"]), noop("gone"), schedule=DAILY),
        flow(
            "defined",
            {"name": "table", "kind": "table", "table": TABLE},
            {"name": "dataset", "kind": "dataset", "dataset": "sold"},
            dataflow(
                "warehouse",
                read("orders", "id", name="rows"),
                step("out", "output", "rows"),
                name="dataflow",
            ),
        ),
        flow("old", noop("old")),
        params=[KEY],
        datasets=[
            {"name": "sold", "description": MARKUP, "source": "warehouse", "table": "orders"}
        ],
        business_filters=[{"name": "paid", "description": MARKUP, "condition": "id > 0"}],
    )


def furnish(engine, people, hook_url):
    """Returns what goes into addresses, by the names that `addresses.py` uses."""
    project, admin, root = engine.project, engine.user, people["root"]
    submit_workflows(engine)
    run, workflow = engine.run(MARKUP), engine.workflow(MARKUP)
    succeeded, failed = instance(run, MARKUP), instance(run, "child")
    objects = {
        name: engine.task(name) for name in ("child", "follower", "table", "dataset", "dataflow")
    }
    objects |= {"deleted_task": engine.task("gone"), "deleted_workflow": engine.workflow("old")}
    tree.delete_task(user=admin, task=objects["deleted_task"])
    tree.delete_workflows(user=admin, workflows=[objects["deleted_workflow"]])

    child = objects["child"]
    drafts.save_script(
        user=admin, task=child, script=f"echo '{MARKUP}'", base_revision=child.script_revision
    )
    require_approval(user=admin, project=project, on=True)
    ticked = {change.key: change.digest for change in list_changes(workflow)}
    request = submit(user=admin, workflow=workflow, ticked=ticked, note=MARKUP)

    channel, rule = Channel(project=project), Rule(project=project)
    alerts.save_channel(user=admin, channel=channel, name=MARKUP, address=f"{hook_url}/{SECRET}")
    alerts.save_rule(user=admin, rule=rule, channel=channel)
    spare = project.sources.create(name=MARKUP, kind="sqlite", connection={"path": "spare.db"})
    share(user=root, source=spare, project=Project.objects.create(name="neighbour"))
    user = User.objects.create_user("colleague")
    objects |= {
        "workflow": workflow,
        "task": engine.task(MARKUP),
        "folder": folders.create_folder(user=admin, project=project, name=MARKUP, parent=None),
        "run": run,
        "instance": succeeded,
        "attempt": succeeded.attempt,
        "result": succeeded.attempt.results.last(),
        "failed": failed,
        "failed_attempt": failed.attempt,
        "backfill": start(engine, MARKUP),
        "request": request,
        "part": request.parts.get(),
        "channel": channel,
        "rule": rule,
        "alert": channel.alerts.create(kind=Kind.TEST, subject=MARKUP, error=MARKUP),
        "source": project.sources.get(name="warehouse"),
        "spare_source": spare,
        "share": spare.shares.get(),
        "user": user,
        "member": project.members.create(user=user, role=1),
        "environment": create_environment(actor=root, name="plain", text=f"# {MARKUP}"),
    }
    # Else a new edit of a draft would count as part of the one above.
    project.events.update(at=timezone.now() - audit.EDITING)
    return {name: found.pk for name, found in objects.items()} | {
        "workflow_name": MARKUP,
        "shelf": "business_filters",
        "language": "en",
        "reset_key": issue_reset(actor=None, user=user).split("/")[-2],
    }
