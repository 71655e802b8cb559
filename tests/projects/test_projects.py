import pytest

from apps.errors import Refused
from apps.projects.models import Project, Role
from apps.projects.names import clean_name
from apps.projects.signals import member_removed


@pytest.mark.parametrize(
    ("typed", "name"),
    [(" orders\n", "orders"), ("cafe\u0301", "caf\u00e9"), ("<b>", "<b>"), ("x" * 100, "x" * 100)],
)
def test_names_are_tidied(typed, name):
    assert clean_name(typed, "task") == name


@pytest.mark.parametrize("typed", ["", "\u3000", "a/b", "a\tb", ".", " .. ", "x" * 101, "\ud800"])
def test_bad_names_are_refused(typed):
    with pytest.raises(Refused, match="The task"):
        clean_name(typed, "task")


@pytest.mark.parametrize("url", ["/site/projects/new/", "/p/shop/settings/"])
@pytest.mark.parametrize(
    ("name", "zone", "field"),
    [("finance", "UTC", "name"), ("a/b", "UTC", "name"), ("new", "Mars/Base", "timezone")],
)
def test_a_refusal_appears_at_its_field(visit, url, name, zone, field):
    Project.objects.create(name="finance")
    response = visit("root").post(url, {"name": name, "timezone": zone})
    assert response.status_code == 422
    assert list(response.context["form"].errors) == [field]
    assert [project.name for project in Project.objects.all()] == ["finance", "shop"]


def test_any_name_stays_text_and_is_remembered(visit):
    client, name = visit("root"), '销售 <img src=x> "50%" ?#'
    client.post("/site/projects/new/", {"name": name, "timezone": "UTC"})
    assert client.get("/").url == "/p/shop/studio/"
    home = Project.objects.get(name=name).get_absolute_url()
    page = client.get(f"{home}settings/", headers={"Accept": "text/html"}).text
    assert "<img src=x>" not in page
    assert f'href="{home}settings/" aria-current="page"' in page
    assert client.get("/").url == f"{home}studio/"


def test_someone_without_a_project_is_told_the_first_step(visit):
    assert "not in a project yet" in visit("outsider").get("/").text
    Project.objects.all().delete()
    assert "Create your first project" in visit("root").get("/").text


def test_a_member_of_another_project_is_out_of_reach(visit, people):
    other = Project.objects.create(name="finance")
    member = other.members.create(user=people["viewer"], role=Role.VIEWER)
    assert visit("admin").post(f"/p/shop/settings/members/{member.pk}/remove/").status_code == 404


def test_removal_is_undone_if_a_listener_refuses(visit, people, project):
    def refuse(project, user, actor, **_):
        raise Refused(f"{actor} cannot take {user} out of {project}.")

    member = project.members.get(user=people["viewer"])
    member_removed.connect(refuse)
    try:
        response = visit("admin").post(f"/p/shop/settings/members/{member.pk}/remove/")
    finally:
        member_removed.disconnect(refuse)
    assert "admin cannot take viewer out of shop." in response.text
    assert project.members.contains(member)


@pytest.mark.parametrize(("host", "offered"), [("Asia/Tokyo", "Asia/Tokyo"), ("local", "UTC")])
def test_a_new_project_starts_in_the_hosts_zone(visit, settings, host, offered):
    settings.HOST_TIME_ZONE = host
    assert visit("root").get("/site/projects/new/").context["form"]["timezone"].value() == offered
