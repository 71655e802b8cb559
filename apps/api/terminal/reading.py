"""From a project's files to its document, and from a problem back to a file and line."""

import os
import re
from collections.abc import Iterator
from copy import copy
from pathlib import Path
from typing import Any

from apps.api.terminal.layout import PROJECT_FILE, SECTIONS, TEXTS, VERBATIM
from apps.api.terminal.yaml_reading import MAX_CHARACTERS, Budget, Fields, Items, Placed, read_yaml
from apps.errors import Problem, Refused


def read_text(path: Path, *, verbatim: bool = False) -> str:
    try:
        encoding, newline = ("utf-8", "") if verbatim else ("utf-8-sig", None)
        with path.open(encoding=encoding, newline=newline) as file:
            text = file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise Refused(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise Refused(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    if len(text) > MAX_CHARACTERS:
        raise Refused(f"{path} is larger than {MAX_CHARACTERS // 2**20} MiB. Split it.")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise Refused(f"{path}:{line}: It holds a NUL character. Save it again as UTF-8.")
    return text


def is_inside(path: Path, folder: str) -> bool:
    """`folder` is a real path. Links are followed."""
    return os.path.realpath(path).startswith(os.path.join(folder, ""))


def entry_files(folder: Path, section: str) -> list[Path]:
    top = folder / section
    return sorted(
        path
        for path in top.rglob("*.[yY]*")
        if path.suffix.lower() in (".yaml", ".yml")
        # Editors and macOS leave hidden files beside the real ones.
        and not any(part.startswith(".") for part in path.relative_to(top).parts)
    )


def read_project(path: Path) -> Fields:
    """`path` is a project's folder, its project.yaml, or one file with a whole document."""
    if path.is_dir():
        path /= PROJECT_FILE
        if not path.exists():
            raise Refused(f"There is no {path}. Name a project's folder, or one YAML file.")
    reader = _ProjectReader(path.parent)
    document = reader.yaml(path)
    if "project" not in document:
        message = f"It names no `project`. Add that, or apply the folder that has {PROJECT_FILE}."
        raise document.refusal(None, message)
    problems = []
    for section in SECTIONS:
        entries = document.get(section) or Items(document.file, document.line)
        if not isinstance(entries, Items):
            raise document.refusal(section, f"`{section}` must be a list.")
        for file in entry_files(path.parent, section) if path.name == PROJECT_FILE else ():
            try:
                entries.append(reader.entry(file, section))
            except Refused as refusal:
                problems += refusal.problems
        problems += reader.fill(entries)
        if entries:
            document[section] = entries
        if reader.budget.spent > MAX_CHARACTERS:
            raise Refused(problems[0])
    if problems:
        raise Refused(*problems)
    return document


class _ProjectReader:
    def __init__(self, folder: Path) -> None:
        self.folder, self.budget = os.path.realpath(folder), Budget()

    def yaml(self, path: Path) -> Fields:
        return read_yaml(read_text(path), str(path), self.budget)

    def entry(self, path: Path, section: str) -> Fields:
        if not is_inside(path, self.folder):
            raise Refused(f"{path} is a link that leaves the project's folder. Copy the file in.")
        entry = self.yaml(path)
        if section == "workflows":
            # Its file says all about it, so taking out the line moves it to the top.
            entry.setdefault("folder", "")
            entry.setdefault("single", False)
        return entry

    def fill(self, entries: Any) -> Iterator[Problem]:
        """Put each text in place of its file's name."""
        first: dict[str, Fields] = {}
        for entry in _fields_in(entries):
            try:
                name = entry.get("name")
                if isinstance(name, str) and (rival := first.setdefault(name, entry)) is not entry:
                    place = f"{rival.file}:{rival.lines['name']}"
                    raise entry.refusal("name", f"{name} is also at {place}. Rename one.")
                for key in TEXTS:
                    if f"{key}_file" in entry:
                        self._fill_text(entry, key)
            except Refused as refusal:
                yield from refusal.problems
            if self.budget.spent > MAX_CHARACTERS:
                return
            yield from self.fill(entry.get("tasks"))

    def _fill_text(self, entry: Fields, key: str) -> None:
        field = f"{key}_file"
        name = entry.pop(field)
        if key in entry or not isinstance(name, str):
            raise entry.refusal(field, f"Give either `{key}`, or one file's name in `{field}`.")
        path = Path(entry.file).parent / name.replace("\\", "/")
        if not is_inside(path, self.folder):
            raise entry.refusal(field, f"{name} is outside the project's folder. Copy it in.")
        if not os.path.isfile(path):
            raise entry.refusal(field, f"There is no file {path}.")
        entry[key] = read_text(path, verbatim=entry.pop(VERBATIM, "") == "true")
        entry.lines[key], entry.starts[key] = entry.lines[field], (str(path), 1)
        self.budget.spend(len(entry[key]), str(path))


def _fields_in(items: object) -> list[Fields]:
    """What has another shape is left for the server to name."""
    return [item for item in items if isinstance(item, Fields)] if isinstance(items, list) else []


def add_secrets(document: Fields, path: Path) -> None:
    """The file's names are NAME, WORKFLOW.NAME or WORKFLOW.TASK.NAME."""
    values = read_yaml(read_text(path), str(path), Budget())
    unused = dict.fromkeys(values)
    holders = [("", document)]
    for workflow in _fields_in(document.get("workflows")):
        prefix = f"{workflow.get('name')}."
        holders.append((prefix, workflow))
        holders += [(f"{prefix}{t.get('name')}.", t) for t in _fields_in(workflow.get("tasks"))]
    for prefix, holder in holders:
        for index, entry in enumerate(_fields_in(holder.get("params"))):
            name = f"{prefix}{entry.get('name')}"
            if name in values and str(entry.get("secret")).lower() in ("true", "yes", "on"):
                # Copies, because an alias may share these with another task.
                holder["params"] = copy(holder["params"])
                holder["params"][index] = copy(entry)
                holder["params"][index]["value"] = values[name]
                unused.pop(name, None)
    for name in unused:
        message = (
            f"The project has no secret {name}. Write NAME, WORKFLOW.NAME or WORKFLOW.TASK.NAME."
        )
        raise values.refusal(name, message)


def placed(problem: Problem, document: Fields) -> str:
    """Its message after the file and line of its field, or of the nearest thing round that."""
    field, message = problem.name, problem.message
    if not field:
        # A value of the wrong shape is named at the start of the message.
        field, colon, cause = message.partition(": ")
        if not colon or (" " in field and not cause.startswith("There is no such field")):
            return message
        last = field.rpartition(".")[2]
        message = cause if last.endswith("]") else f"{last}: {cause}"
    node: Any = document
    file, line = document.file, document.line
    for index, key in re.findall(r"\[(\d+)]|([^.\[]+)", field):
        step = int(index or key) if isinstance(node, Items) and (index or key).isdecimal() else key
        if not isinstance(node, Placed) or step not in (
            range(len(node)) if isinstance(node, Items) else node  # type: ignore[operator]
        ):
            continue
        file, line = node.file, node.lines.get(step, node.line)
        if problem.line and step in node.starts:
            file, first = node.starts[step]
            line = first + problem.line - 1
        node = node[step]  # type: ignore[index]
        if isinstance(node, Placed) and node.file != file:
            file, line = node.file, node.line
    return f"{file}:{line}: {message}"
