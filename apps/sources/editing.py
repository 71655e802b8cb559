"""Adding, changing and deleting data sources."""

import json

from django.utils.translation import gettext as _

from apps.errors import Problem, Refused
from apps.projects import audit
from apps.projects.models import Secret, User
from apps.projects.names import clean_name
from apps.projects.secrets import store_secret
from apps.sources.connections import Connection
from apps.sources.models import DataSource
from apps.sources.sharing import FindUsers, lock_names, refuse_if_used
from apps.transactions import writes


@writes
def save_source(*, user: User, source: DataSource, name: str, connection: Connection) -> None:
    name = clean_name(name, "data source")
    if source.is_warehouse and (name != source.name or connection.shown):
        raise Refused(_("The warehouse keeps its name and its file. Add another source instead."))
    _refuse_namesakes(source, name)
    if source.has_development:
        _refuse_the_same(connection.shown, source.development)
    is_new, replaced = source.pk is None, source.secret_id
    source.name, source.connection = name, connection.shown
    source.secret_id = _stored(source, connection)
    source.save(update_fields=None if is_new else ["name", "connection", "secret"])
    Secret.objects.filter(pk=replaced or 0).delete()
    _record(user, "source.add" if is_new else "source.edit", source, connection)


@writes
def set_development(*, user: User, source: DataSource, connection: Connection | None) -> None:
    """None removes it, so that temporary runs use production."""
    replaced = source.development_secret_id
    if connection:
        _refuse_the_same(connection.shown, source.connection)
    source.development = connection.shown if connection else None
    source.development_secret_id = _stored(source, connection) if connection else None
    source.save(update_fields=["development", "development_secret"])
    Secret.objects.filter(pk=replaced or 0).delete()
    _record(user, "source.development", source, connection)


@writes
def delete_source(*, user: User, source: DataSource, find_users: FindUsers) -> None:
    """The database itself is left as it is."""
    if source.is_warehouse:
        raise Refused(_("Every project keeps its warehouse, so it cannot be deleted."))
    for project_id in _seen_in(source):
        refuse_if_used(user, source, project_id, find_users)
    _record(user, "source.delete", source, None)
    source.delete()
    Secret.objects.filter(
        pk__in=[source.secret_id or 0, source.development_secret_id or 0]
    ).delete()


def _seen_in(source: DataSource) -> list[int]:
    shares = source.shares.values_list("project", flat=True) if source.pk else []
    return [source.project_id, *shares]


def _refuse_namesakes(source: DataSource, name: str) -> None:
    lock_names(*_seen_in(source))
    for project_id in _seen_in(source):
        others = DataSource.objects.usable_in(project_id).exclude(pk=source.pk or 0)
        if others.filter(name__iexact=name).exists():
            if project_id == source.project_id:
                message = _("This project already has a source named {name}. Choose another name.")
            else:
                message = _(
                    "A project that shares this source has its own {name}. Choose another name."
                )
            raise Refused(Problem(message.format(name=name), name="name"))


def _refuse_the_same(one: dict, other: dict | None) -> None:
    place = ("host", "port", "database", "user", "url", "path")
    address = [one.get(name) for name in place]
    if any(address) and address == [(other or {}).get(name) for name in place]:
        raise Refused(
            _(
                "Development and production would be the same database, so temporary runs "
                "would change production. Give development another database or user."
            )
        )


def _stored(source: DataSource, connection: Connection) -> int | None:
    # A new row, so that a reader never pairs the old address with the new password.
    hidden = connection.hidden
    return store_secret(source.project_id, json.dumps(hidden)) if hidden else None


def _record(user: User, action: str, source: DataSource, connection: Connection | None) -> None:
    shown = connection.shown if connection else {}
    address = {name: shown[name] for name in ("host", "database", "url", "path") if name in shown}
    subject, project_id = f"source:{source.pk}", source.project_id
    audit.record(user, action, subject, project_id=project_id, name=source.name, **address)
