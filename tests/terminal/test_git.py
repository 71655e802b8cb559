import random
from pathlib import Path

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.api.terminal.layout import as_yaml
from apps.projects.models import AuditEvent, Secret
from apps.projects.parameters import ParameterEntry
from apps.projects.services import create_project
from apps.studio import drafts, library, tree
from apps.studio.apply import apply_document
from apps.studio.changes import list_changes
from apps.studio.models import Task, Version, Workflow
from apps.studio.project_document import ProjectDocument
from apps.studio.specs import Kind
from apps.studio.submit import submit
from apps.tables.library import Dataset
from tests.engine import flow, noop, params, shell, sql, sub
from tests.terminal.folders import contents, edit, write

SALES = """\
name: sales
schedule: 0 2 * * *
params:
- {name: code, value: 010}
tasks:
- name: load
  kind: sql
  script_file: sales/load.sql
- name: tell
  kind: shell
  after: [load]
  retries: 2
  script: |
    echo one
    echo ${code}
"""
SHOP = {
    "shop/project.yaml": "project: shop\n",
    "shop/workflows/sales.yaml": SALES,
    "shop/workflows/sales/load.sql": "select 1,\n  2\n",
}
NAMES = ["load", "Load", "a.b", "no", "010", "CON", "订单", "a b", "a:b", "null", "#1", "x" * 100]
VALUES = ["on", "02:00", "010", "1.10", "2024-01-05", "", " a ", "a\nb", "null", "a: b # c", "é"]
SCRIPTS = ["echo 1", "echo 1\n", "echo 1\r\necho 2\r\n", "\ufeff# x", "\n\n\techo '中' ", ""]
FACT = {"kind": "fact", "name": "f", "from": "o", "key": "id", "event_time": "at", "fields": ["id"]}
SUMMARY = {
    "kind": "summary",
    "name": "s",
    "grain": ["id"],
    "metrics": [{"name": "n", "atomic_metric": "count", "business_filter": "big", "period": "7d"}],
}
STEPS = [
    {"name": "in", "kind": "input", "dataset": "all", "columns": ["id"]},
    {"name": "few", "kind": "sort", "from": "in", "order": [{"column": "id"}], "limit": 3},
    {"name": "out", "kind": "output", "from": "few"},
]
MODELS = {
    "atomic_metrics": [{"name": "count", "table": "f", "expression": "count(*)"}],
    "business_filters": [{"name": "big", "condition": "id > 1"}],
    "datasets": [{"name": "all", "query": "select 1 as id"}, {"name": "All", "table": "o"}],
}
DEFINED = flow(
    "models",
    {"name": "fact", "kind": "table", "table": FACT},
    {"name": "summary", "kind": "table", "table": SUMMARY},
    {"name": "read", "kind": "dataset", "dataset": "all"},
    {"name": "flow", "kind": "dataflow", "dataflow": {"steps": STEPS}},
)


def any_project(chance):
    def maybe(**fields):
        return {name: value for name, value in fields.items() if chance.random() < 0.5}

    def values(*names):
        return params(**{name: chance.choice(VALUES) for name in names})

    schedules = [
        "*/30 * * * *",
        {"kind": "daily", "at": "02:00", "valid_from": "2024-01-05"},
        {"kind": "monthly", "days": [1, "last"]},
    ]
    workflows, outside = [], []
    for name in chance.sample(NAMES, 3):
        tasks = []
        for task in chance.sample(NAMES, 4):
            inside = [{"workflow": name, "task": earlier["name"]} for earlier in tasks]
            edges = [*inside, *outside, {"workflow": name, "task": task, "period": "previous"}]
            settings = maybe(
                after=chance.sample(edges, min(2, len(edges))),
                params=[*values("p"), {"name": "key", "secret": True, "value": "hush"}],
                owner="developer",
                timeout=chance.choice([0.5, 60]),
                repeatable=False,
                mode="paused",
                produces=[f"out_{len(workflows)}_{len(tasks)}"],
            )
            tasks.append(shell(task, chance.choice(SCRIPTS), **settings))
        window = chance.choice(["latest", {"start": "-1d", "end": "0d"}])
        outside.append({"workflow": name, "task": tasks[0]["name"], "window": window})
        settings = maybe(folder="a/b", timezone="UTC", params=values("w"), allow_overlap=True)
        workflows.append(flow(name, *tasks, schedule=chance.choice(schedules), **settings))
    alone = flow("alone", sql("alone", "select 1"), single=True)
    secret = {"name": "token", "secret": True, "value": "hush", "workflows": ["alone"]}
    return MODELS | {
        "project": "shop",
        "timezone": chance.choice(["UTC", "Asia/Shanghai"]),
        "folders": ["empty"],
        "params": [*values("g"), secret],
        "workflows": [*workflows, alone, DEFINED, flow("parent", sub("child", "alone"))],
    }


