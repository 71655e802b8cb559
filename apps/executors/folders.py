"""Where executors keep things under DATELOOM_HOME."""

import hashlib
from pathlib import Path

from django.conf import settings

from apps.executors.removal import remove_tree
from apps.sources.session import WAREHOUSE_FILE, Target
from config.home import stored_key


def _made(*parts: str | int) -> Path:
    folder = Path(settings.DATELOOM_HOME, *map(str, parts))
    if not folder.is_dir():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def project_files(project_id: int) -> Path:
    return _made("files", project_id)


def mounted_files(project_id: int) -> Path | None:
    """The project's files on a host other than the default queue's, if the admin mounted them."""
    root = settings.DATELOOM_MOUNTED_FILES
    if not root or not Path(root).is_dir():
        return None
    folder = Path(root, str(project_id)).resolve()
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def warehouse(project_id: int) -> Path:
    return _made("warehouses", project_id)


def gateway(target: Target) -> Path:
    """The private folder of the process that serves a target."""
    if target.file == WAREHOUSE_FILE:
        return warehouse(target.project_id)
    if target.file:
        # One process for a file, whichever source names it.
        name = hashlib.sha256(target.file.encode()).hexdigest()[:12]
    else:
        name = f"{target.source_id}{'d' if target.development else ''}"
    return _made("gateways", target.project_id, f"{target.kind}-{name}")


def remove_project(project_id: int) -> None:
    for kind in ("files", "warehouses", "gateways"):
        remove_tree(Path(settings.DATELOOM_HOME, kind, str(project_id)))


def home_id() -> str:
    """The same for all processes that share this DATELOOM_HOME, and for no others."""
    return stored_key(leases() / "home")


def leases() -> Path:
    return _made("workers")


def environments() -> Path:
    return _made("environments")


def scratch() -> Path:
    return _made("scratch")
