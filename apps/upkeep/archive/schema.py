"""The tables as any set of migrations leaves them."""

from collections.abc import Collection
from typing import Any

from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

Migration = tuple[str, str]
# Models of any release, which no type describes.
Models = dict[str, Any]


def applied() -> set[Migration]:
    return set(MigrationRecorder(connection).applied_migrations())


def known() -> set[Migration]:
    return set(MigrationLoader(None).graph.nodes)


def models_after(migrations: Collection[Migration]) -> Models:
    """By table name."""
    state = MigrationLoader(None).project_state(sorted(migrations))
    models = state.apps.get_models(include_auto_created=True)
    return {m._meta.db_table: m for m in models if m._meta.managed and not m._meta.proxy}


def migrate_to(migrations: Collection[Migration]) -> None:
    """Forwards only. It may be part of a transaction, if SQLite's foreign keys are off."""

    def settle_constraints(action: str, *_: object) -> None:
        # PostgreSQL alters no table whose checks are still deferred.
        if action == "apply_success" and connection.vendor == "postgresql":
            connection.check_constraints()

    if missing := set(migrations) - applied():
        executor = MigrationExecutor(connection, settle_constraints)
        leaves = executor.loader.graph.leaf_nodes()
        in_order = [migration for migration, _ in executor.migration_plan(leaves)]
        executor.migrate(leaves, [(m, False) for m in in_order if (m.app_label, m.name) in missing])


def drop(models: Models) -> None:
    cascade = " cascade" * (connection.vendor == "postgresql")
    with connection.cursor() as cursor:
        for table in models:
            cursor.execute(f"drop table {connection.ops.quote_name(table)}{cascade}")
    MigrationRecorder(connection).flush()
