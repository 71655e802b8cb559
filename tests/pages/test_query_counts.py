"""No address asks the database more often because there is more to show."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.alerts import services as alerts
from apps.alerts.models import Kind, Rule
from apps.projects.models import Project, Role, User
from apps.projects.tokens import issue_token
from apps.studio import specs, tree
from apps.studio.approvals import require_approval
from apps.studio.changes import list_changes
from apps.studio.submit import submit
from tests.alerts.receiver import Hook
from tests.backfills.driving import DAILY, start
from tests.engine import flow, noop, params, sql
from tests.pages.addresses import ADDRESSES, named_routes, path_of
from tests.pages.furniture import MARKUP, furnish

UPSTREAM = f"{MARKUP}.{MARKUP}"
# These ask a data source, which takes a process.
OF_SOURCES = ("catalog_", "dataset_rows", "dataset_sample", "table_physical", "export_result")
OF_SOURCES += ("dataflow_check", "dataflow_columns", "dataflow_sample")


def grow(engine, *names):
    """One more of everything for each name. Returns objects that are larger than before."""
    project, user, workflow = engine.project, engine.user, engine.workflow(MARKUP)
    require_approval(user=user, project=project, on=False)
    for name in names:
        reading = sql(name, f"insert into {name} select ${{key}} from orders", after=[UPSTREAM])
        engine.apply(
            flow(name, reading, noop("next", after=[name]), schedule=DAILY, folder=name),
            params=params(**{name: "1"}),
            datasets=[{"name": name, "source": "warehouse", "table": "orders"}],
            business_filters=[{"name": name, "condition": "id > 1"}],
        )
        tree.create_task(user=user, workflow=workflow, name=name, kind=specs.Kind.NOOP)
        engine.trigger(name)
        start(engine, name)
        engine.pretend(failing=[name])
        engine.trigger(name)
        project.members.create(user=User.objects.create(username=name), role=Role.VIEWER)
        project.sources.create(name=name, kind="sqlite", connection={"path": "more.db"})
        channel = project.channels.first()
        channel.alerts.create(kind=Kind.TEST, subject=name)
        alerts.save_rule(user=user, rule=Rule(project=project), channel=channel)
        Project.objects.create(name=name)
    ticked = {change.key: change.digest for change in list_changes(workflow)}
    submit(user=user, workflow=workflow, ticked=ticked, note="More tasks")
    run, backfill = engine.trigger(MARKUP), start(engine, MARKUP, 11, 10 + len(names))
    engine.pretend(failing=["child"])
    return {"run": run.pk, "backfill": backfill.pk}


def paths_of(ids):
    return {
        name: path_of(name, route, ids | {"own_token": 1}, "shop")
        for name, route in named_routes()
        if ADDRESSES[name].least["GET"] not in ("-", "anyone") and not name.startswith(OF_SOURCES)
    }


def queries_of(client, paths):
    found = {}
    for name, path in paths.items():
        with CaptureQueriesContext(connection) as queries:
            assert client.get(path).status_code < 500, path
        found[name] = [query["sql"] for query in queries]
    return found


def test_every_address_makes_as_many_queries_in_a_larger_project(engine, people, visit):
    with Hook() as hook:
        ids = furnish(engine, people, hook.url)
    client = visit("root")
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {issue_token(people['root'])}"
    client.defaults["HTTP_X_REQUESTED_WITH"] = "test"
    few = queries_of(client, paths_of(ids | grow(engine, "img1")))
    paths = paths_of(ids | grow(engine, "img2", "img3", "img4"))
    many = queries_of(client, paths)
    # A first request may also fill a cache.
    grown = {name: paths[name] for name in paths if len(many[name]) > len(few[name])}
    for name, queries in queries_of(client, grown).items():
        assert len(queries) <= len(few[name]), "\n".join([name, *queries])
