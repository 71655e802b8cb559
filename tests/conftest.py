import gc

import pytest
from django.db.models.signals import post_save
from django.dispatch import receiver
from django.test import TransactionTestCase
from hypothesis import settings as hypothesis_settings

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")
# As the server does: by default, much of the time goes on collecting garbage.
gc.set_threshold(50_000)

PASSWORD = "old-loom-42"


def empty_tables(_test_case):
    from django.db import connection, transaction

    tables = set(connection.introspection.django_table_names(include_views=False))
    with transaction.atomic(), connection.cursor() as cursor:
        for table in tables - {"auth_permission", "django_content_type"}:
            cursor.execute(f'delete from "{table}"')


# Django's own truncates each table and makes every permission again: longer than most tests take.
TransactionTestCase._fixture_teardown = empty_tables


@receiver(post_save, sender="projects.Project")
def start_with_no_folders(instance, created, **_):
    """Ids come again after a rollback or a restore, and would bring an earlier test's warehouse."""
    from apps.executors.folders import remove_project

    if created:
        remove_project(instance.pk)


@pytest.fixture
def project(db):
    from apps.projects.models import Project

    return Project.objects.create(name="shop")


@pytest.fixture
def people(project):
    """One user for each role, named after it, an `outsider`, and the site admin `root`."""
    from apps.projects.models import Role, User

    names = [role.name.lower() for role in Role] + ["outsider", "root"]
    cast = {
        name: User.objects.create_user(name, password=PASSWORD, is_superuser=name == "root")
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


@pytest.fixture
def engine(transactional_db, project, people):
    """The real engine, stepped by the test instead of by threads."""
    from tests.engine import Engine

    return Engine(project, people["admin"])
