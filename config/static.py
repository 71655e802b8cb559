import hashlib
from importlib.metadata import version
from pathlib import Path

PACKAGES_WITH_STATIC_FILES = ("django-htmx", "django-ninja")


def fingerprint(*folders: Path) -> str:
    """Changes with any static file, so browsers may keep the files under it for good."""
    digest = hashlib.sha256(" ".join(map(version, PACKAGES_WITH_STATIC_FILES)).encode())
    for folder in folders:
        for path in sorted(filter(Path.is_file, folder.rglob("*"))):
            digest.update(bytes(path.relative_to(folder)) + path.read_bytes())
    return digest.hexdigest()[:10]
