import pytest

from apps.projects.models import AuditEvent

CAST = ["outsider", "viewer", "operator", "developer", "admin", "root"]
MEMBERS = "/p/shop/settings/members/"
NEW_PASSWORD = {"password": "new-loom-42", "again": "new-loom-42"}


@pytest.mark.parametrize("who", CAST)
@pytest.mark.parametrize("url", ["/p/shop/settings/", MEMBERS])
def test_members_read_settings_and_only_admins_see_controls(visit, who, url):
    response = visit(who).get(url)
    assert response.status_code == (404 if who == "outsider" else 200)
    assert ("button primary" in response.text) == (who in ("admin", "root"))


@pytest.mark.parametrize("who", CAST)
def test_role_flags(visit, who):
    can = visit(who).get("/p/shop/settings/").context["can"]
    rank = CAST.index(who)
    assert (can.operate, can.develop, can.admin) == (rank >= 2, rank >= 3, rank >= 4)


@pytest.mark.parametrize("who", CAST)
def test_only_admins_change_a_project(visit, people, project, who):
    client, member = visit(who), project.members.get(user=people["viewer"])
    posts = {
        f"{MEMBERS}new/": {"user": people["outsider"].pk, "role": 1},
        f"{MEMBERS}{member.pk}/role/": {"role": 2},
        f"{MEMBERS}{member.pk}/remove/": {},
        "/p/shop/settings/": {"name": "store", "timezone": "Asia/Shanghai"},
    }
    expected = {"outsider": 404, "admin": 302, "root": 302}.get(who, 403)
    assert [client.post(url, data).status_code for url, data in posts.items()] == [expected] * 4
    actions = ["member.added", "member.changed", "member.removed", "project.changed"]
    recorded = [event.action for event in AuditEvent.objects.order_by("pk")]
    assert recorded == (actions if expected == 302 else [])


@pytest.mark.parametrize("who", CAST)
def test_only_site_admins_manage_users_and_projects(visit, people, who):
    client, pk = visit(who), people["outsider"].pk
    posts = {
        "/site/projects/new/": {"name": "finance", "timezone": "UTC"},
        "/site/users/new/": {"username": "mei", "password": "new-loom-42"},
        f"/site/users/{pk}/password/": NEW_PASSWORD,
        f"/site/users/{pk}/": {},
    }
    allowed = who == "root"
    for url in ["/site/users/", "/site/projects/", *posts]:
        assert client.get(url).status_code == (200 if allowed else 403)
    for url, data in posts.items():
        assert client.post(url, data).status_code == (302 if allowed else 403)
    assert AuditEvent.objects.count() == (4 if allowed else 0)
