import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from apps.executors.job import OutputSpec
from apps.projects.models import AuditEvent, Project, Role
from apps.runs import leases
from apps.studio import drafts, tree
from apps.studio.changes import list_changes
from apps.studio.specs import Edge, Kind
from apps.studio.submit import submit


@pytest.fixture
def make(project, people):
    def make_task(place, name, schedule=None, kind=Kind.SQL, project=project):
        user = people["root"]
        workflow = project.workflows.filter(name=place).first() or tree.create_workflow(
            user=user, project=project, name=place
        )
        task = tree.create_task(user=user, workflow=workflow, name=name, kind=kind)
        if schedule:
            drafts.set_schedule(user=user, workflow=workflow, schedule=schedule)
            ticked = {change.key: change.digest for change in list_changes(workflow)}
            submit(user=user, workflow=workflow, ticked=ticked)
        return task

    return make_task


@pytest.fixture
def task(make):
    return make("daily", "report", "0 2 * * *")


def url(task, name="task_settings", *rest):
    return reverse(name, args=["shop", task.pk, *rest])


def send(client, task, **fields):
    answer = client.post(url(task), {"sent": list(fields), **fields}).json()
    task.refresh_from_db()
    return answer["errors"]


@pytest.mark.parametrize(
    ("field", "typed", "setting", "stored"),
    [
        ("retries", " 3 ", "retries", 3),
        ("retry_delay", "1H 30m", "retry_delay", 5400),
        ("timeout", "90", "timeout", 90),
        ("timeout", "", "timeout", None),
        ("queue", "", "queue", "default"),
        ("mode", "dry_run", "mode", "dry_run"),
        ("not_repeatable", "on", "repeatable", False),
        ("autocommit", "on", "autocommit", True),
        ("produces", "dw.a，dw.b; dw.a", "produces", ("dw.a", "dw.b")),
    ],
)
def test_one_field_is_saved_and_the_others_stay(visit, task, field, typed, setting, stored):
    client = visit("developer")
    send(client, task, exclusive="on")
    before = task.settings
    assert send(client, task, **{field: typed}) == []
    assert task.settings == before.model_copy(update={setting: stored})


@pytest.mark.parametrize(
    "fields",
    [{"retries": "101"}, {"timeout": "soon"}, {"timeout": "8d"}, {"queue": "a b"}, {"owner": "0"}],
)
def test_a_refusal_names_its_field(visit, task, fields):
    assert [error["name"] for error in send(visit("developer"), task, **fields)] == list(fields)
    assert task.is_submitted


def test_the_owner_changes_without_a_submit(visit, people, task):
    send(visit("developer"), task, owner=people["viewer"].pk)
    assert (task.owner, task.is_submitted) == (people["viewer"], True)


def test_a_subworkflow_task_chooses_its_workflow(visit, make, task):
    starter = make("main", "start", kind=Kind.SUBWORKFLOW)
    client = visit("developer")
    assert send(client, starter, child_id=starter.workflow_id)
    assert not send(client, starter, child_id=task.workflow_id)
    assert starter.settings.child_id == task.workflow_id


def test_variables_are_saved_together_and_refused_by_row(visit, task):
    client = visit("developer")
    rows = {"variable": ["total", ""], "output": ["2", ""], "column": ["n", ""], "default": ["0"]}
    send(client, task, group="variables", **rows)
    assert task.settings.outputs == (OutputSpec(name="total", output=2, column="n", default="0"),)
    errors = send(client, task, group="variables", variable=["a", "a", "b"], output=["", "", "x"])
    assert [error["name"] for error in errors] == ["variable#1", "output#2"]
    send(client, task, group="variables")
    assert task.settings.outputs == ()


def test_other_projects_show_only_to_their_readers(visit, people, make, task):
    crm = Project.objects.create(name="crm")
    upstream = make("contacts", "leads", "0 1 * * *", project=crm)
    client = visit("developer")
    assert "leads" not in client.get(url(task, "find_upstreams"), {"q": "lead"}).text
    assert client.post(url(task, "add_upstream", upstream.pk)).status_code == 422

    drafts.add_edge(user=people["root"], task=task, edge=Edge(task_id=upstream.pk))
    difference = reverse("change_difference", args=["shop", task.workflow_id, task.pk])
    assert "leads" not in client.get(url(task)).text + client.get(difference).text
    assert client.get(url(task, "upstream_window", upstream.pk)).status_code == 404

    crm.members.create(user=people["developer"], role=Role.VIEWER)
    assert "crm / contacts / leads" in client.get(url(task)).text