def state():
    drafted = list(Task.objects.order_by("pk").values_list("digest", "updated_at"))
    sealed = list(Secret.objects.order_by("pk").values_list("ciphertext"))
    return Version.objects.count(), AuditEvent.objects.count(), drafted, sealed


@pytest.fixture
def shop(dateloom):
    write(SHOP)
    dateloom("apply", "shop")


@pytest.mark.parametrize("seed", range(4))
def test_a_round_trip_changes_nothing_and_fills_an_empty_project(
    dateloom, people, monkeypatch, seed
):
    document = any_project(random.Random(seed))
    apply_document(user=people["admin"], document=ProjectDocument.checked(document))
    before = state()
    dateloom("export", "shop")
    files = contents("shop")
    assert not any("hush" in text for text in files.values())
    assert dateloom("apply", "shop").out == "shop: 6 workflows unchanged.\n"
    dateloom("apply", "shop", "--dry-run", "--exit-code", "--prune")
    assert state() == before
    with monkeypatch.context() as the_long_way:
        the_long_way.setattr("apps.studio.apply.unchanged_versions", lambda *_: {})
        assert dateloom("apply", "shop").out == "shop: 6 workflows unchanged.\n"
    assert Version.objects.count() == before[0]
    assert "0 written" in dateloom("export", "shop").out

    copy = create_project(actor=None, name="copy", timezone="UTC")
    for member in people["admin"].memberships.get().project.members.all():
        copy.members.create(user=member.user, role=member.role)
    refusal = dateloom("apply", "shop", "--project", "copy", expect=2).err
    assert "Type a value for the secret token" in refusal
    secrets = [
        f"{workflow['name']}.{task['name']}.key"
        for workflow in document["workflows"]
        for task in workflow["tasks"]
        if "params" in task
    ]
    write({"secrets.yaml": as_yaml(dict.fromkeys(["token", *secrets], "hush"))})
    dateloom("apply", "shop", "--project", "copy", "--secrets", "secrets.yaml")
    dateloom("export", "copy")
    edit("copy/project.yaml", "project: copy", "project: shop")
    assert contents("copy") | {".dateloom-export": ""} == files | {".dateloom-export": ""}


def test_what_was_made_in_the_browser_survives_a_change_beside_it(dateloom, people, project):
    user = people["developer"]
    workflow = tree.create_workflow(user=user, project=project, name="w")
    task = tree.create_task(user=user, workflow=workflow, name="a", kind=Kind.SHELL, script="${x}")
    drafts.save_task_parameter(user=user, task=task, entry=ParameterEntry(name="x", value="1"))
    assert "left out, in w" in dateloom("export", "shop").err
    submit(user=user, workflow=workflow, ticked={c.key: c.digest for c in list_changes(workflow)})
    dateloom("export", "shop")
    assert contents("shop/workflows") == {
        "w.yaml": "name: w\nowner: developer\ntasks:\n- name: a\n  kind: shell\n"
        "  script_file: w/a.sh\n  params:\n  - name: x\n    value: '1'\n",
        "w/a.sh": "${x}",
    }
    edit("shop/workflows/w.yaml", "tasks:\n", "tasks:\n- {name: b, kind: noop}\n")
    assert "Submitted: w." in dateloom("apply", "shop").out
    assert Task.objects.get(name="a").digest == task.digest


