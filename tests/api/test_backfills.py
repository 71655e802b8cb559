import io

import pytest
from django.core.management import call_command

from apps.backfills.models import Backfill
from apps.projects.models import Project
from apps.studio.apply import apply_document
from apps.studio.models import Task
from apps.studio.project_document import ProjectDocument
from tests.engine import flow, noop, params, shell

DAILY = "0 2 * * *"
DATES = {"from": "2024-01-11", "to": "2024-01-13"}


@pytest.fixture
def ask(engine, call):
    """load → clean → report and load → audit, then report → mart.total."""
    load = shell("load", "echo ${dt} ${region}", produces=["raw_orders"])
    clean = shell("clean", "echo ${dt}", after=["load"], outputs=[{"name": "rows"}])
    report = shell("report", "echo ${dt} ${rows}", after=["clean"])
    engine.apply(
        flow(
            "sales",
            *(load, clean, report, noop("audit", after=["load"])),
            schedule=DAILY,
            params=params(dt="sys_biz_day", region="east"),
        ),
        flow("mart", noop("total", after=["sales.report"]), schedule=DAILY),
    )

    def ask(who="operator", expect=200, **body):
        body = {"task": "sales.load", "dates": DATES} | body
        return call("/projects/shop/backfills", body, who=who, expect=expect)

    return ask


def test_a_preview_makes_nothing(ask):
    reply = ask(groups=2, downstream=1, preview=True)
    assert reply["groups"] == [["2024-01-11", "2024-01-12"], ["2024-01-13"]]
    assert reply["instance_count"] == 9
    assert not Backfill.objects.exists()


@pytest.mark.parametrize(
    ("body", "days"),
    [
        ({"dates": {"list": "date\r\n2024/1/13, 20240111"}}, "11 13"),
        ({"dates": {"list": [20240112, "2024-01-11"]}, "order": "desc"}, "12 11"),
        ({"basis": "plan"}, "10 11 12"),
        ({"dates": DATES | {"weekdays": [5]}}, "12"),
        ({"dates": DATES | {"to": "2024-02-02", "month_days": ["20", "last"]}}, "20 31"),
    ],
)
def test_dates(ask, body, days):
    assert ask(preview=True, **body)["groups"] == [[f"2024-01-{day}" for day in days.split()]]


@pytest.mark.parametrize(
    ("body", "tasks"),
    [
        ({"downstream": 0}, "load"),
        ({"downstream": "all", "exclude": ["clean"]}, "audit load report total"),
        ({"downstream": {"projects": ["shop"]}}, "audit clean load report total"),
        ({"downstream": {"outputs": ["mart.total"]}}, "load total"),
        ({"downstream": {"children": ["clean"]}}, "clean load report total"),
        ({"downstream": {"ends": ["sales.report"]}}, "clean load report"),
        ({"task": {"workflow": "sales", "task": "report"}, "add": ["clean"]}, "clean report"),
        ({"task": None, "workflow": "sales"}, "audit clean load report"),
    ],
)
def test_tasks(ask, body, tasks):
    chosen = ask(preview=True, **body)["tasks"]
    assert sorted(name.split(".")[1] for name in chosen) == tasks.split()


def test_names_are_those_in_production_and_a_doubtful_one_is_refused(ask, engine):
    engine.apply(flow("a.b", noop("c")), flow("a", noop("b.c")))
    assert "could mean two tasks" in ask(task="a.b.c", expect=422)["errors"][0]["message"]
    Task.objects.filter(name="load").update(name="renamed_in_the_draft")
    assert ask(preview=True)["tasks"] == ["sales.load"]


def test_warnings(ask):
    warnings = "\n".join(ask(task="sales.report", preview=True)["warnings"])
    assert "rows, read by sales.report, comes from sales.clean, which is left out" in warnings
    assert "never ran" in warnings


def test_a_task_that_stays_paused_is_warned_of(ask, engine):
    engine.apply(flow("idle", noop("wait", mode="paused")))
    [warning] = ask(task="idle.wait", preview=True)["warnings"]
    assert "Paused" in warning and "idle.wait" in warning
    assert not ask(task="idle.wait", paused_tasks="run", preview=True)["warnings"]


def test_the_command_shows_each_first_script_and_starts_nothing(ask):
    out, dates = io.StringIO(), ("--from", "2024-01-11", "--to", "2024-01-13")
    call_command("backfill", "shop", "--workflow", "sales", *dates, "--scripts", stdout=out)
    first = "== sales.load on 2024-01-11 (plan time 2024-01-12 02:00)\necho 2024-01-11 east\n"
    assert first in out.getvalue() and out.getvalue().count("== ") == 3
    assert not Backfill.objects.exists()


def test_null_stands_for_the_default(ask):
    assert ask(groups=None, order=None, basis=None, preview=True) == ask(preview=True)


