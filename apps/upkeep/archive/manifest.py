from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, Literal
from zipfile import BadZipFile, ZipFile

from pydantic import BaseModel

from apps.errors import Refused

# Raised only for a change that an older release would misread.
FORMAT = 1
MANIFEST = "manifest.json"
FOLDERS = ("files", "warehouses")


class Table(BaseModel):
    columns: list[str]
    rows: int
    # The highest id ever given out, which is never given again.
    last_id: int


class Entry(BaseModel):
    """Something in a project's folders."""

    # From the data folder, and percent-encoded, because a name can be any bytes.
    path: str
    kind: Literal["file", "folder", "link"]
    mode: int
    modified_ns: int
    # Where a link leads, encoded as `path` is.
    target: str = ""


class Version(BaseModel):
    dateloom_backup: int


class Manifest(Version):
    made_at: datetime
    migrations: list[tuple[str, str]]
    tables: dict[str, Table]
    entries: list[Entry]
    keys: list[str]


@contextmanager
def opened(path: Path) -> Iterator[tuple[ZipFile, Manifest]]:
    """All of it is checked first. The block raises BadZipFile for whatever else makes no sense."""
    try:
        with path.open("rb") as file:
            archive = _checked(file)
            yield archive, _manifest_of(archive, path)
    except BadZipFile as error:
        raise Refused(
            f"{path} is damaged, or is not a Dateloom backup: {error}. Use another copy."
        ) from None


def _checked(file: IO[bytes]) -> ZipFile:
    try:
        archive = ZipFile(file)
        spoilt = archive.testzip()
    # Depending on where the damage is, zipfile raises errors of half a dozen kinds.
    except Exception as error:
        raise BadZipFile(str(error) or "it ends too soon") from None
    if spoilt:
        raise BadZipFile(f"{spoilt} has changed")
    return archive


def _manifest_of(archive: ZipFile, path: Path) -> Manifest:
    try:
        text = archive.read(MANIFEST)
        if Version.model_validate_json(text).dateloom_backup > FORMAT:
            raise too_new(path)
        manifest = Manifest.model_validate_json(text)
    except (KeyError, ValueError):
        raise BadZipFile(f"it has no sound {MANIFEST}") from None
    members = [table_member(name) for name in manifest.tables]
    members += [entry.path for entry in manifest.entries if entry.kind == "file"]
    if missing := set(members) - set(archive.namelist()):
        raise BadZipFile(f"it lacks {min(missing)}")
    return manifest


def table_member(name: str) -> str:
    return f"tables/{name}.jsonl"


def too_new(path: Path) -> Refused:
    return Refused(f"{path} was made by a newer Dateloom. Upgrade this one, then restore it.")