def test_search_puts_the_nearest_first_and_knows_output_names(visit, make, task):
    far, _ = make("other", "load_a"), make("daily", "load_b")
    client = visit("developer")
    send(client, far, produces="dw.orders")

    def found(text):
        matches = client.get(url(task, "find_upstreams"), {"q": text}).context["matches"]
        return [match.name for match, _ in matches]

    assert found("LOAD") == ["load_b", "load_a"]
    assert found("other.load") == found("dw.orders") == ["load_a"]


def test_edges_are_added_and_removed_and_a_cycle_is_refused(visit, make, task):
    load = make("daily", "load")
    client = visit("developer")
    client.post(url(task, "add_upstream", load.pk))
    assert "own previous period" in client.post(url(task, "add_upstream", task.pk)).json()["html"]
    [error] = client.post(url(load, "add_upstream", task.pk)).json()["errors"]
    assert "load → report → load" in error["message"]
    client.post(url(task, "remove_upstream", task.pk) + "?previous=1")
    task.refresh_from_db()
    assert task.settings.after == (Edge(task_id=load.pk),)


def test_a_window_is_tried_on_a_sample_date_and_saved(visit, make, task):
    hourly = make("hourly", "load", "0 * * * *")
    client, window = visit("developer"), url(task, "upstream_window", hourly.pk)
    client.post(url(task, "add_upstream", hourly.pk))
    assert "waits for 25 slots" in client.get(window).text

    offsets = {"kind": "offsets", "start": "-2h", "end": "0", "sample": "2024/3/1"}
    text = client.get(window, offsets).text
    assert all(part in text for part in ("2 slots", "2024-02-29 22:00", "2024-02-29 23:00"))
    assert "is not an offset" in client.post(window, offsets | {"start": "x"}).text
    assert client.post(window, offsets | {"previous": "on"}).status_code == 204
    task.refresh_from_db()
    [edge] = task.settings.after
    assert (edge.previous, edge.window.start, edge.window.end) == (True, "-2h", "0d")


def test_it_warns_of_an_upstream_that_makes_no_slots(visit, people, make, task):
    upstream, client = make("manual", "load"), visit("developer")
    assert "not in production" in client.post(url(task, "add_upstream", upstream.pk)).text
    ticked = {str(upstream.pk): upstream.digest}
    submit(user=people["root"], workflow=upstream.workflow, ticked=ticked)
    assert "manual is unscheduled" in client.get(url(task)).text


def test_queries_do_not_grow_with_the_edges(visit, make, task):
    client, counts = visit("developer"), []
    for number in range(3):
        client.post(url(task, "add_upstream", make(f"up{number}", "load", "0 1 * * *").pk))
        with CaptureQueriesContext(connection) as queries:
            client.get(url(task))
        counts.append(len(queries))
    assert len(set(counts)) == 1


def test_roles(visit, task):
    assert "Add an upstream" not in visit("viewer").get(url(task)).text
    for name in ("add_upstream", "remove_upstream", "upstream_window"):
        assert visit("operator").post(url(task, name, task.pk)).status_code == 403
    assert visit("operator").post(url(task)).status_code == 403
    assert visit("outsider").get(url(task)).status_code == 404
    Project.objects.create(name="crm")
    assert visit("root").get(reverse("task_settings", args=["crm", task.pk])).status_code == 404


def test_admins_cap_a_data_source(visit, project):
    source = project.sources.get()
    page, cap = reverse("sources", args=["shop"]), reverse("source_cap", args=["shop", source.pk])
    assert visit("developer").post(cap, {"cap": "2"}).status_code == 403
    assert cap not in visit("viewer").get(page).text
    assert visit("admin").post(cap, {"cap": "0"}).status_code == 422
    assert "2 at once" in visit("admin").post(cap, {"cap": "2"}, follow=True).text
    assert AuditEvent.objects.get(action="source.cap").detail == {"before": None, "after": 2}
    assert "No limit" in visit("admin").post(cap, {"cap": ""}, follow=True).text


def test_a_queue_that_no_worker_serves_is_pointed_out(visit, task):
    client = visit("developer")
    send(client, task, queue="gpu")
    assert "No live worker serves the queue gpu" in client.get(url(task)).text
    leases.register(leases.WORKER, queues=["gpu"], capacity=1)
    assert "No live worker" not in client.get(url(task)).text
