import pytest
from django.core.exceptions import PermissionDenied
from django.db import connection

from apps.errors import Refused
from apps.projects.models import GlobalParameter, Project
from apps.studio import drafts, live, readings, tree
from apps.studio.apply import apply_document
from apps.studio.models import Version, Workflow
from apps.studio.project_document import ProjectDocument
from tests.engine import flow, log, noop, record, shell, sql

DAILY, HOURLY = "0 2 * * *", "0 * * * *"
PRODUCER = shell("make", outputs=[{"name": "n"}])


def child(name, workflow, **fields):
    return {"name": name, "kind": "subworkflow", "workflow": workflow, **fields}


def apply_as(user, document, **options):
    return apply_document(user=user, document=ProjectDocument.checked(document), **options)


def test_tasks_keep_their_ids_and_the_same_document_changes_nothing(engine):
    secret = {"name": "key", "value": "hush", "secret": True}
    first = flow("w", shell("a", params=[secret]), shell("b"), schedule=DAILY, params=[secret])
    engine.apply(first, params=[secret])
    kept = engine.task("a").pk
    assert engine.apply(first, params=[secret]).unchanged == ["w"]
    assert Version.objects.count() == 1
    engine.apply(flow("w", shell("c"), sql("a", "select 1")))
    assert engine.task("a").pk == kept
    assert sorted(i.name for i in engine.run("w").instances.all()) == ["a", "c"]


def test_workflows_left_out_are_listed_and_removed_only_when_asked(engine):
    engine.apply(flow("kept", noop("a")), flow("old", noop("b"), schedule=DAILY))
    assert engine.apply(flow("kept", noop("a"))).left_out == ["old"]
    document = {"project": "shop", "workflows": [flow("kept", noop("a"))]}
    assert apply_as(engine.user, document, prune=True).removed == ["old"]
    assert Workflow.objects.get(name="old").next_due is None


def test_live_state_survives(engine):
    engine.apply(flow("w", noop("a"), schedule=DAILY))
    live.switch_schedule(user=engine.user, workflow=engine.workflow("w"), on=False)
    live.pause_task(user=engine.user, task=engine.task("a"), paused=True)
    engine.apply(flow("w", noop("a", retries=1), schedule=HOURLY))
    assert (engine.workflow("w").schedule_on, engine.task("a").paused) == (False, True)


def test_edits_made_in_the_browser_are_not_overwritten_unasked(engine):
    engine.apply(flow("w", shell("a")))
    drafts.save_script(user=engine.user, task=engine.task("a"), script="mine", base_revision=1)
    document = {"project": "shop", "workflows": [flow("w", shell("a", "echo new"))]}
    with pytest.raises(Refused, match="edits that were never submitted"):
        apply_as(engine.user, document)
    apply_as(engine.user, document, overwrite_drafts=True)
    assert engine.task("a").script == "echo new"


def test_the_nearest_scope_wins_and_the_rest_are_recorded(engine):
    def value(text):
        return [{"name": "x", "value": text}]

    engine.apply(
        flow("w", shell("own", "echo ${x}", params=value("t")), shell("plain", "echo ${x}"),
             params=value("w")),
        params=value("g"),
    )  # fmt: skip
    run = engine.run("w", x="given")
    assert (log(run, "own"), log(run, "plain")) == ("t\n", "given\n")
    shadowed = [(s["source"], s["value"]) for s in record(run, "own")["x"]["shadowed"]]
    assert shadowed == [("trigger", "given"), ("workflow", "w"), ("global", "g")]


def test_a_name_that_the_project_ignores_stays_as_typed_unless_a_task_sets_it(engine):
    own = shell("own", "echo '${x}'", params=[{"name": "x", "value": "1"}])
    engine.apply(flow("w", shell("a", "echo '${x}'"), own), params=[{"name": "x", "ignore": True}])
    run = engine.run("w")
    assert (log(run, "a"), log(run, "own")) == ("${x}\n", "1\n")


