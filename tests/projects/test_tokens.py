import io
from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.core.management import CommandError, call_command
from django.utils import timezone

from apps.projects.access import require_site_admin, role_in, roles_of
from apps.projects.models import AuditEvent, Project, Role, Scope, Token
from apps.projects.tokens import issue_token, user_for_token
from tests.engine import flow, shell


def status(client, token, path, body=None):
    headers = {"Authorization": f"Bearer {token}"}
    if body is None:
        return client.get(f"/api/v1{path}", headers=headers).status_code
    return client.post(f"/api/v1{path}", body, "application/json", headers=headers).status_code


def test_each_scope_stops_where_it_should_even_for_a_site_admin(engine, people, client):
    engine.apply(flow("sales", shell("a", "true")))
    calls = [
        ("/projects/shop/runs", None),
        ("/projects/shop/workflows/sales/runs", {}),
        ("/apply", {"project": "shop"}),
        ("/apply", {"project": "another"}),
    ]
    for scope in Scope:
        token = issue_token(people["root"], scope=scope)
        statuses = [status(client, token, *call) for call in calls]
        assert statuses == [200] * scope + [403] * (4 - scope)
    created = AuditEvent.objects.get(action="project.created")
    assert created.detail["through_token"] == Token.objects.latest("pk").pk


@pytest.mark.parametrize("name", ["root", "developer"])
def test_a_token_for_one_project_sees_no_other(people, project, client, name):
    Project.objects.create(name="pay").members.create(user=people["developer"], role=Role.ADMIN)
    token = issue_token(people[name], projects=[project])
    assert [status(client, token, f"/projects/{p}/runs") for p in ("shop", "pay")] == [200, 404]
    assert status(client, token, "/apply", {"project": "pay"}) == 403
    user = user_for_token(token)
    assert list(Project.objects.open_to(user)) == [project]
    assert roles_of(user) == {project.pk: role_in(people[name], project.pk)}
    with pytest.raises(PermissionDenied):
        require_site_admin(user)


def test_a_scope_lowers_a_role_and_never_raises_one(people, project):
    reader = user_for_token(issue_token(people["admin"], scope=Scope.READ))
    assert not Project.objects.open_to(reader, Role.OPERATOR)
    assert roles_of(reader) == {project.pk: Role.VIEWER}
    assert role_in(user_for_token(issue_token(people["viewer"])), project.pk) == Role.VIEWER


def test_a_token_expires_unless_it_has_no_date(people, client, time_machine):
    tokens = [issue_token(people["viewer"], days=days) for days in (7, 8, None)]
    time_machine.move_to(timezone.now() + timedelta(days=7, seconds=1))
    assert [status(client, token, "/projects/shop/runs") for token in tokens] == [401, 200, 200]


def test_the_page_offers_only_ones_own_projects(visit, project):
    data = {"name": "CI", "scope": Scope.OPERATE, "days": 30, "projects": [project.pk]}
    assert visit("outsider").post("/account/tokens/new/", data).status_code == 422
    text = visit("admin").post("/account/tokens/new/", data).context["token"]
    assert roles_of(user_for_token(text)) == {project.pk: Role.OPERATOR}


def test_the_command_prints_a_full_token_unless_told_otherwise(people, project, capsys):
    def made(*options):
        call_command("token", "root", *options, stdout=(out := io.StringIO()))
        [line] = out.getvalue().splitlines()
        token = user_for_token(line).acting_through
        return token.scope, token.project_ids, bool(token.expires_at)

    assert made() == (Scope.ALL, None, True)
    assert "expires in 365 days" in capsys.readouterr().err
    assert made("--scope=read", "--project=shop", "--days=0") == (Scope.READ, [project.pk], False)
    with pytest.raises(CommandError, match="no project named pay"):
        made("--project=pay")
