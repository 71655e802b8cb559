"""Embedded sources, which are copied by the process that has them open."""

from collections.abc import Iterator
from pathlib import Path

from django.conf import settings
from django.db.models import Model

from apps.executors.gateway.errand_client import perform
from apps.executors.gateway.wire import Errand
from apps.executors.halt import halting
from apps.executors.job import StopSignal
from apps.sources.drivers.support.files import in_project
from apps.sources.models import DataSource
from apps.sources.session import Target

# What the engines keep beside a file, which the copy has taken in.
COMPANIONS = (".wal", "-wal", "-shm", "-journal", ".tmp")


def embedded(stored_sources: type[Model]) -> dict[Path, Target]:
    """By their files. The model may be an older release's."""
    names = {field.attname for field in DataSource._meta.concrete_fields}
    found = {}
    for row in stored_sources._default_manager.values():
        source = DataSource(**{name: value for name, value in row.items() if name in names})
        for development, shown in (False, source.connection), (True, source.development):
            if shown is not None:
                target = source.target_with(shown, {}, development)
                if target.file and (path := _file_of(target)):
                    found[path] = target
    return found


def _file_of(target: Target) -> Path | None:
    home, project = settings.DATELOOM_HOME, str(target.project_id)
    name = target.settings.get("path")
    if url := target.settings.get("url"):
        from sqlalchemy import make_url

        name = make_url(url).database
    if not name:
        return Path(home, "warehouses", project, target.file)
    files = Path(home, "files", project)
    real = in_project(files, name)
    return real and files / real.relative_to(files.resolve())


def copy_of(target: Target, path: Path) -> Iterator[bytes]:
    """Always on this host, so that it also works when no worker runs."""
    errand = Errand("snapshot", {"path": str(path)}, "UTC", None)
    with halting(StopSignal(), None) as halt:
        for piece in perform(target, errand, (), halt):
            assert isinstance(piece, bytes)
            yield piece
