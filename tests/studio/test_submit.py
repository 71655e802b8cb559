import pytest

from apps.errors import Refused
from apps.projects.parameters import ParameterEntry
from apps.projects.services import remove_member
from apps.studio import drafts, tree
from apps.studio.changes import SETTINGS, list_changes
from apps.studio.models import Version
from apps.studio.specs import Edge, Kind
from apps.studio.submit import submit
from tests.engine import flow, log, noop, shell, states

DAILY = "0 2 * * *"


def submit_own(user, workflow):
    workflow.refresh_from_db()
    ticked = {c.key: c.digest for c in list_changes(workflow) if c.starts_ticked(user)}
    return submit(user=user, workflow=workflow, ticked=ticked)


def edit(user, task, script):
    task.refresh_from_db()
    drafts.save_script(user=user, task=task, script=script, base_revision=task.script_revision)


def test_edits_reach_production_only_at_submit(engine):
    engine.apply(flow("w", shell("a", "echo one")))
    edit(engine.user, engine.task("a"), "echo two")
    assert log(engine.run("w"), "a") == "one\n"
    assert submit_own(engine.user, engine.workflow("w")).number == 2
    assert log(engine.run("w"), "a") == "two\n"
    assert list_changes(engine.workflow("w")) == []


def test_a_colleagues_unfinished_work_stays_behind(engine, people):
    engine.apply(flow("w", shell("a", "echo a1"), shell("b", "echo b1"), shell("c", "echo c1")))
    me, colleague = engine.user, people["developer"]
    edit(me, engine.task("a"), "echo a2")
    edit(colleague, engine.task("b"), "echo ${unfinished}")
    edit(colleague, engine.task("c"), "echo half")
    edit(me, engine.task("c"), "echo half done")
    tree.create_task(user=colleague, workflow=engine.workflow("w"), name="d", kind=Kind.SHELL)
    drafts.set_schedule(user=colleague, workflow=engine.workflow("w"), schedule=DAILY)

    submit_own(me, engine.workflow("w"))

    run = engine.run("w")
    assert [log(run, name) for name in sorted(states(run))] == ["a2\n", "b1\n", "c1\n"]
    assert engine.workflow("w").next_due is None
    left = [change.name for change in list_changes(engine.workflow("w"))]
    assert left == ["Workflow settings", "b", "c", "d"]


def test_a_draft_that_moved_on_after_the_list_was_shown_is_refused(engine, people):
    engine.apply(flow("w", shell("a")))
    edit(engine.user, engine.task("a"), "echo mine")
    shown = {change.key: change.digest for change in list_changes(engine.workflow("w"))}
    edit(people["developer"], engine.task("a"), "echo theirs")
    with pytest.raises(Refused, match="a changed while you were looking"):
        submit(user=engine.user, workflow=engine.workflow("w"), ticked=shown)


def test_a_refusal_names_task_and_line_and_keeps_the_draft(engine):
    engine.apply(flow("w", shell("a")))
    edit(engine.user, engine.task("a"), "true\necho ${city}")
    with pytest.raises(Refused, match=r"(?i)a\b.*line 2.*city") as refusal:
        submit_own(engine.user, engine.workflow("w"))
    assert refusal.value.problems[0].line == 2
    assert engine.task("a").script == "true\necho ${city}"
    assert Version.objects.count() == 1


def test_a_save_from_a_stale_editor_conflicts_but_an_edge_does_not(engine, people):
    engine.apply(flow("w", shell("a"), shell("b")))
    task = engine.task("b")
    base = task.script_revision
    drafts.add_edge(user=engine.user, task=task, edge=Edge(task_id=engine.task("a").pk))
    drafts.save_script(user=people["developer"], task=task, script="theirs", base_revision=base)
    with pytest.raises(drafts.Conflict) as conflict:
        drafts.save_script(user=engine.user, task=task, script="mine", base_revision=base)
    assert conflict.value.task.script == "theirs"


def test_an_edge_that_closes_a_cycle_is_refused_with_the_path(engine):
    engine.apply(flow("w", noop("a"), noop("b", after=["a"]), noop("c", after=["b"])))
    with pytest.raises(Refused, match="a → b → c → a"):
        edge = Edge(task_id=engine.task("c").pk)
        drafts.add_edge(user=engine.user, task=engine.task("a"), edge=edge)


