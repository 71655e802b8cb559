"""The commands `export` and `apply`."""

from argparse import Namespace
from collections.abc import Iterator
from difflib import unified_diff
from pathlib import Path
from typing import Any

from apps.api.terminal.client import Client, path_of
from apps.api.terminal.exits import Exit
from apps.api.terminal.layout import SECTIONS, file_stems, files_of
from apps.api.terminal.reading import add_secrets, entry_files, placed, read_project
from apps.api.terminal.screen import counted, remark, show, some
from apps.api.terminal.writing import write_files
from apps.errors import Refused

SWITCHES = ("dry_run", "prune", "overwrite_drafts", "confirm_table_changes")


def export(client: Client, options: Namespace) -> Exit:
    path = path_of("projects", options.project, "export")
    reply = client.call(path, about=f"project {options.project}", drafts=options.drafts)
    folder = options.folder or Path(file_stems([options.project])[options.project])
    files = files_of(reply["document"])
    written = write_files(folder, files, force=options.force)
    show(
        f"Exported {options.project} to {folder}: {counted(len(files), 'file')}, "
        f"{len(written.changed):,} written, {len(written.deleted):,} deleted."
    )
    if reply["unsubmitted"] and not options.drafts:
        names = some(reply["unsubmitted"])
        remark(f"Note: what is not submitted is left out, in {names}. --drafts takes it too.")
    others = [path for section in SECTIONS for path in entry_files(folder, section)]
    if others := [path for path in others if path.relative_to(folder).as_posix() not in files]:
        names = some([str(path) for path in others])
        remark(f"Note: apply also reads these, which export did not write: {names}.")
    return Exit.SUCCEEDED


def apply(client: Client, options: Namespace) -> Exit:
    document = read_project(options.path)
    if options.secrets:
        add_secrets(document, options.secrets)
    if options.project:
        document["project"] = options.project
    try:
        applied = client.call("/apply", document, **{s: getattr(options, s) for s in SWITCHES})
    except Refused as refusal:
        messages = (_with_flags(placed(problem, document)) for problem in refusal.problems)
        raise Refused(*messages) from None
    if difference := applied.get("difference"):
        for line in _difference(difference):
            show(line)
    for line in _summary(applied, options.dry_run):
        show(line)
    if (waiting := applied.get("waiting")) and not options.dry_run:
        show(f"Another developer or admin can approve it at {client.address}{waiting['path']}")
        return Exit.AWAITS_APPROVAL
    differs = difference and (
        waiting or applied["submitted"] or applied["removed"] or applied["updated"]
    )
    return Exit.FAILED if differs and options.exit_code else Exit.SUCCEEDED


def _with_flags(message: str) -> str:
    for switch in SWITCHES:
        message = message.replace(f"with {switch}", f"with --{switch.replace('_', '-')}")
    return message


def _difference(difference: dict[str, Any]) -> Iterator[str]:
    before = files_of(difference["before"]) if difference["before"] else {}
    after = files_of(difference["after"])
    for name in sorted(before.keys() | after.keys()):
        if (old := before.get(name)) != (new := after.get(name)):
            sides = [text.removesuffix("\n").split("\n") if text else [] for text in (old, new)]
            labels = [
                "/dev/null" if old is None else f"a/{name}",
                "/dev/null" if new is None else f"b/{name}",
            ]
            lines = "\n".join(unified_diff(sides[0], sides[1], labels[0], labels[1], lineterm=""))
            yield lines or f"{name} differs only in its last line end."
    for name in difference["secrets"]:
        yield f"The secret {name} gets a new value."


def _summary(applied: dict[str, Any], dry_run: bool) -> Iterator[str]:
    headings = {
        "submitted": "Would submit" if dry_run else "Submitted",
        "updated": "Would update" if dry_run else "Updated",
        "removed": "Would delete" if dry_run else "Deleted",
        "drafts_kept": "Kept, with edits that are not submitted",
        "left_out": "Not in the files (--prune deletes them)",
    }
    for key, heading in headings.items():
        if names := applied[key]:
            yield f"{heading}: {some(names, len(names) if key == 'removed' else 20)}."
    waits = "Would wait for approval" if dry_run else "Waiting for approval"
    for key, verb in {"to_submit": "submit", "to_remove": "delete"}.items():
        if names := (applied.get("waiting") or {}).get(key):
            yield f"{waits} to {verb}: {some(names, len(names) if key == 'to_remove' else 20)}."
    unchanged = f"{applied['project']}: {counted(len(applied['unchanged']), 'workflow')} unchanged."
    yield f"{unchanged} This was a dry run." if dry_run else unchanged