@pytest.mark.parametrize(
    ("workflows", "cause"),
    [
        ([flow("w", noop("a", after=["b"]), noop("b", after=["a"]))], r"w\.b → w\.a → w\.b"),
        ([flow("w", noop("a", after=["a"]))], "cycle"),
        (
            [
                flow("v", noop("a", after=["w.b"]), schedule=DAILY),
                flow("w", noop("b", after=["v.a"]), schedule=DAILY),
            ],
            r"v\.a → w\.b → v\.a|w\.b → v\.a → w\.b",
        ),
        ([flow("v", child("a", "w")), flow("w", child("b", "v"))], "cycle"),
        ([flow("w", child("a", "w"))], "cycle"),
        (
            [
                flow(
                    "v", noop("a", after=[{"task": "w.b", "period": "previous"}]), schedule=HOURLY
                ),
                flow(
                    "w",
                    noop("b", after=[{"task": "v.a", "window": {"kind": "same_day"}}]),
                    schedule=DAILY,
                ),
            ],
            "wait for each other",
        ),
        ([flow("w", noop("a", after=["nobody"]))], "w: a: It is after nobody"),
        ([flow("v", noop("a")), flow("w", noop("b", after=["v.a"]))], "v is unscheduled"),
        (
            [
                flow("v", noop("a"), schedule=DAILY),
                flow("w", noop("v.a"), noop("b", after=["v.a"])),
            ],
            "could mean two tasks",
        ),
        ([flow("w", PRODUCER, shell("use", "echo ${n}"))], "Add an edge from make"),
        (
            [
                flow(
                    "w",
                    PRODUCER,
                    shell("use", "echo ${m}", params=[{"name": "m", "value": "${n}"}]),
                )
            ],
            "Add an edge from make",
        ),
        ([flow("w", PRODUCER, PRODUCER | {"name": "again"})], "both produce the variable n"),
        ([flow("w", sql("a", "select 1,\n'${city}'"))], r"(?i)line 2.*city"),
        ([flow("w", noop("a"), params=[{"name": "d", "value": "$[YYYY]"}])], "yyyy"),
        ([flow("w", noop("a"), schedule="0 25 * * *")], "25"),
        ([flow("w", noop("a"), schedule="0 0 30 2 *")], "never"),
        (
            [flow("w", noop("a"), schedule={"kind": "daily", "at": "2:00", "values": {"x": "1"}})],
            "no parameter named x",
        ),
        (
            [
                flow("v", noop("a")),
                flow("w", child("b", "v", params=[{"name": "x", "value": "1"}])),
            ],
            "no parameter named x",
        ),
        (
            [
                flow(
                    "w",
                    noop("a"),
                    params=[{"name": "x", "value": "1"}, {"name": "y", "value": "2"}],
                    schedule={"kind": "daily", "at": "2:00", "values": {"x": "${y}"}},
                )
            ],
            "but no other parameter",
        ),
        ([flow("w", child("a", "nowhere"))], "no workflow named nowhere"),
        ([flow("w", sql("a", "select 1", source="lake"))], "no data source lake"),
        ([flow("w", noop("a", owner="outsider"))], "not a member"),
        ([flow("w", noop("a"), noop("a"))], "task a is listed twice"),
        ([flow("w", noop("a", retrys=1))], r"workflows\[0\].tasks\[0\].retrys: There is no such"),
    ],
)
def test_a_refusal_names_the_cause_and_changes_nothing(engine, workflows, cause):
    with pytest.raises(Refused, match=cause):
        engine.apply(*workflows, params=[{"name": "region", "value": "east"}])
    assert not Workflow.objects.exists()
    assert not GlobalParameter.objects.exists()


def test_a_previous_period_breaks_a_cycle(engine):
    applied = engine.apply(
        flow("v", noop("a", after=[{"task": "w.b", "period": "previous"}]), schedule=DAILY),
        flow("w", noop("b", after=["v.a"]), schedule=DAILY),
    )
    assert applied.submitted == ["v", "w"]


