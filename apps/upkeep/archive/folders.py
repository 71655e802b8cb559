"""The projects' files and warehouses, into an archive and out of it."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote_to_bytes
from zipfile import BadZipFile, ZipFile

from django.conf import settings

from apps.errors import Refused
from apps.executors import lifecycle
from apps.executors.failure import Failure
from apps.executors.removal import remove_tree
from apps.sources.session import Target
from apps.upkeep.archive.databases import COMPANIONS, copy_of
from apps.upkeep.archive.manifest import FOLDERS, Entry

PIECE_BYTES = 2**20
# What a gateway keeps for itself beside a warehouse.
GATEWAY_OWN = ("lock", "token", "socket", "staging")


class Packer:
    def __init__(self, archive: ZipFile, databases: dict[Path, Target]) -> None:
        self._archive, self._databases = archive, databases
        self._home: Path = settings.DATELOOM_HOME
        self._taken_in: set[Path] = set()
        self.entries: list[Entry] = []
        self.warnings: list[str] = []

    def pack_project(self, project_id: int) -> None:
        try:
            for name in FOLDERS:
                if (top := self._home / name / str(project_id)).is_dir():
                    own = GATEWAY_OWN if name == "warehouses" else ()
                    self._pack_tree(top, {top / each for each in own})
        finally:
            # Ends the gateways that were started for this, so that they do not pile up.
            lifecycle.shutdown()

    def _pack_tree(self, top: Path, left_out: set[Path]) -> None:
        self._note(top, "folder", top.stat())
        # By descriptors, because a running script could turn any name into a link.
        for parent, folders, files, descriptor in os.fwalk(f"{top}/", onerror=self._unreadable):
            # Sorted, so that a database comes before its companions.
            for name in sorted(folders + files):
                path = Path(parent, name)
                if path in left_out or path in self._taken_in:
                    with suppress(ValueError):
                        folders.remove(name)
                    continue
                try:
                    self._pack(path, descriptor)
                except (FileNotFoundError, PermissionError) as error:
                    error.filename = str(path)
                    self._unreadable(error)

    def _unreadable(self, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            self.warnings.append(f"{error.filename} is left out: {error.strerror}.")

    def _pack(self, path: Path, folder: int) -> None:
        found = os.stat(path.name, dir_fd=folder, follow_symlinks=False)
        if stat.S_ISDIR(found.st_mode):
            self._note(path, "folder", found)
        elif stat.S_ISLNK(found.st_mode):
            self._note(path, "link", found, os.readlink(path.name, dir_fd=folder))
        elif stat.S_ISREG(found.st_mode) and not self._pack_database(path, found):
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
            with open(os.open(path.name, flags, dir_fd=folder), "rb") as file:
                self._store(path, found, iter(partial(file.read, PIECE_BYTES), b""))

    def _pack_database(self, path: Path, found: os.stat_result) -> bool:
        if not (target := self._databases.get(path)):
            return False
        pieces, first = copy_of(target, path), None
        try:
            first = next(pieces, b"")
            self._store(path, found, chain([first], pieces))
        except Failure as failure:
            trouble = f"The data source {target.name} ({path}) could not be copied: {failure}"
            # Scripts can spoil or hold a file among the project's, and must not stop all backups.
            if first is not None or not path.is_relative_to(self._home / "files"):
                raise Refused(trouble) from None
            self.warnings.append(f"{trouble} It is in the archive as a plain file.")
            return False
        self._taken_in.update(Path(f"{path}{suffix}") for suffix in COMPANIONS)
        return True

    def _store(self, path: Path, found: os.stat_result, pieces: Iterable[bytes]) -> None:
        entry = self._note(path, "file", found)
        with self._archive.open(entry.path, "w", force_zip64=True) as member:
            for piece in pieces:
                member.write(piece)

    def _note(
        self,
        path: Path,
        kind: Literal["file", "folder", "link"],
        found: os.stat_result,
        target: str = "",
    ) -> Entry:
        entry = Entry(
            path=quote(bytes(path.relative_to(self._home))),
            kind=kind,
            mode=found.st_mode & 0o777,
            modified_ns=found.st_mtime_ns,
            target=quote(os.fsencode(target)),
        )
        self.entries.append(entry)
        return entry


def _decoded(text: str) -> str:
    return os.fsdecode(unquote_to_bytes(text))


def occupied() -> Path | None:
    """Something that a project has left in this data folder."""
    found = (path for name in FOLDERS for path in (settings.DATELOOM_HOME / name).glob("*"))
    return next((path for path in found if path.name.isdecimal()), None)


@contextmanager
def unpacked(archive: ZipFile, entries: list[Entry]) -> Iterator[list[tuple[Path, Path]]]:
    """Gives each project's folder where it waits and where it belongs. An error takes all back."""
    # Inside each folder, which may be a disk of its own.
    stages = {name: settings.DATELOOM_HOME / name / "restoring" for name in FOLDERS}
    moves: list[tuple[Path, Path]] = []
    try:
        for stage in stages.values():
            remove_tree(stage)
            stage.mkdir(mode=0o700, parents=True)
        _unpack(archive, entries, stages)
        moves = [(top, s.with_name(top.name)) for s in stages.values() for top in s.iterdir()]
        yield moves
    except BaseException:
        for waiting, place in moves:
            if not waiting.exists():
                remove_tree(place)
        raise
    finally:
        for stage in stages.values():
            remove_tree(stage)


def _unpack(archive: ZipFile, entries: list[Entry], stages: dict[str, Path]) -> None:
    # Only inside these may anything be made, so neither `..` nor a link leads out.
    folders = set(stages.values())
    for entry in entries:
        top, _, rest = _decoded(entry.path).partition("/")
        path = stages[top] / rest if top in stages else None
        if not path or path.parent not in folders or path.name == ".." or os.path.lexists(path):
            raise BadZipFile(f"{entry.path} is outside the projects' folders")
        if entry.kind == "link":
            path.symlink_to(_decoded(entry.target))
        elif entry.kind == "folder":
            path.mkdir()
            path.chmod(entry.mode & 0o777 | 0o700)
            folders.add(path)
        else:
            with archive.open(entry.path) as member, path.open("xb") as file:
                shutil.copyfileobj(member, file, PIECE_BYTES)
                file.flush()
                os.fsync(file.fileno())
            path.chmod(entry.mode & 0o777)
            os.utime(path, ns=(entry.modified_ns, entry.modified_ns))
