"""Bringing a database up to date, and giving a new one its first admin."""

import secrets

from django.core.management import CommandError, call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from apps.projects.accounts import create_user
from apps.projects.models import User

ADMIN = "admin"


def needs_migrating() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def require_database() -> None:
    try:
        connection.ensure_connection()
    except OperationalError as error:
        raise CommandError(
            f"The database cannot be reached: {str(error).splitlines()[0]}"
        ) from None


def require_migrations() -> None:
    require_database()
    if not needs_migrating():
        return
    state = "not up to date" if connection.introspection.table_names() else "empty"
    name = connection.settings_dict["NAME"]
    raise CommandError(
        f"The database {name} is {state}. Run `start` or `migrate` first, or set DATELOOM_HOME "
        "and DATABASE_URL as the server does."
    )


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
