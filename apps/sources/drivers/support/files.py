"""Keeps embedded databases to their own project's folders."""

from pathlib import Path

from apps.sources.session import Location, QueryError
from apps.texts import gettext as _
from apps.texts import gettext_noop

FILES_ONLY = gettext_noop(
    "SQL can use only the project's files folder, where relative paths start."
)


def in_project(files: Path, path: str) -> Path | None:
    """Where a path leads once links are followed, or None if that is outside `files`."""
    found = (files / path).resolve()
    return found if found.is_relative_to(files.resolve()) else None


def database_file(location: Location) -> Path:
    """The file among the project's that the admin named, or else the source's private one."""
    path = location.settings.get("path")
    if not path:
        return location.folder / location.file
    found = in_project(location.files, path)
    if found is None:
        raise QueryError(
            _("{path} is outside the project's files folder. Move the file there.").format(
                path=path
            )
        )
    if not found.is_file():
        raise QueryError(
            _("The project's files folder has no {path}. Put the file there first.").format(
                path=path
            )
        )
    return found
