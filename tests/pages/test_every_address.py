"""Walks every address of a project, whoever adds it."""

import re
from itertools import product

import pytest
from django.db import connection
from django.urls import URLResolver, get_resolver

from apps.projects.models import Project, Role
from apps.runs.models import Attempt, Instance, Result, Run
from apps.studio.models import Task, Workflow
from tests.engine import flow, shell, sql

SECRET = "tangerine-9000"
MARKUP = "<img src=x>"
QUERY = "?name=key&tab=parameters&action=rerun&attempt=1"

# With every table counting from 1, few ids cover every kind of object.
pytestmark = pytest.mark.django_db(transaction=True, reset_sequences=True)


def routes(patterns, prefix="/"):
    for pattern in patterns:
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, f"{prefix}{pattern.pattern}")
        else:
            yield f"{prefix}{pattern.pattern}"


@pytest.fixture
def addresses(engine):
    """Each route, under the project `{}`, with the id of each kind of object in its places."""
    task = sql(MARKUP, f"select '${{url}}' as \"{MARKUP}\", '${{own}}', '{MARKUP}'")
    task["params"] = [
        {"name": "url", "value": "https://${key}@host"},
        {"name": "own", "value": SECRET, "secret": True},
    ]
    failing = shell("b", f"echo '{MARKUP}' ${{key}}; ls ${{key}}", after=[MARKUP])
    secret = {"name": "key", "value": SECRET, "secret": True}
    engine.apply(
        flow(MARKUP, task, failing, schedule="0 2 * * *", params=[secret]), params=[secret]
    )
    engine.run(MARKUP)
    models = (Workflow, Task, Run, Instance, Attempt, Result)
    ids = {pk for model in models for pk in model.objects.values_list("pk", flat=True)}
    found = []
    for route in routes(get_resolver().url_patterns):
        if route.startswith("/p/"):
            route = route.replace("<str:project>", "{{}}").replace("<str:key>", "settings")
            route, places = re.subn("<int:\\w+>", "{}", route)
            found += [route.format(*chosen) for chosen in product(ids, repeat=places)]
    return found


def test_no_page_shows_a_secret_or_takes_text_for_markup(addresses, visit):
    client, shown = visit("admin"), 0
    for address in addresses:
        for query in ("", QUERY):
            response = client.get(address.format("shop") + query)
            body = response.getvalue().decode()
            assert response.status_code < 500, address
            assert SECRET not in body, address
            assert MARKUP not in body or "html" not in response["Content-Type"], address
            shown += response.status_code == 200
    assert shown > 50


def test_an_outsider_gets_nothing_even_through_a_project_of_their_own(addresses, visit, people):
    Project.objects.create(name="mine").members.create(user=people["outsider"], role=Role.ADMIN)
    client = visit("outsider")
    for address in addresses:
        for send in (client.get, client.post):
            assert send(address.format("shop")).status_code in (404, 405), address
            assert b"img src=x" not in send(address.format("mine")).getvalue(), address


def test_a_viewer_changes_nothing(addresses, visit):
    client, statements = visit("viewer"), set()

    # Django's own log of queries would keep only the last 9,000.
    def note(execute, sql, *rest):
        statements.add(sql)
        return execute(sql, *rest)

    with connection.execute_wrapper(note):
        for address in addresses:
            for body in (
                {"name": "x", "on": "1", "paused": "1"},
                {"action": "stop", "confirm": "1"},
            ):
                assert client.post(address.format("shop"), body).status_code < 500, address
            response = client.post(address.format("shop"), {"name": "x"}, "application/json")
            assert response.status_code < 500, address
    assert not [sql for sql in statements if sql.startswith(("INSERT", "UPDATE", "DELETE"))]
