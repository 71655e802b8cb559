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


def remove_own_folder(folder: str | os.PathLike[str]) -> None:
    """Quicker for files and empty folders. No script may be able to swap `folder` for a link."""
    try:
        for entry in list(os.scandir(folder)):
            (os.rmdir if entry.is_dir(follow_symlinks=False) else os.unlink)(entry)
        os.rmdir(folder)
    except OSError:
        remove_tree(folder)


def _unlock(folder: str | os.PathLike[str]) -> None:
    if not os.path.islink(folder):
        with suppress(OSError):
            os.chmod(folder, 0o700)
