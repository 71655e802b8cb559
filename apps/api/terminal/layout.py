"""A project document as files."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any

import yaml

PROJECT_FILE = "project.yaml"
# The lists whose entries have a file each, in a folder of that name.
SECTIONS = ("workflows", "datasets", "dataflows")
# Texts that have a file of their own, which the field `<text>_file` names.
TEXTS = ("script", "query")
# Beside such a field: read the file with its carriage returns and byte order mark.
VERBATIM = "verbatim"
EXTENSIONS = {"python": "py", "shell": "sh"}
LONGEST_STEM = 50
WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)[0-9¹²³]", re.IGNORECASE)
SHORT_LINE = 90


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, data: object) -> bool:
        return True

    def text(self, text: str) -> Any:
        # Only escapes carry the line ends that YAML would turn into line feeds.
        style = '"' if re.search("[\r\x85\u2028\u2029]", text) else "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def number(self, number: float) -> Any:
        whole = number.is_integer()
        return self.represent_int(int(number)) if whole else self.represent_float(number)

    def items(self, items: list[Any]) -> Any:
        is_short = len(str(items)) < SHORT_LINE and not any(isinstance(i, dict) for i in items)
        return self.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=is_short)


_Dumper.add_representer(str, _Dumper.text)
_Dumper.add_representer(float, _Dumper.number)
_Dumper.add_representer(list, _Dumper.items)


def as_yaml(data: object) -> str:
    return str(yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**20))


def file_stems(names: Iterable[str]) -> dict[str, str]:
    """For each name a file name that any disk takes, and tells from the others."""
    stems = {name: re.sub(r"[^\w-]|^-", "_", name)[:LONGEST_STEM] for name in names}

    def folded(stem: str) -> str:
        return unicodedata.normalize("NFKD", stem.upper().casefold())

    rivals = Counter(map(folded, stems.values()))
    return {
        name: f"{stem}~{hashlib.sha256(name.encode()).hexdigest()[:8]}"
        if rivals[folded(stem)] > 1 or WINDOWS_DEVICE.fullmatch(stem)
        else stem
        for name, stem in stems.items()
    }


def files_of(document: dict[str, Any]) -> dict[str, str]:
    """The text of each file, by its path in the project's folder."""
    files = {PROJECT_FILE: as_yaml({k: v for k, v in document.items() if k not in SECTIONS})}
    for section in SECTIONS:
        entries = {entry["name"]: entry for entry in document.get(section, ())}
        for name, stem in file_stems(entries).items():
            texts: dict[str, str] = {}
            entry = _without_texts(entries[name], stem, texts)
            if tasks := entry.get("tasks"):
                stems = file_stems(task["name"] for task in tasks)
                entry["tasks"] = [
                    _without_texts(task, f"{stem}/{stems[task['name']]}", texts) for task in tasks
                ]
            files[f"{section}/{stem}.yaml"] = as_yaml(entry)
            files |= {f"{section}/{path}": text for path, text in texts.items()}
    return files


def _without_texts(entry: dict[str, Any], stem: str, texts: dict[str, str]) -> dict[str, Any]:
    left = {}
    for key, value in entry.items():
        if key not in TEXTS:
            left[key] = value
            continue
        left[f"{key}_file"] = path = f"{stem}.{EXTENSIONS.get(entry.get('kind', ''), 'sql')}"
        texts[path] = value
        if "\r" in value or value.startswith("\ufeff"):
            left[VERBATIM] = True
    return left
