import pytest

from apps.projects.models import Project, Role, User


@pytest.fixture
def project(db):
    return Project.objects.create(name="shop")


@pytest.fixture
def people(project):
    names = [role.name.lower() for role in Role] + ["outsider", "root"]
    cast = {
        name: User.objects.create_user(name, password="old-loom-42", is_superuser=name == "root")
        for name in names
    }
    for role in Role:
        project.members.create(user=cast[role.name.lower()], role=role)
    return cast


@pytest.fixture
def visit(client, people):
    def signed_in_as(name):
        client.force_login(people[name])
        return client

    return signed_in_as
