import csv
import io

import pytest
from django.core.exceptions import PermissionDenied
from django.http import Http404

from apps.backfills.request import Selection
from apps.backfills.selection import Reason, select_tasks
from apps.backfills.selection_csv import selection_csv
from apps.backfills.selection_reach import HIDDEN_NAME
from apps.errors import Refused
from apps.projects.models import Project, Role
from apps.studio import plans
from apps.studio.apply import apply_document
from apps.studio.models import Task
from apps.studio.project_document import ProjectDocument
from tests.engine import flow, noop, shell, sql

DAILY = "0 2 * * *"


@pytest.fixture
def apply(people):
    def apply(*workflows, project="shop"):
        document = ProjectDocument.checked({"project": project, "workflows": list(workflows)})
        apply_document(user=people["root"], document=document)

    return apply


@pytest.fixture
def select(people):
    def select(start="a", downstream="all", who="operator", whole=False, **fields):
        task = Task.objects.get(name=start)
        selection = Selection(
            workflow_id=task.workflow_id,
            task_id=None if whole else task.pk,
            downstream=downstream,
            **fields,
        )
        return select_tasks(people[who], selection)

    return select


@pytest.fixture
def shop(apply):
    """a → b → c → d and a → e → d in one workflow, then d → f → g in another."""
    apply(
        flow(
            "sales",
            noop("a"),
            shell("b", after=["a"], outputs=[{"name": "rows"}]),
            sql("c", "insert into DW.Facts select ${rows}", after=["b"]),
            noop("d", after=["c", "e"]),
            noop("e", after=["a"], produces=["report, daily"]),
            noop("z"),
            schedule=DAILY,
        ),
        flow("mart", noop("f", after=["sales.d"]), noop("g", after=["f"]), schedule=DAILY),
    )


def ids(names):
    return tuple(Task.objects.get(name=name).pk for name in names)


def names(selected):
    return "".join(sorted(task.name for task in selected.tasks.values()))


def isolated(selected):
    return [task.name for task in selected.tasks.values() if task.isolated]


def reasons(selected):
    return {c.name: c.reason for c in selected.candidates if not c.ticked}


def upstream(selected, name):
    def name_of(task_id):
        return selected.reach.tasks[task_id].name

    return {
        (name_of(up.task_id), "".join(map(name_of, up.via)), up.same_run, up.previous)
        for up in selected.tasks[ids(name)[0]].upstream
    }


def test_each_way_of_choosing(shop, select):
    assert names(select(downstream="none")) == "a"
    assert names(select(downstream="none", whole=True)) == "abcdez"
    assert names(select(whole=True)) == "abcdefgz"
    assert names(select()) == names(select(downstream="list")) == "abcdefg"
    assert names(select(downstream="list", levels=1)) == "abe"
    assert names(select(downstream="list", levels=3, unticked_ids=ids("c"))) == "abdef"
    assert names(select(downstream="children", chosen_ids=ids("e"))) == "adefg"
    assert names(select(downstream="ends", chosen_ids=ids("c"))) == "abc"
    assert names(select(downstream="ends", chosen_ids=ids("f"))) == "abcdef"
    with pytest.raises(Refused, match="not a direct child"):
        select(downstream="children", chosen_ids=ids("c"))


def test_the_tree_lists_each_task_once_under_its_nearest_parent(shop, select):
    selected = select(downstream="list", unticked_ids=ids("e"))
    assert [(c.name, c.level) for c in selected.candidates] == [
        *[("b", 1), ("c", 2), ("e", 1), ("d", 2), ("f", 3), ("g", 4)]
    ]
    assert reasons(selected) == {"e": Reason.UNTICKED}
    assert [child.full_name for child in selected.children] == ["sales.b", "sales.e"]


def test_isolated_tasks(shop, select):
    assert isolated(select(downstream="ends", chosen_ids=ids("cz"))) == ["z"]
    assert isolated(select(excluded_outputs="f")) == ["g"]
    assert isolated(select(downstream="none", whole=True)) == []


def test_order_is_kept_through_tasks_that_are_left_out(shop, select):
    selected = select(excluded_outputs="b\nc\nf")
    assert upstream(selected, "d") == {("e", "", True, False), ("a", "cb", True, False)}
    assert upstream(selected, "g") == {("d", "f", False, False)}


def test_edges_to_a_previous_period_are_followed_but_not_round_the_start(apply, select):
    before = [{"task": name, "period": "previous"} for name in "ac"]
    tasks = noop("a", after=before), noop("b", after=["a"]), noop("c", after=["b"], mode="paused")
    apply(flow("loop", *tasks, schedule=DAILY))
    selected = select()
    assert names(selected) == "ab"
    assert upstream(selected, "a") == {("a", "", False, True), ("b", "c", False, True)}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sales.b\r\n\r\n  g \r\ng", "abg"),
        ("dw.facts", "ac"),
        ('"Output names"\n"sales.b, b"', "ab"),
        ('\ufeff"DW"."FACTS"', "ac"),
        ("Facts", "ac"),
        ("report, daily", "ae"),
        ("b\uff0c mart.f;", "abf"),
    ],
)
def test_output_names(shop, select, text, expected):
    assert names(select(downstream="outputs", outputs=text)) == expected


