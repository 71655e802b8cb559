"""Bringing a database up to date, and giving a new one its first admin."""

import secrets

from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from apps.projects.accounts import create_user
from apps.projects.models import User

ADMIN = "admin"


def needs_migrating() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def migrate() -> None:
    # Asking first is much quicker than a `migrate` that finds nothing to do.
    if needs_migrating():
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def make_admin() -> str | None:
    """Returns what to tell the person, if there was no user yet."""
    if User.objects.exists():
        return None
    password = secrets.token_urlsafe(15).replace("-", "x").replace("_", "y")
    create_user(actor=None, username=ADMIN, password=password, site_admin=True)
    return f"Sign in as {ADMIN}. This is shown only once.\nPassword: {password}"
