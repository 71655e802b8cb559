import os
import shutil
from contextlib import suppress


def remove_tree(folder: str | os.PathLike[str]) -> None:
    """Remove a scratch folder, even if its script made parts of it read-only."""
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
        if os.path.exists(folder):
            _unlock(folder)
            for parent, children, _ in os.walk(folder):
                for child in children:
                    _unlock(os.path.join(parent, child))
            shutil.rmtree(folder, ignore_errors=True)


def _unlock(folder: str | os.PathLike[str]) -> None:
    if not os.path.islink(folder):
        with suppress(OSError):
            os.chmod(folder, 0o700)
