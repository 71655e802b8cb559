"""YAML as text, lists and mappings that know their lines.

Every scalar but null stays the text that was typed, and the document's models say what is a number
or a switch. So `no`, `02:00`, `010`, `1.10` and dates mean what they look like.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from apps.errors import Refused

Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)

MAX_DEPTH = 40
# Of all files together, with every alias written out. A value counts for a few more than it has.
MAX_CHARACTERS = 32 * 2**20
NULLS = ("null", "~")
# Pasted from a page, or typed with a Chinese keyboard.
LOOKALIKE = re.compile(r"^[ -]*(?:[\xa0\u3000]|\w+(?:\uff1a|:[\xa0\u3000]))", re.MULTILINE)
ORDINARY = "Use an ordinary colon and ordinary spaces here, not wide or no-break ones."
QUOTE = "If it is text, put it in quotes."


class Placed:
    """`lines` has the line of each key or index, and `starts` that on which its text begins."""

    def __init__(self, file: str, line: int) -> None:
        self.file, self.line = file, line
        self.lines: dict[Any, int] = {}
        self.starts: dict[Any, tuple[str, int]] = {}

    def refusal(self, key: object, message: str) -> Refused:
        return Refused(f"{self.file}:{self.lines.get(key, self.line)}: {message}")


class Fields(Placed, dict[str, Any]):
    pass


class Items(Placed, list[Any]):
    pass


class Budget:
    def __init__(self) -> None:
        self.spent = 0

    def spend(self, characters: int, place: str) -> None:
        self.spent += characters
        if self.spent > MAX_CHARACTERS:
            raise Refused(
                f"{place}: With scripts and aliases written out, there is more than "
                f"{MAX_CHARACTERS // 2**20} MiB by here. Apply the project in parts."
            )


def read_yaml(text: str, file: str, budget: Budget) -> Fields:
    try:
        return _Reader(text, file, budget).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_refusal(error, text.split("\n"), file) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, text.find(chr(error.character))) + 1
        message = f"It holds the control character U+{error.character:04X}. Remove it."
        raise Refused(f"{file}:{line}: {message}") from None


def _syntax_refusal(error: yaml.MarkedYAMLError, lines: list[str], file: str) -> Refused:
    # What was never closed shows only further on.
    is_open = re.search("quoted scalar|simple key|flow", error.context or "")
    mark = error.context_mark if is_open else error.problem_mark
    number = min(mark.line if mark else 0, len(lines) - 1)
    if re.match(r"[ -]*\t", lines[number]):
        advice = "Indent with spaces, not tabs."
    elif LOOKALIKE.search("\n".join(lines[max(number - 1, 0) : number + 1])):
        advice = ORDINARY
    elif lines[number].startswith("```"):
        advice = "Remove the lines of backticks."
    elif "escape" in (error.problem or ""):
        advice = "Put text that has backslashes in single quotes."
    else:
        advice = "Check the indentation, and put quotes round text that has : # * { [ or a comma."
    cause = " ".join(filter(None, (error.problem, error.context)))
    return Refused(f"{file}:{number + 1}: This is not valid YAML: {cause}. {advice}")


class _Reader:
    def __init__(self, text: str, file: str, budget: Budget) -> None:
        self.file, self.budget = file, budget
        self.events: Iterator[Any] = yaml.parse(text, Loader)
        # Each anchor's value, its size, and how deep it goes.
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        self.deepest = 0

    def document(self) -> Fields:
        found = Fields(self.file, 1)
        for event in self.events:
            if isinstance(event, yaml.NodeEvent) and not _is_blank(event):
                if found:
                    raise self._refusal(event, "A file holds one document. Remove the `---`.")
                found = self._value(event, 0)
                if not isinstance(found, Fields):
                    advice = ORDINARY if LOOKALIKE.match(str(found)) else "Write `name: value`."
                    raise self._refusal(event, f"The file must hold fields. {advice}")
        return found

    def _refusal(self, event: Any, message: str) -> Refused:
        return Refused(f"{self.file}:{_line(event)}: {message}")

    def _value(self, event: Any, depth: int) -> Any:
        before, outer, self.deepest = self.budget.spent, self.deepest, depth
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self._refusal(event, f"No anchor &{event.anchor} ends before here. {QUOTE}")
            value, size, height = self.anchors[event.anchor]
            self._take(event, size, depth + height)
            self.deepest = max(outer, depth + height)
            return value
        if event.tag and not re.fullmatch(r"tag:yaml.org,2002:(str|int|float|bool)", event.tag):
            raise self._refusal(event, f"The tag {event.tag} is not known. {QUOTE}")
        self._take(event, 4 + len(getattr(event, "value", "")), depth)
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._items(event, depth + 1)
        else:
            value = self._fields(event, depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = value, self.budget.spent - before, self.deepest - depth
        self.deepest = max(outer, self.deepest)
        return value

    def _take(self, event: Any, size: int, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self._refusal(event, f"It is nested more than {MAX_DEPTH} deep.")
        self.budget.spend(size, f"{self.file}:{_line(event)}")

    def _scalar(self, event: Any) -> str | None:
        if "\0" in event.value:
            raise self._refusal(event, "It holds a NUL character. Remove it.")
        is_null = event.implicit[0] and event.value in ("", *NULLS)
        return None if is_null else str(event.value)

    def _items(self, start: Any, depth: int) -> Items:
        items = Items(self.file, _line(start))
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            items.lines[len(items)] = _line(event)
            items.append(self._value(event, depth))
        return items

    def _fields(self, start: Any, depth: int) -> Fields:
        fields, merged = Fields(self.file, _line(start)), []
        while not isinstance(named := next(self.events), yaml.MappingEndEvent):
            if not isinstance(named, yaml.ScalarEvent):
                raise self._refusal(named, f"A field's name is expected here. {QUOTE}")
            key, event = named.value, next(self.events)
            self._take(named, len(key), depth)
            if LOOKALIKE.match(key):
                raise self._refusal(named, ORDINARY)
            if key in fields.lines:
                message = f"`{key}` is given twice, first on line {fields.lines[key]}. Keep one."
                raise self._refusal(named, message)
            fields.lines[key] = _line(named)
            if _is_blank(event):
                if start.flow_style:
                    message = f"`{key}` has no value. Put quotes round text that has a comma."
                    raise self._refusal(named, message)
            elif key == "<<" and named.implicit[0]:
                value = self._value(event, depth)
                merged = value if isinstance(value, Items) else [value]
            else:
                fields[key] = self._value(event, depth)
                if getattr(event, "style", "") == "|":
                    fields.starts[key] = self.file, _line(event) + 1
        for other in merged:
            if not isinstance(other, Fields):
                raise fields.refusal("<<", "Only fields can be merged with `<<`.")
            for key in [key for key in other if key not in fields.lines]:
                fields[key], fields.lines[key] = other[key], other.lines[key]
        return fields


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _is_blank(event: Any) -> bool:
    is_empty = isinstance(event, yaml.ScalarEvent) and not event.value
    return bool(is_empty and event.implicit[0] and not event.anchor)