def test_a_dry_run_shows_the_difference_and_changes_nothing(dateloom, shop):
    before = state()
    edit("shop/workflows/sales/load.sql", "2", "3")
    edit("shop/workflows/sales.yaml", "schedule: 0 2", "folder: daily\nschedule: 0 3")
    edit("shop/project.yaml", "\n", "\nparams: [{name: key, secret: yes, value: hush}]\n")
    shown = dateloom("apply", "shop", "--dry-run", "--exit-code", expect=1).out
    assert "+++ b/workflows/sales/load.sql\n@@ -1,2 +1,2 @@\n select 1,\n-  2\n+  3\n" in shown
    assert "-schedule: 0 2 * * *\n+schedule: 0 3 * * *\n" in shown
    assert "The secret key gets a new value.\nWould submit: sales.\n" in shown
    assert "+folder: daily" in shown
    assert "hush" not in shown
    assert state() == before


def test_a_draft_is_never_lost_unasked(dateloom, shop, people):
    task, user = Task.objects.get(name="load"), people["developer"]
    drafts.save_script(user=user, task=task, script="select 9", base_revision=1)
    assert "Kept, with edits that are not submitted: sales" in dateloom("apply", "shop").out
    dateloom("export", "shop", "drafted", "--drafts")
    assert "Would submit: sales" in dateloom("apply", "drafted", "--dry-run").out

    tree.rename_task(user=user, task=task, name="mine")
    edit("shop/workflows/sales.yaml", "retries: 2", "retries: 3")
    refusal = dateloom("apply", "shop", expect=2).err
    assert refusal.startswith("shop/workflows/sales.yaml:1: sales has edits")
    assert "--overwrite-drafts" in refusal
    write({"none.yaml": "project: shop"})
    assert "has edits" in dateloom("apply", "none.yaml", "--prune", expect=2).err
    assert Task.objects.get(name="mine").script == "select 9"

    dateloom("apply", "shop", "--overwrite-drafts")
    assert Task.objects.get(name="load", pk=task.pk).script == "select 1,\n  2\n"
    assert "Deleted: sales" in dateloom("apply", "none.yaml", "--prune").out


def test_a_task_that_a_draft_moved_away_keeps_its_id(dateloom, shop, people, project):
    task, user = Task.objects.get(name="tell"), people["developer"]
    other = tree.create_workflow(user=user, project=project, name="other")
    tree.move_task(user=user, task=task, workflow=other)
    edit("shop/workflows/sales.yaml", "retries: 2", "retries: 3")
    assert "sales has edits" in dateloom("apply", "shop", expect=2).err
    dateloom("apply", "shop", "--overwrite-drafts")
    assert Task.objects.get(name="tell", workflow__name="sales") == task


def test_a_dataset_takes_its_readers_along_and_keeps_an_unsubmitted_edit(dateloom, people, project):
    write({"one.yaml": as_yaml({"project": "shop", "workflows": [DEFINED], **MODELS})})
    dateloom("apply", "one.yaml")
    edit("one.yaml", "select 1", "select 2")
    assert "Submitted: models.\nUpdated: datasets." in dateloom("apply", "one.yaml").out
    edited = Dataset(name="all", query="select 3 as id")
    library.save_shared(user=people["admin"], project=project, shared=edited, was="all")
    assert "all has an edit" in dateloom("apply", "one.yaml", expect=2).err
    dateloom("apply", "one.yaml", "--overwrite-drafts")
    assert not list_changes(Workflow.objects.get())


def test_an_edge_to_a_project_that_one_cannot_read_is_kept_but_not_named(dateloom, people):
    edge = {"project": "lake", "workflow": "v", "task": "fill"}
    for name, workflow in [
        ("lake", flow("v", noop("fill"), schedule="0 1 * * *")),
        ("shop", flow("w", noop("b", after=[edge]))),
    ]:
        document = ProjectDocument.checked({"project": name, "workflows": [workflow]})
        apply_document(user=people["root"], document=document)
    dateloom("export", "shop", "--user", "viewer")
    assert "fill" not in contents("shop")["workflows/w.yaml"]
    edit("shop/workflows/w.yaml", "kind: noop", "kind: noop\n  retries: 1")
    assert "developer role" in dateloom("apply", "shop", "--user", "viewer", expect=2).err
    dateloom("apply", "shop", "--user", "developer")
    assert Task.objects.get(name="b").settings.after[0].task_id == Task.objects.get(name="fill").pk


