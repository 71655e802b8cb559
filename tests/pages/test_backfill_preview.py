from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from apps.backfills.models import Backfill
from apps.projects.models import Project, Role
from apps.runs.models import Instance
from tests.engine import Engine, flow, shell
from tests.pages.backfill_form import DAILY, DATED, Form, sales


@pytest.fixture
def form_of(engine, visit):
    return lambda name: Form(visit("operator"), engine.task(name))


def run_for(engine, day, failing=(), workflow="sales"):
    """The run of a business date in January."""
    engine.trigger(workflow, datetime(2024, 1, day + 1, 2, tzinfo=UTC))
    engine.pretend(failing)


def test_slots_show_both_dates_their_state_and_their_group(engine, form_of):
    engine.apply(sales())
    run_for(engine, 11)
    run_for(engine, 12, failing=["load"])
    form = form_of("load")
    shown = form.shows(groups=2)
    assert "load 2024-01-11 2024-01-12 02:00 Succeeded 1" in shown
    assert "load 2024-01-13 2024-01-14 02:00 Never ran 2" in shown
    assert dict(form.preview().context["states"]) == {"succeeded": 1, "failed": 1, "never ran": 1}
    assert "load 2024-01-11" not in form.shows(slots="open")
    assert "Group 1: 2024-01-11 to 2024-01-12Group 2: 2024-01-13" in form.shows(
        groups=2, tab="dates"
    )


def test_pages_of_slots_hold_each_one_once(engine, form_of):
    engine.apply(sales())
    form = form_of("pull")
    pages = (form.preview(downstream="all", last="2024-02-19", page=n) for n in (1, 2, 3))
    slots = [(row["task_id"], row["tick"]) for page in pages for row in page.context["rows"]]
    assert len(slots) == len(set(slots)) == 120


def test_slots_that_are_not_due_are_listed(engine, form_of):
    engine.apply(sales())
    with time_machine.travel(datetime(2024, 1, 14, 1, tzinfo=UTC)):
        shown = form_of("load").shows()
    assert "1 slot is not yet due" in shown and "Start 2 instances" in shown


def test_upstream_slots_that_failed_hold_and_those_that_never_ran_warn(engine, form_of):
    engine.apply(sales())
    run_for(engine, 11)
    run_for(engine, 12, failing=["pull"])
    form = form_of("load")
    shown = form.shows()
    assert "1 upstream slot outside this backfill failed" in shown
    assert "pull 2024-01-12 2024-01-13 02:00 Failed" in shown
    assert "success: pull (1)" in shown
    assert "upstream slot" not in form_of("pull").shows(downstream="all")


def test_the_slot_before_the_first_date_counts_for_a_task_that_follows_itself(engine, form_of):
    own = [{"task": "sum", "period": "previous"}]
    engine.apply(flow("sales", shell("sum", DATED, after=own), schedule=DAILY))
    run_for(engine, 10, failing=["sum"])
    shown = form_of("sum").shows()
    assert "sum 2024-01-10 2024-01-11 02:00 Failed" in shown and "success:" not in shown
    assert "cross-cycle" in form_of("sum").shows(groups=2)


def test_an_upstream_of_another_project_keeps_its_name(engine, form_of, people):
    theirs = Project.objects.create(name="theirs")
    theirs.members.create(user=people["admin"], role=Role.ADMIN)
    Engine(theirs, people["admin"]).apply(flow("hr", shell("payroll"), schedule=DAILY))
    after = [{"project": "theirs", "task": "hr.payroll"}]
    engine.apply(flow("sales", shell("load", after=after), schedule=DAILY))
    page = form_of("load").preview().text
    assert "a task in another project (3)" in page and "payroll" not in page


def test_stale_slots_are_added_and_can_be_unticked(engine, form_of):
    close = shell("close", DATED, after=["sales.report"])
    engine.apply(sales(), flow("finance", close, schedule="0 4 3 * *"))
    form, slot = form_of("report"), f"{engine.task('close').pk}@2024-02-03"
    shown = form.shows(downstream="all")
    assert "finance.close 2024-02-02 2024-02-03 04:00 Never ran Added" in shown
    assert "Start 4 instances" in shown
    assert "echo 20240202" in form.shows(
        downstream="all", tab="script", row_task=slot.split("@")[0]
    )
    assert "Start 3 instances" in form.shows(downstream="all", stale_unticked=slot)
    form.start(downstream="all", answers="leave_out_stale")
    assert Backfill.objects.get().instance_count == 3


def test_hours_that_feed_the_first_date_are_offered(engine, form_of):
    engine.apply(
        flow("clicks", shell("count", DATED), schedule="0 */6 * * *"),
        flow("sales", shell("load", DATED, after=["clicks.count"]), schedule=DAILY),
    )
    form = form_of("count")
    asked, added = (form.preview(downstream="all", answers=a) for a in ("", "add_upstream_slots"))
    assert "4 slots of selected upstream tasks" in asked.text
    assert added.context["preview"].instance_count == asked.context["preview"].instance_count + 4
    assert "success: clicks.count (13)" in form_of("load").shows()


def test_a_producer_is_offered_and_its_variable_shows_by_name(engine, form_of):
    count = shell("count", outputs=[{"name": "rows"}])
    engine.apply(flow("sales", count, shell("use", "echo ${rows}", after=["count"])))
    form = form_of("use")
    shown = form.shows(tab="script")
    assert "Add sales.count" in shown and "<rows>" in shown and "same script" not in shown
    shown = form.shows(added_ids=engine.task("count").pk)
    assert "Start 6 instances" in shown and "Add sales.count" not in shown


def test_the_script_is_what_ran_and_shows_what_has_changed_since(engine, form_of):
    engine.apply(sales("echo ${bizdate} ${region}"))
    run_for(engine, 12)
    form, row = form_of("load"), {"tab": "script", "row_date": "2024-01-12"}
    assert "has not run before" in form.shows(tab="script")
    assert "echo 20240112 eu" in form.shows(**row) and "Nothing differs" in form.shows(**row)
    shown = form.shows(**row, **{"value.region": "us"})
    assert "− echo 20240112 eu" in shown and "+ echo 20240112 us" in shown
    assert "region eu us Another source" in shown


def test_it_warns_when_every_date_renders_the_same_script(engine, form_of):
    engine.apply(sales("echo $[yyyy-MM] ${region}"))
    form = form_of("pull")
    assert "same script for load." in form.shows(downstream="all")
    assert "same script" not in form.shows(downstream="all", last="2024-02-05")
    assert "same script" not in form_of("load").shows(last="2024-01-11")


def test_the_estimate_follows_past_runs_groups_and_workers(engine, form_of):
    engine.apply(sales())
    form = form_of("pull")
    assert "no past run" in form.shows()
    run_for(engine, 11)
    began = datetime(2024, 1, 12, tzinfo=UTC)
    Instance.objects.update(started_at=began, finished_at=began + timedelta(minutes=1))
    engine.sweep()
    # Twelve dates of a chain of three minutes, on four workers.
    for groups, length in ((1, "36 min"), (2, "18 min"), (12, "9 min")):
        assert f"time {length}" in form.shows(downstream="all", last="2024-01-22", groups=groups)
