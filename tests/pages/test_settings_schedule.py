import pytest
from django.urls import reverse

from apps.projects.parameters import ParameterEntry
from apps.studio import drafts, tree
from apps.studio.changes import list_changes
from apps.studio.specs import Kind
from apps.studio.submit import submit

# The browser sends the fields of every kind, whichever is chosen.
FORM = {
    "minutes": "15",
    "hours": "2",
    "at": "02:00",
    "weekdays": ["1", "5"],
    "days": ["1", "last"],
    "cron": "30 4 * * *",
}


@pytest.fixture
def workflow(project, people):
    user = people["developer"]
    return tree.create_script(user=user, project=project, name="load", kind=Kind.SHELL).workflow


def url(workflow):
    return reverse("workflow_schedule", args=["shop", workflow.pk])


def send(client, workflow, **fields):
    answer = client.post(url(workflow), FORM | fields).json()
    workflow.refresh_from_db()
    return answer


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"kind": "minutes", "window_start": "8am"}, "Every 15 minutes from 08:00 through 23:59"),
        ({"kind": "hours"}, "Every 2 hours"),
        ({"kind": "daily", "cron": "nonsense"}, "Every day at 02:00"),
        ({"kind": "weekly"}, "Every Monday and Friday at 02:00"),
        ({"kind": "monthly"}, "On the 1st and last day of every month at 02:00"),
        ({"kind": "cron"}, "At 04:30 every day"),
    ],
)
def test_each_kind_is_saved_and_shown_again(visit, workflow, fields, words):
    client = visit("developer")
    assert words in send(client, workflow, **fields)["html"]
    saved = workflow.settings.schedule
    assert saved.words == words

    shown = client.get(url(workflow)).context["form"].initial
    client.post(url(workflow), {name: value for name, value in shown.items() if value})
    workflow.refresh_from_db()
    assert workflow.settings.schedule == saved


@pytest.mark.parametrize(
    ("fields", "name", "cause"),
    [
        ({"kind": "cron", "cron": "61 * * * *"}, "cron", "61"),
        ({"kind": "cron", "cron": "0 0 30 2 *"}, "cron", ""),
        ({"kind": "daily", "valid_until": "2001-01-01"}, "valid_until", "never fires"),
        ({"kind": "daily", "at": " "}, "at", "time of day"),
        ({"kind": "weekly", "weekdays": []}, "weekdays", "at least one"),
        ({"kind": "hours", "hours": "25"}, "hours", "longer than a day"),
        ({"kind": "daily", "timezone": "Shangai"}, "timezone", "Asia/Shanghai"),
        ({"kind": "daily", "value.city": "Oslo"}, "value.city", "no parameter named city"),
    ],
)
def test_a_refusal_names_its_field(visit, workflow, fields, name, cause):
    [error] = send(visit("developer"), workflow, **fields)["errors"]
    assert error["name"] == name
    assert cause in error["message"]
    assert workflow.draft == {}


def test_a_preview_lists_five_plan_times_and_saves_nothing(visit, workflow):
    fields = {"kind": "daily", "valid_from": "2400/3/1", "timezone": "asia/tokyo", "preview": "1"}
    html = send(visit("developer"), workflow, **fields)["html"]
    assert html.count("<time") == 5
    assert "2400-03-01 02:00</time></td><td>2400-02-29" in html
    assert workflow.draft == {}


def test_only_values_that_differ_are_kept(visit, people, workflow):
    for name in ("city", "size"):
        entry = ParameterEntry(name=name, value="a")
        drafts.save_workflow_parameter(user=people["developer"], workflow=workflow, entry=entry)
    values = {"value.city": "<i>", "default.city": "a", "value.size": "a", "default.size": "a"}
    html = send(visit("developer"), workflow, kind="daily", **values)["html"]
    assert workflow.settings.schedule.values == {"city": "<i>"}
    assert 'value="&lt;i&gt;"' in html


def test_it_says_when_production_differs(visit, people, workflow):
    client = visit("developer")
    assert "schedule differs" in send(client, workflow, kind="daily")["html"]
    ticked = {change.key: change.digest for change in list_changes(workflow)}
    submit(user=people["developer"], workflow=workflow, ticked=ticked)
    text = client.get(url(workflow)).text
    assert "schedule differs" not in text
    assert reverse("switch_schedule", args=["shop", workflow.pk]) in text
    assert "schedule differs" in send(client, workflow, kind="none")["html"]
    assert workflow.settings.schedule is None


def test_roles(visit, workflow):
    assert " disabled>" in visit("viewer").get(url(workflow)).text
    assert visit("operator").post(url(workflow), {"kind": "none"}).status_code == 403
    assert visit("outsider").get(url(workflow)).status_code == 404
