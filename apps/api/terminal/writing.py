"""Putting an export into a folder that people also work in."""

import hashlib
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from apps.api.terminal.layout import PROJECT_FILE, SECTIONS
from apps.api.terminal.reading import is_inside, read_text
from apps.errors import Refused

# What export wrote, and so may replace: a line of digest and path for each file.
LEDGER = ".dateloom-export"
HEADING = "# The files that `dateloom export` may replace or delete. Keep this with them.\n"
OWN_PATH = rf"{re.escape(PROJECT_FILE)}|(?:{'|'.join(SECTIONS)})(?:/[\w~-]+){{1,2}}\.\w+"


@dataclass
class Written:
    changed: list[str]
    deleted: list[str]


def _digest(content: bytes) -> str:
    # A checkout on Windows has other line ends, and nobody edited it.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]


def write_files(folder: Path, files: dict[str, str], *, force: bool) -> Written:
    try:
        return _write(folder, {name: text.encode() for name, text in files.items()}, force)
    except OSError as error:
        raise Refused(f"{error.filename or folder} cannot be written: {error.strerror}.") from None


def _write(folder: Path, files: dict[str, bytes], force: bool) -> Written:
    root, ledger = os.path.realpath(folder), folder / LEDGER
    listed = read_text(ledger) if ledger.exists() else ""
    own = {name: digest for digest, name in re.findall(rf"(?m)^(\w+) ({OWN_PATH})$", listed)}
    stale = [name for name in own if name not in files and os.path.lexists(folder / name)]
    # On a disk that ignores case, a task renamed from Load to load finds its old file.
    leaving = {(folder / name).lstat().st_ino for name in stale}
    changed, problems = [], []
    for name in [*files, *stale]:
        path = folder / name
        if path.is_symlink() or not is_inside(path, root):
            problems.append(f"{path} is a link, or is reached through one. Move that away.")
            continue
        is_new = not path.exists() or (name not in own and path.stat().st_ino in leaving)
        content = None if is_new else path.read_bytes()
        if name in files and content == files[name]:
            continue
        if name in files:
            changed.append(name)
        if content is None:
            continue
        if name not in own:
            problems.append(f"{path} was not written by export. Move it away, or delete it.")
        elif _digest(content) != own[name] and not force:
            problems.append(f"{path} was edited after it was exported. Replace it with --force.")
    if problems:
        raise Refused(*problems, "Nothing was written.")

    for parent in {(folder / name).parent for name in changed}:
        parent.mkdir(parents=True, exist_ok=True)
    for name in stale:
        (folder / name).unlink()
    for name in changed:
        _replace(folder / name, files[name])
    for parent in sorted({(folder / name).parent for name in stale}, reverse=True):
        with suppress(OSError):
            parent.rmdir()
    lines = (f"{_digest(files[name])} {name}\n" for name in sorted(files))
    if (text := HEADING + "".join(lines)) != listed:
        _replace(ledger, text.encode())
    return Written(changed, stale)


def _replace(path: Path, content: bytes) -> None:
    """Never half a file, which the next export would take for somebody's edit."""
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        draft.write_bytes(content)
        with suppress(FileNotFoundError):
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