@pytest.mark.parametrize(
    ("who", "document"),
    [
        ("operator", {"project": "shop"}),
        ("developer", {"project": "shop", "params": [{"name": "x", "value": "1"}]}),
        ("developer", {"project": "shop", "timezone": "Asia/Tokyo"}),
        ("admin", {"project": "another"}),
        ("outsider", {"project": "shop"}),
    ],
)
def test_each_part_needs_its_role(people, who, document):
    with pytest.raises(PermissionDenied):
        apply_as(people[who], document)
    assert not GlobalParameter.objects.exists()


def test_an_edge_reaches_only_projects_that_the_author_can_read(engine, people):
    apply_as(
        people["root"], {"project": "lake", "workflows": [flow("v", noop("a"), schedule=DAILY)]}
    )
    reader = flow("w", noop("b", after=[{"project": "lake", "workflow": "v", "task": "a"}]))
    with pytest.raises(Refused, match="no such task"):
        engine.apply(reader)
    Project.objects.get(name="lake").members.create(user=engine.user, role=1)
    assert engine.apply(reader).submitted == ["w"]


def test_was_renames_and_keeps_the_history(engine):
    reader = flow("reader", noop("r", after=["w.a"]), schedule=DAILY)
    engine.apply(flow("w", noop("a"), noop("b", after=["a"]), schedule=DAILY), reader)
    ids = engine.workflow("w").pk, engine.task("a").pk
    tasks = noop("c", was="a"), noop("b", after=["c"])
    renamed = flow("v", *tasks, was="w", schedule=DAILY)
    with pytest.raises(Refused, match=r"It is after w\.a, but there is no such task"):
        engine.apply(renamed, reader)
    reader = flow("reader", noop("r", after=["v.c"]), schedule=DAILY)
    document = {"project": "shop", "workflows": [renamed, reader]}
    difference = apply_as(engine.user, document, dry_run=True).difference
    assert {w["name"] for w in difference.before["workflows"]} == {"w", "reader"}
    assert {w["name"] for w in difference.after["workflows"]} == {"v", "reader"}
    applied = engine.apply(renamed, reader)
    assert (applied.submitted, applied.left_out) == (["v"], [])
    assert (engine.workflow("v").pk, engine.task("c").pk) == ids
    assert engine.apply(renamed, reader).unchanged == ["v", "reader"]
    # The old name is free for a new task, even while `was` stays in the files.
    engine.apply(flow("v", *tasks, noop("a"), schedule=DAILY))
    assert engine.task("a").pk != ids[1] == engine.task("c").pk


def test_an_unchanged_parent_may_not_start_a_workflow_by_its_former_name(engine):
    parent = flow("parent", child("start", "w"))
    engine.apply(flow("w", noop("a")), parent)
    with pytest.raises(Refused, match="There is no workflow named w"):
        engine.apply(flow("v", noop("a"), was="w"), parent)


def test_a_task_deleted_after_a_move_is_no_change_to_its_new_workflow(engine):
    engine.apply(flow("old", noop("a"), noop("b")), flow("new", noop("c")))
    moved = engine.task("a")
    tree.move_task(user=engine.user, task=moved, workflow=engine.workflow("new"))
    tree.delete_task(user=engine.user, task=moved)
    document = {"project": "shop", "workflows": [flow("new", noop("c"))]}
    assert apply_as(engine.user, document, overwrite_drafts=True).unchanged == ["new"]
    assert apply_as(engine.user, document).drafts_kept == []


def test_scripts_are_read_before_the_writer_is_taken(engine, monkeypatch):
    held = []

    def spy(function):
        def call(*arguments):
            held.append(connection.in_atomic_block)
            return function(*arguments)

        monkeypatch.setattr(readings, function.__name__, call)

    spy(readings.compile_script)
    spy(readings.tables_written)
    engine.apply(flow("w", *(sql(f"t{n}", f"delete from ahead_{n}") for n in range(70))))
    assert held == [False] * 140