def test_an_unchanged_workflow_costs_no_query_for_each_task(dateloom, people):
    tasks = [shell(f"t{n}", after=[f"w.t{n - 1}"] * bool(n), owner="admin") for n in range(40)]
    document = ProjectDocument.checked({"project": "shop", "workflows": [flow("w", *tasks)]})
    apply_document(user=people["admin"], document=document)
    with CaptureQueriesContext(connection) as queries:
        assert apply_document(user=people["admin"], document=document).unchanged == ["w"]
    assert len(queries) < 35


def test_each_mistake_is_named_with_its_file_and_line(dateloom):
    sales, load = "shop/workflows/sales.yaml", "shop/workflows/sales/load.sql"
    write({"outside.sql": "select 1", **SHOP})
    Path("shop/link.sql").symlink_to(Path("outside.sql").resolve())
    for file, old, new, said in [
        (sales, "retries", "retrys", f"{sales}:12: retrys: There is no such field"),
        (sales, "retries: 2", "retries: many", f"{sales}:12: retries: "),
        (sales, "  kind: sql\n", "", f"{sales}:6: kind: Field required"),
        (sales, "0 2 *", "0 25 *", f"{sales}:2: "),
        (sales, "0 2 * * *", "{kind: daily, valid_until: 2020-01-01}", f"{sales}:2: Schedule: "),
        (sales, "010", "'$[YYYY]'", f"{sales}:4: "),
        (sales, "[load]", "[lod]", f"{sales}:11: sales: tell: It is after lod"),
        (sales, "kind: sql", "kind: sql\n  source: lake", f"{sales}:8: "),
        (sales, "retries: 2", "owner: outsider", f"{sales}:12: "),
        (sales, "${code}", "${cod}", f"{sales}:15: "),
        (sales, "name: tell", "name: load", f"{sales}:9: load is also at {sales}:6"),
        (sales, "load.sql", "lod.sql", f"{sales}:8: There is no file"),
        (sales, "sales/load.sql", "../../outside.sql", f"{sales}:8: ../../outside.sql is outside"),
        (sales, "sales/load.sql", "../link.sql", f"{sales}:8: ../link.sql is outside"),
        (load, "2", "'${city}'", f"{load}:2: "),
        ("shop/project.yaml", "\n", "\ntimezone: Mars\n", "shop/project.yaml:2: "),
    ]:
        write(SHOP)
        edit(file, old, new)
        assert dateloom("apply", "shop", expect=2).err.startswith(said), new
    assert not Workflow.objects.exists()


def test_files_saved_on_windows_are_the_same_files(dateloom, shop):
    write({name: "\ufeff" + text.replace("\n", "\r\n") for name, text in SHOP.items()})
    assert dateloom("apply", "shop/project.yaml").out == "shop: 1 workflow unchanged.\n"
    write({"shop/workflows/sales/load.sql": "select '订单'".encode("gbk")})
    assert "load.sql is not UTF-8" in dateloom("apply", "shop", expect=2).err


def test_export_replaces_and_deletes_only_what_it_wrote(dateloom, shop):
    assert "sales.yaml was not written by export" in dateloom("export", "shop", expect=2).err
    assert contents("shop") == {name.removeprefix("shop/"): text for name, text in SHOP.items()}

    dateloom("export", "shop", "out")
    write({"out/workflows/sales/notes.md": "mine", "out/workflows/sales/tell.sh": "echo mine"})
    edit("out/.dateloom-export", "them.\n", "them.\n0 ../shop/project.yaml\n")
    write({"less.yaml": "project: shop\nworkflows: [{name: sales, tasks: []}]"})
    dateloom("apply", "less.yaml")
    assert "tell.sh was edited" in dateloom("export", "shop", "out", expect=2).err
    assert "2 deleted" in dateloom("export", "shop", "out", "--force").out
    assert contents("out/workflows") == {"sales.yaml": "name: sales\n", "sales/notes.md": "mine"}
    assert Path("shop/project.yaml").exists()