def test_stale_slots_are_added_unless_declined(ask, engine):
    close = shell("close", "echo $[yyyyMM]", after=["sales.audit"])
    engine.apply(flow("books", close, schedule="0 5 3 * *"))
    body = {"task": "sales.audit", "downstream": "all", "preview": True}
    assert ask(**body)["instance_count"] == 4
    assert ask(**body, add_stale_slots=False)["instance_count"] == 3


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"fields": ["net"]}, "fields applies only to a logical table"),
        ({"one_instance": True}, "one_instance applies only to a logical table"),
        ({"task": "sales.laod"}, "Did you mean sales.load?"),
        ({"task": "load"}, "Did you mean sales.load?"),
        ({"task": None, "workflow": "sale"}, "Did you mean sales?"),
        ({"workflow": "sales"}, "either a task"),
        ({"downstream": 11}, 'downstream: Give 0 to 10 levels, "all"'),
        ({"downstream": True}, "downstream: Give"),
        ({"downstream": {"projects": ["other"]}}, "no project named “other”"),
        ({"downstream": {"outputs": ["nothing"]}}, "“nothing” is no output name"),
        ({"dates": {"list": "2024-01-11\n01/02/2024"}}, "Line 2: “01/02/2024” is ambiguous"),
        ({"dates": {"from": "2024-01-13", "to": "2024-01-11"}}, "reversed"),
        ({"dates": {"from": "2999-01-01", "to": "2999-01-02"}}, "future"),
        ({"dates": DATES | {"list": "2024-01-11"}}, "dates: Give a list, or from and to"),
        ({"groups": 13}, "groups: Input should be less than or equal to 12"),
        ({"time_from": "08:00Z"}, "is not a time of day"),
        ({"start_at": "2024-01-01 08:00"}, "has passed"),
        ({"dates": DATES | {"weekdays": [8]}}, "dates.weekdays: '8' is not a weekday"),
        ({"params": {"regoin": "west"}}, "regoin"),
    ],
)
def test_refusals(ask, body, cause):
    assert cause in ask(expect=422, **body)["errors"][0]["message"]
    assert not Backfill.objects.exists()


def test_a_backfill_runs_with_its_values(ask, call, engine):
    made = ask(params={"region": "west"}, name="fix", key="once")
    assert ask(key="once") == made
    engine.work()
    backfill = call(f"/backfills/{made['id']}", who="viewer")
    assert (backfill["name"], backfill["state"]) == ("fix", "succeeded")
    assert call("/projects/shop/backfills") == {"items": [backfill], "count": 1}
    listing = call(f"/backfills/{made['id']}/instances?limit=1&offset=2")
    [last] = listing["items"]
    assert (listing["count"], last["plan_time"]) == (3, "2024-01-14T02:00:00+00:00")
    assert "2024-01-13 west" in call(f"/instances/{last['id']}/log")


def test_a_later_start_and_a_time_window(ask, call, engine):
    engine.apply(flow("clicks", noop("hourly"), schedule="0 * * * *"))
    made = ask(task="clicks.hourly", time_from="8:00", time_to="10am", start_at="2999-01-01 22:00")
    backfill = call(f"/backfills/{made['id']}")
    assert (backfill["state"], backfill["start_at"]) == ("waiting", "2999-01-01T22:00:00+00:00")
    assert backfill["instance_count"] == 9


def test_pause_resume_rerun_and_stop(ask, call, engine):
    path = f"/backfills/{ask()['id']}"
    assert call(f"{path}/pause", {})["state"] == "paused"
    assert engine.pretend() == ["load"]
    call(f"{path}/resume", {})
    engine.pretend(failing=["load"])
    assert call(path)["held_at"] == ["2024-01-12"]
    assert call(f"{path}/instances?state=failed")["count"] == 1
    assert call(f"{path}/rerun", {})["state"] == "running"
    assert call(f"{path}/stop", {})["state"] == "stopped"
    assert engine.pretend() == []


def test_roles(ask, call):
    ask(who="viewer", expect=403, preview=True)
    ask(who="outsider", expect=404)
    path = f"/backfills/{ask()['id']}"
    for action in ("stop", "pause", "resume", "rerun"):
        call(f"{path}/{action}", {}, who="viewer", expect=403)
    for address in (path, f"{path}/instances", "/projects/shop/backfills"):
        call(address, who="outsider", expect=404)


def test_instances_of_other_projects_are_listed_only_to_their_members(ask, call, engine, people):
    books = flow("books", noop("x", after=[{"project": "shop", "task": "sales.load"}]))
    document = {"project": "finance", "workflows": [books | {"schedule": DAILY}]}
    apply_document(user=people["root"], document=ProjectDocument.checked(document))
    finance = Project.objects.get(name="finance")
    made = ask(who="root", downstream={"projects": [finance.name]})
    engine.pretend()
    assert call(f"/backfills/{made['id']}/instances", who="root")["count"] == 6
    seen = call(f"/backfills/{made['id']}/instances", who="viewer")
    assert [item["task"] for item in seen["items"]] == ["load"] * seen["count"] == ["load"] * 3
