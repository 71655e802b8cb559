"""The data folder and the keys kept in it."""

import base64
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path


def private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    if path.stat().st_mode & 0o077:
        path.chmod(0o700)
    return path


def stored_key(path: Path, size: int = 32) -> str:
    """Return the key in the file, making a random one on first use. 32 bytes suit Fernet."""
    if not path.exists():
        with tempfile.NamedTemporaryFile(dir=private_folder(path.parent)) as draft:
            draft.write(base64.urlsafe_b64encode(secrets.token_bytes(size)))
            draft.flush()
            os.fsync(draft.fileno())
            # A link never overwrites, so processes that start together agree on one key.
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()