@pytest.mark.parametrize("field", ["outputs", "excluded_outputs"])
def test_an_unknown_output_name_is_named(shop, select, field):
    with pytest.raises(Refused) as refusal:
        select(downstream="outputs", **{field: "b\ndw.fact\nsales.z"})
    typo, not_downstream = refusal.value.problems
    assert (typo.name, typo.line) == (field, 2)
    assert "“dw.fact”" in typo.message
    assert "Did you mean dw.facts?" in typo.message
    assert "“sales.z” is no output name of sales.a or its downstream" in not_downstream.message
    with pytest.raises(Refused, match="At most 1,000"):
        select(downstream="outputs", **{field: "\n".join(map(str, range(1_001)))})


def test_the_start_cannot_be_excluded(shop, select):
    with pytest.raises(Refused, match="Dry-run it"):
        select(excluded_outputs="sales.a")


def test_paused_tasks_and_their_downstream_are_left_out_but_not_the_start(shop, select):
    Task.objects.filter(name__in="ae").update(paused=True)
    selected = select(downstream="list")
    assert names(selected) == "abc"
    assert reasons(selected) == {"e": Reason.PAUSED} | dict.fromkeys("dfg", Reason.AFTER_PAUSED)
    assert names(select(leave_out_paused=False)) == "abcdefg"
    assert names(select(downstream="none", whole=True)) == "abcdez"


def test_a_producer_that_is_left_out_is_offered(shop, select):
    [missing] = select("c", "none").missing_producers
    assert (missing.variable, missing.producer_name, missing.can_add) == ("rows", "sales.b", True)
    assert missing.reader_ids == ids("c")
    selected = select("c", "none", added_ids=ids("b"))
    assert selected.missing_producers == []
    assert upstream(selected, "c") == {("b", "", True, False)}


def test_without_downstream_only_the_workflows_in_between_are_loaded(apply, select):
    back = {"task": "side.s", "period": "previous"}
    apply(
        flow("main", noop("a"), noop("b", after=[back]), schedule=DAILY),
        flow("side", noop("s", after=["main.a"]), schedule=DAILY),
        flow("below", noop("x", after=["main.b"]), schedule=DAILY),
    )
    selected = select(downstream="none", whole=True)
    assert upstream(selected, "b") == {("a", "s", False, True)}
    assert sorted(task.name for task in selected.reach.tasks.values()) == ["a", "b", "s"]


def test_a_producer_in_another_workflow_is_offered(shop, apply, select):
    apply(flow("late", shell("y", "echo ${rows}", after=["sales.b"]), schedule=DAILY))
    assert [m.producer_name for m in select("y").missing_producers] == ["sales.b"]
    assert upstream(select("y", added_ids=ids("b")), "y") == {("b", "", False, False)}


def test_only_projects_that_the_user_operates_are_selected(shop, apply, select, people):
    after = {"project": "shop", "task": "mart.g"}
    apply(flow("books", noop("x", after=[after]), schedule=DAILY), project="finance")
    finance = Project.objects.get(name="finance")
    assert reasons(select()) == {HIDDEN_NAME: Reason.NOT_YOURS}
    assert "books" not in repr(select().candidates)
    with pytest.raises(Refused, match="no output name"):
        select(downstream="outputs", outputs="books.x")

    member = finance.members.create(user=people["operator"], role=Role.VIEWER)
    assert reasons(select()) == {"x": Reason.NOT_YOURS}
    assert [project.name for project in select().projects] == ["shop"]
    for fields in ({"added_ids": ids("x")}, {"downstream": "ends", "chosen_ids": ids("x")}):
        with pytest.raises(Refused, match="project that you operate"):
            select(**fields)
    with pytest.raises(Refused, match="finance"):
        select(downstream="outputs", outputs="books.x")

    member.role = Role.OPERATOR
    member.save()
    selected = select(downstream="projects", project_ids=(finance.pk,))
    assert names(selected) == "ax"
    assert [project.name for project in selected.projects] == ["finance", "shop"]


def test_it_needs_an_operator_and_a_submitted_task(shop, select, people, project):
    with pytest.raises(PermissionDenied):
        select(who="viewer")
    with pytest.raises(Http404):
        select(who="outsider")
    sales = project.workflows.get(name="sales")
    sales.tasks.create(project=project, name="draft", kind="noop", owner=people["admin"])
    with pytest.raises(Refused, match="Submit it first"):
        select("draft")


def test_many_workflows_take_a_fixed_number_of_queries(
    apply, select, django_assert_max_num_queries, monkeypatch
):
    chain = [flow(f"w{n}", noop(f"t{n}", after=[f"w{n - 1}.t{n - 1}"])) for n in range(1, 20)]
    apply(*(w | {"schedule": DAILY} for w in [flow("w0", noop("t0")), *chain]))
    plans._cached.cache_clear()
    with django_assert_max_num_queries(8):
        assert len(select("t0").tasks) == 20

    monkeypatch.setattr("apps.backfills.selection.MAX_TASKS", 10)
    assert len(select("t0", "list", levels=10).tasks) == 11
    with pytest.raises(Refused, match="19 tasks are downstream"):
        select("t0", "list")


def test_names_in_the_csv_stay_text(apply, select):
    risky = ["=1+1", "+x", "-x", "@x", "007", "1e5", "2024-01-05", "MARCH1", "true"]
    plain = ['订单, "all"; =1', "marketing", "1st_load"]
    apply(flow("w", noop("a"), *(noop(name, after=["a"]) for name in risky + plain)))
    text = selection_csv(select())
    assert text.startswith("\ufeff")
    start, *rows = csv.DictReader(io.StringIO(text[1:]))
    assert list(start.values()) == ["shop", "w", "a", "noop", "0", "no", "no", "w.a, a"]
    assert {row["Task"] for row in rows} == {*(f"'{name}" for name in risky), *plain}
