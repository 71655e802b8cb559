import csv
import html
import io
import re
from datetime import UTC, datetime

import pytest

from apps.projects import audit, audit_search
from apps.projects.models import AuditEvent, Project, User
from apps.projects.parameters import ParameterEntry, set_global
from apps.projects.tokens import issue_token, user_for_token
from apps.projects.views import audit as views
from apps.runs.triggers import run_draft
from apps.studio import drafts, tree
from apps.studio.specs import Kind
from tests.pages.parameter_table import words

LOG = "/p/shop/settings/audit/"


def subjects(client, url, **query):
    return [row.event.subject for row in client.get(url, query).context["rows"]]


@pytest.fixture
def events(project, people):
    Project.objects.update(timezone="Asia/Shanghai")
    other = Project.objects.create(name="pay")
    workflow = project.workflows.create(name="nightly")
    for hour, where, who, action, subject, detail in [
        (15, project, "admin", "parameter.set", "global:region", {"value": "华东 100%"}),
        (16, project, "operator", "run.stop", "run:7", {}),
        (17, project, "admin", "workflow.submit", f"workflow:{workflow.pk}", {}),
        (18, other, "admin", "run.stop", "run:8", {}),
        (19, None, "root", "user.created", "user:mei", {}),
    ]:
        at = datetime(2024, 3, 1, hour, tzinfo=UTC)
        AuditEvent.objects.create(
            project=where, actor=people[who], at=at, action=action, subject=subject, detail=detail
        )
    return f"workflow:{workflow.pk}"


@pytest.mark.parametrize("query", ["", "?format=csv"])
def test_only_admins_read_a_log(visit, query):
    statuses = {
        who: [visit(who).get(url + query).status_code for url in (LOG, "/site/audit/")]
        for who in ("outsider", "developer", "admin", "root")
    }
    assert list(statuses.values()) == [[404, 403], [403, 403], [200, 403], [200, 200]]


def test_filters_and_search(events, visit):
    client = visit("root")
    assert subjects(client, LOG) == [events, "run:7", "global:region"]
    assert subjects(client, LOG, action="run.stop", project="pay") == ["run:7"]
    assert subjects(client, LOG, user="operator") == subjects(client, LOG, q="OPERAT") == ["run:7"]
    assert subjects(client, LOG, last="2024-03-01") == ["global:region"]
    assert subjects(client, LOG, first="2024-03-02") == [events, "run:7"]
    assert subjects(client, LOG, q="华东") == subjects(client, LOG, q="%") == ["global:region"]
    assert subjects(client, LOG, q="Night") == [events]
    assert len(subjects(client, "/site/audit/")) == 5
    assert subjects(client, "/site/audit/", project="pay") == ["run:8"]
    for bad in ({"last": "9999-12-31"}, {"user": "nobody"}, {"after": "x"}):
        assert 'role="alert"' in client.get(LOG, bad).text
    assert client.get(LOG, {"after": "9" * 30}).status_code == 200


@pytest.mark.parametrize("q", ["", "wanted"])
def test_pages_miss_and_repeat_nothing_when_times_are_equal(project, visit, monkeypatch, q):
    monkeypatch.setattr(views, "EVENTS_A_PAGE", 2)
    monkeypatch.setattr(audit_search, "SEARCHED_AT_ONCE", 4)
    at, client = datetime(2024, 3, 1, tzinfo=UTC), visit("admin")
    names = [f"wanted:{n}" if n in (0, 1, 2, 3, 12) else f"other:{n}" for n in range(14)]
    AuditEvent.objects.bulk_create(AuditEvent(project=project, at=at, subject=n) for n in names)
    pages, address = [[]], f"?q={q}"
    while address:
        response = client.get(LOG + address)
        pages[-1] += [row.event.subject for row in response.context["rows"]]
        link = re.search(r'(hx-get|rel="next" href)="[^"?]*(\?[^"]+)"', response.text)
        address = link and html.unescape(link[2])
        if link and link[1] != "hx-get":
            pages.append([])
    wanted = [name for name in reversed(names) if q in name]
    assert pages == [wanted[start : start + 2] for start in range(0, len(wanted), 2)]


def test_events_read_as_words_in_the_readers_language(events, project, people, visit):
    user = user_for_token(issue_token(people["admin"], "deploy"))
    for value in ("east", "west"):
        set_global(user=user, project=project, entry=ParameterEntry(name="zone", value=value))
    detail = {"method": "reset link"}
    AuditEvent.objects.create(project=project, action="sign_in.succeeded", detail=detail)
    client = visit("admin")
    page = words(client.get(LOG).text)
    assert "Method Reset link" in page
    assert "admin Set a parameter zone Was east Set to west With the token deploy #" in page
    assert "Submitted a workflow nightly" in page
    assert subjects(client, LOG, q="stopped inst") == subjects(client, LOG, q="n.sto") == ["run:7"]
    client.cookies["dateloom_language"] = "zh-hans"
    assert subjects(client, LOG, q="停止实例") == ["run:7"]


def test_the_log_takes_a_fixed_number_of_queries(project, visit, django_assert_max_num_queries):
    for n in range(20):
        user = user_for_token(issue_token(User.objects.create(username=f"u{n}")))
        workflow = project.workflows.create(name=f"w{n}")
        audit.record(user, "workflow.edit", f"workflow:{workflow.pk}", project_id=project.pk)
    client = visit("admin")
    with django_assert_max_num_queries(15):
        assert len(subjects(client, LOG)) == 20


def test_the_export_follows_the_filter_and_its_cells_stay_text(events, project, people, visit):
    named = project.workflows.create(name="007")
    for subject in ("=1+1", f"workflow:{named.pk}"):
        audit.record(people["viewer"], "a.b", subject, project_id=project.pk, note='"x",\n华')
    body = visit("admin").get(LOG, {"format": "csv", "user": "viewer"}).getvalue()
    rows = list(csv.DictReader(io.StringIO(body.decode("utf-8-sig"))))
    assert (rows[0]["Name"], rows[1]["Subject"], len(rows)) == ("'007", "'=1+1", 2)
    assert rows[0]["Details"] == 'note: "x",\n华'
    assert rows[0]["Time"].endswith("+08:00")


def test_a_stretch_of_editing_is_one_event(project, people, time_machine):
    time_machine.move_to(datetime(2024, 3, 1, tzinfo=UTC))
    for who, minutes in [("admin", 0), ("admin", 5), ("admin", 6), ("developer", 0), ("admin", 0)]:
        time_machine.shift(minutes * 60)
        audit.record_edit(people[who], "task.edit", "task:1", project_id=project.pk)
    assert AuditEvent.objects.count() == 4


def test_a_task_is_followed_from_its_creation_to_its_run(engine, project, people):
    user = people["developer"]
    workflow = tree.create_workflow(user=user, project=project, name="sales")
    task = tree.create_task(user=user, workflow=workflow, name="a", kind=Kind.SHELL)
    for script in ("t", "true"):
        drafts.save_script(user=user, task=task, script=script, base_revision=task.script_revision)
    drafts.set_schedule(user=user, workflow=workflow, schedule="0 2 * * *")
    tree.rename_task(user=user, task=task, name="b")
    tree.delete_task(user=user, task=task)
    tree.restore_task(user=user, task=task)
    run_draft(user=user, workflow=workflow)
    assert [event.action for event in project.events.order_by("pk")] == [
        "workflow.create",
        "task.create",
        "task.edit",
        "workflow.edit",
        "task.rename",
        "task.delete",
        "task.restore",
        "run.temporary",
    ]
