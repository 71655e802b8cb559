"""Writing an install to one archive while it runs."""

from dataclasses import dataclass
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from django.conf import settings
from django.utils import timezone

from apps.errors import Refused
from apps.projects import audit
from apps.projects.secrets import key_file
from apps.studio.specs import DEFAULT_QUEUE
from apps.transactions import writes
from apps.upkeep import keys, presence
from apps.upkeep.archive import databases, rows, schema
from apps.upkeep.archive.folders import Packer
from apps.upkeep.archive.manifest import FOLDERS, FORMAT, MANIFEST, Manifest
from apps.upkeep.disk import written_whole


@dataclass(frozen=True)
class Backup:
    manifest: Manifest
    warnings: list[str]


def back_up(path: Path, *, with_key: bool = True, with_folders: bool = True) -> Backup:
    _require_free(path)
    keys.checked_keys()
    with (
        written_whole(path) as file,
        ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        with rows.snapshot():
            made_at, migrations, known = timezone.now(), schema.applied(), schema.known()
            _require_install(migrations, known)
            if with_folders and migrations == known:
                _require_files_here()
            models = schema.models_after(migrations)
            tables = {name: rows.write_table(archive, model) for name, model in models.items()}
            project_ids = list(models["projects_project"].objects.values_list("pk", flat=True))
            packer = Packer(archive, databases.embedded(models["sources_datasource"]))
            # Read after the secrets, so that a rotation meanwhile cannot leave one without its key.
            all_keys = keys.checked_keys()
            secrets = models["projects_secret"].objects.values_list("ciphertext", flat=True)
            unreadable = sum(not keys.opens(all_keys, text) for text in secrets)
        # After the database, so that they hold all that its history says was written.
        for project_id in project_ids if with_folders else ():
            packer.pack_project(project_id)
        manifest = Manifest(
            dateloom_backup=FORMAT,
            made_at=made_at,
            migrations=sorted(migrations),
            tables=tables,
            entries=packer.entries,
            keys=all_keys if with_key and key_file() else [],
        )
        archive.writestr(MANIFEST, manifest.model_dump_json())
    warnings = packer.warnings
    if unreadable:
        warnings.append(f"No key here opens {unreadable} of the secrets. A restore needs theirs.")
    if with_folders and project_ids and not packer.entries:
        warnings.append(f"{settings.DATELOOM_HOME} holds no warehouse or file of any project.")
    if migrations == known:
        detail = {"with_key": bool(manifest.keys)}
        writes(audit.record)(None, "backup.made", "site", project_id=None, **detail)
    return Backup(manifest, warnings)


def _require_free(path: Path) -> None:
    if path.exists():
        raise Refused(f"{path} exists already. Name a new file.")
    if not path.parent.is_dir():
        raise Refused(f"There is no folder {path.parent}. Make it first.")
    if any(path.resolve().is_relative_to((settings.DATELOOM_HOME / n).resolve()) for n in FOLDERS):
        raise Refused(f"{path} is among the projects' files, which scripts read. Put it elsewhere.")


def _require_install(migrations: set[schema.Migration], known: set[schema.Migration]) -> None:
    if not {"projects", "sources"} <= {app for app, _ in migrations}:
        raise Refused(
            "This database holds no install. Set DATELOOM_HOME and DATABASE_URL as the server does."
        )
    if migrations - known:
        raise Refused("A newer Dateloom has used this database. Back it up with that one.")


def _require_files_here() -> None:
    holders = [other for other in presence.present() if DEFAULT_QUEUE in other.queues]
    if holders and presence.this_home() not in {holder.home for holder in holders}:
        raise Refused(
            f"The warehouses and projects' files are with the {holders[0]}. Run this there, with "
            "its DATELOOM_HOME, or leave them out with --database-only."
        )