def test_undoing_a_delete_brings_its_edges_back(engine):
    engine.apply(flow("w", noop("a"), noop("b", after=["a"])))
    a = engine.task("a")
    tree.delete_task(user=engine.user, task=a)
    assert engine.task("b").settings.after == ()
    tree.restore_task(user=engine.user, task=a)
    assert list_changes(engine.workflow("w")) == []


def test_a_removal_that_an_unticked_task_depends_on_is_refused(engine):
    engine.apply(flow("w", noop("a"), noop("b", after=["a"])))
    a = engine.task("a")
    tree.delete_task(user=engine.user, task=a)
    with pytest.raises(Refused, match="b depends on a"):
        submit(user=engine.user, workflow=engine.workflow("w"), ticked={str(a.pk): "removed"})


def test_a_moved_task_keeps_its_id_and_never_runs_in_both(engine):
    engine.apply(flow("old", noop("a"), noop("b")), flow("new", noop("c")))
    task = engine.task("a")
    tree.move_task(user=engine.user, task=task, workflow=engine.workflow("new"))
    assert set(states(engine.run("old"))) == {"a", "b"}
    submit_own(engine.user, engine.workflow("new"))
    assert set(states(engine.run("old"))) == {"b"}
    assert engine.run("new").instances.get(name="a").task_id == task.pk


def test_what_others_depend_on_cannot_go(engine):
    engine.apply(
        flow("up", shell("load", outputs=[{"name": "n"}]), schedule=DAILY),
        flow("down", shell("use", "echo ${n}", after=["up.load"]), schedule=DAILY),
        flow("child", noop("c")),
        flow("parent", {"name": "p", "kind": "subworkflow", "workflow": "child"}),
    )
    for replacement in (
        flow("up", noop("other"), schedule=DAILY),
        flow("up", shell("load", outputs=[{"name": "n"}])),
        flow("up", shell("load"), schedule=DAILY),
    ):
        with pytest.raises(Refused, match=r"down\.use depends on"):
            engine.apply(replacement)
    with pytest.raises(Refused, match=r"down\.use depends on load"):
        tree.delete_workflows(user=engine.user, workflows=[engine.workflow("up")])
    with pytest.raises(Refused, match=r"parent\.p starts child"):
        tree.delete_workflows(user=engine.user, workflows=[engine.workflow("child")])


def test_deleting_a_script_stops_its_schedule_and_undo_resumes_it(engine):
    user = engine.user
    task = tree.create_script(user=user, project=engine.project, name="s", kind=Kind.SHELL)
    drafts.set_schedule(user=user, workflow=task.workflow, schedule=DAILY)
    submit_own(user, task.workflow)
    due = engine.workflow("s").next_due
    tree.delete_task(user=user, task=task)
    assert engine.project.workflows.get().next_due is None
    tree.restore_task(user=user, task=task)
    assert due is not None
    assert engine.workflow("s").next_due == due


def test_a_drafts_secret_reaches_production_only_at_submit(engine):
    secret = {"name": "key", "value": "first", "secret": True}
    engine.apply(flow("w", shell("a", 'printf %s "${key}" | wc -c', params=[secret])))
    entry = ParameterEntry(name="key", value="a longer one", secret=True)
    drafts.save_task_parameter(user=engine.user, task=engine.task("a"), entry=entry)
    assert log(engine.run("w"), "a").strip() == "5"
    submit_own(engine.user, engine.workflow("w"))
    assert log(engine.run("w"), "a").strip() == "12"


def test_a_bad_schedule_leaves_the_draft_as_it_was(engine):
    engine.apply(flow("w", noop("a"), schedule=DAILY))
    with pytest.raises(Refused):
        drafts.set_schedule(user=engine.user, workflow=engine.workflow("w"), schedule="0 0 30 2 *")
    assert SETTINGS not in [change.key for change in list_changes(engine.workflow("w"))]


def test_removing_a_member_reassigns_their_tasks_and_stops_no_schedule(engine, people):
    engine.apply(flow("w", noop("a", owner="developer"), schedule=DAILY))
    member = engine.project.members.get(user=people["developer"])
    remove_member(actor=engine.user, member=member)
    assert engine.task("a").owner == engine.user
    assert engine.workflow("w").next_due is not None
