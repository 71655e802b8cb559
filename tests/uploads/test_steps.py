import json

import pytest

from apps.executors import asking
from apps.projects.models import AuditEvent, Project, Role
from tests.databases import scratch_source

CHOICES = {"destination": {"table": "cities"}}
CONTENT = b"id,city\n1,Oslo\n2,Rome\n"


def post(client, step, body, ticket="", project="shop"):
    kind = "application/octet-stream" if isinstance(body, bytes) else "application/json"
    return client.post(f"/p/{project}/upload/{step}", body, kind, headers={"X-Upload": ticket})


def begin(client, source, **fields):
    wanted = {"source": source.pk, "name": "a.csv", "size": len(CONTENT)}
    return post(client, "begin/", wanted | fields)


def test_pieces_become_a_table_on_the_chosen_connection(project, visit):
    client = visit("developer")
    with scratch_source(project, "duckdb", development=True) as source:
        ticket = begin(client, source, development=True).json()["ticket"]
        assert post(client, "piece/?offset=5", CONTENT[5:], ticket).status_code == 422
        post(client, "piece/?offset=0", CONTENT[:5], ticket)
        assert post(client, "preview/", CHOICES, ticket).status_code == 422
        assert post(client, "piece/?offset=5", CONTENT, ticket).status_code == 422
        for _ in range(2):
            received = post(client, "piece/?offset=5", CONTENT[5:], ticket).json()
            assert received == {"received": len(CONTENT)}
        *_, last = post(client, "load/", CHOICES, ticket).streaming_content
        assert json.loads(last) == {"loaded": {"schema": "main", "table": "cities", "rows": 2}}
        assert [table.name for table in asking.catalog(source, development=True)] == ["cities"]
        assert "no longer" in post(client, "preview/", CHOICES, ticket).json()["message"]
    assert AuditEvent.objects.get(action="table.upload").detail["development"]


def test_an_upload_belongs_to_its_user_and_project(project, people, visit):
    source = project.sources.get()
    other = Project.objects.create(name="other")
    other.members.create(user=people["developer"], role=Role.DEVELOPER)
    ticket = begin(visit("developer"), source).json()["ticket"]
    assert post(visit("developer"), "discard/", {}, ticket, "other").status_code == 404
    assert begin(visit("developer"), other.sources.get()).status_code == 404
    assert post(visit("admin"), "preview/", CHOICES, ticket).status_code == 404
    assert begin(visit("operator"), source).status_code == 403


@pytest.mark.parametrize(
    ("fields", "message"),
    [({"name": "a.pdf"}, "is not a CSV"), ({"size": 0}, "is empty"), ({"size": 2**40}, "50 GB")],
)
def test_a_hopeless_file_is_refused_before_it_is_sent(project, visit, fields, message):
    assert message in begin(visit("developer"), project.sources.get(), **fields).json()["message"]


def test_the_gateway_answers_each_person_in_their_language(project, visit):
    # The bad value lies past the sample, so that it is met while DuckDB pulls the rows.
    content = b"id\n" + b"1\n" * 6_000 + b"many\n"
    client = visit("developer")
    ticket = begin(client, project.sources.get(), size=len(content)).json()["ticket"]
    post(client, "piece/?offset=0", content, ticket)
    for language, start in ("zh-hans", "第 6,002 行："), ("en", "Line 6,002: "):
        client.cookies["dateloom_language"] = language
        *_, last = post(client, "load/", CHOICES, ticket).streaming_content
        assert json.loads(last)["problems"][0]["message"].startswith(start)
