from datetime import time

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.alerts.models import Alert, Channel, Event, Rule
from apps.projects.models import AuditEvent, Project, Secret
from tests.engine import flow, shell

PAGE = "/p/shop/settings/alerts/"


def test_the_address_is_write_only(visit, hook):
    admin = visit("admin")
    admin.post(f"{PAGE}channels/new/", {"name": "team", "address": hook.url})
    edit = f"{PAGE}channels/{Channel.objects.get().pk}/"
    admin.post(edit, {"name": "on-call", "address": ""})
    taken = admin.post(f"{PAGE}channels/new/", {"name": "on-call", "address": hook.url})
    assert "already named" in taken.text
    assert "Sent" in admin.post(f"{edit}test/").text
    assert hook.titles == ["[shop] Test from Dateloom"]
    hook.status = 404
    tested = admin.post(f"{edit}test/")
    assert "HTTP 404" in tested.text and "HTTP 404" in admin.get(PAGE).text
    stored = [list(model.objects.values()) for model in (AuditEvent, Secret, Channel, Alert)]
    shown = [page.text for page in (taken, tested, admin.get(PAGE), admin.get(edit))]
    assert "s3cret" not in str([stored, shown])
    admin.post(f"{edit}remove/")
    assert not Secret.objects.exists() and not Alert.objects.exists()


def test_only_admins_of_the_project_change_anything(visit, hook, team):
    rule = Rule.objects.get()
    paths = [f"channels/{team.pk}/{action}" for action in ("", "remove/", "test/")]
    paths += [f"rules/{rule.pk}/", f"rules/{rule.pk}/remove/"]
    Project.objects.create(name="other")
    for path in paths:
        assert visit("root").post(f"/p/other/settings/alerts/{path}").status_code == 404
    for path in [*paths, "channels/new/", "rules/new/"]:
        assert visit("developer").post(PAGE + path).status_code == 403
    assert visit("outsider").get(PAGE).status_code == 404
    page = visit("viewer").get(PAGE).text
    assert "team" in page and "Add channel" not in page and not hook.received
    visit("admin").post(f"{PAGE}rules/{rule.pk}/remove/")
    assert not Rule.objects.exists()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "would never alert"),
        ({"on_recovery": "on"}, "Tick Failure too"),
        ({"done_by": "25:00"}, "not a time of day"),
        ({"done_within": "0"}, "minutes from 1"),
        ({"on_failure": "on", "workflow_ids": "999999"}, "valid choice"),
    ],
)
def test_a_bad_rule_is_refused_with_the_cause(visit, team, fields, cause):
    response = visit("admin").post(f"{PAGE}rules/new/", {"channel": team.pk, **fields})
    assert response.status_code == 422 and cause in response.text
    assert Rule.objects.count() == 1


@pytest.mark.parametrize(("typed", "meant"), [(" 8：30 PM", time(20, 30)), ("0:00", time(0))])
def test_a_time_is_read_as_typed(visit, team, typed, meant):
    admin = visit("admin")
    admin.post(f"{PAGE}rules/{Rule.objects.get().pk}/", {"channel": team.pk, "done_by": typed})
    assert f"Not done by {meant:%H:%M}" in admin.get(PAGE).text


def test_alerts_show_as_text_in_a_fixed_number_of_queries(visit, engine, alerts, hook, team):
    viewer, counts = visit("viewer"), []
    for word in ("red", "green", "blue"):
        engine.apply(flow("<b>sales", shell("load", f"echo '<img>' {word}; exit 1")))
        engine.run("<b>sales")
        alerts.rule(alerts.channel(hook.url, word), workflow_ids=[engine.workflow("<b>sales").pk])
        alerts.flush()
        with CaptureQueriesContext(connection) as queries:
            pages = viewer.get(PAGE).text + viewer.get(f"{PAGE}{team.alerts.last().pk}/").text
        counts.append(len(queries))
    assert counts[1] == counts[2]
    assert "&lt;img&gt; blue" in pages and "<img>" not in pages and "<b>sales" not in pages
    engine.project.channels.all().delete()
    assert not Event.objects.exists()
