"""JSON Lines, or one array of objects."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import duckdb

from apps.executors.failure import Failure
from apps.executors.uploads.options import UTF8, Options
from apps.executors.uploads.source import (
    ITEM,
    LINE,
    MAX_CHARACTERS,
    Row,
    Source,
    require_small,
    sample_size,
    shown,
    text_lines,
)
from apps.sources.drivers.support.tables import literal
from apps.texts import gettext as _

Record = dict[str, object]


class Number(str):
    """A number's own digits, which a float could round."""

    __slots__ = ()


class JsonLines(Source):
    def __init__(self, path: Path, options: Options) -> None:
        super().__init__(spelling="point")
        self.path, self.options = path, options
        self.is_array = self._starts_with("[")
        self.unit = ITEM if self.is_array else LINE
        keys: dict[str, None] = {}
        records: list[tuple[int, Record]] = []
        size = 0
        for line, record in self._records():
            if len(records) >= sample_size(len(keys)) or size > MAX_CHARACTERS:
                self.whole = False
                self.expected = path.stat().st_size * len(records) // size
                break
            keys |= dict.fromkeys(record)
            records.append((line, record))
            size += len(_json(record))
        if not keys:
            raise Failure(_("The file is empty. Choose one that has rows."))
        self.headings = list(keys | dict.fromkeys(options.keys))
        self._known = set(self.headings)
        self.sample = [self._row(*record) for record in records]
        self.quoted = {
            place
            for place, key in enumerate(self.headings)
            if {type(record.get(key)) for _line, record in records} <= {str, type(None)}
        }

    def rows(self) -> Iterator[Row]:
        return (self._row(*record) for record in self._records())

    def query(self, scratch: duckdb.DuckDBPyConnection) -> str | None:
        if (
            self.is_array
            or self.options.encoding != UTF8
            or "" in self._known
            or "*" in self._known
        ):
            return None
        pointers = [f"/{key.replace('~', '~0').replace('/', '~1')}" for key in self.headings]
        cells = ", ".join(f"v[{place + 1}] as c{place}" for place in range(len(pointers)))
        # DuckDB reads a fraction as a DOUBLE, which is sure to keep only 15 digits.
        long_fraction = r"[:,\[]\s*-?(?:\d*\.\d{16}|[\d.]{17}|[\d.]+[eE][-+]?\d{3})"
        return (
            f"select {cells} from (select json_keys(json) as k, case "
            f"when json_type(json) = 'OBJECT' and len(k) = list_unique(k) "
            f"and list_has_all([{', '.join(map(literal, self.headings))}], k) "
            f"and not regexp_matches(json, {literal(long_fraction)}) "
            f"then json_extract_string(json, [{', '.join(map(literal, pointers))}]) "
            f"else error('not plain') end as v from read_ndjson_objects({literal(str(self.path))}))"
        )

    def _starts_with(self, character: str) -> bool:
        with self.path.open(encoding=self.options.encoding, errors="replace") as file:
            try:
                return file.read(1024).lstrip().startswith(character)
            except UnicodeError:
                return False

    def _records(self) -> Iterator[tuple[int, Record]]:
        for number, value in self._values():
            if not isinstance(value, dict):
                raise Failure(
                    _(
                        "{where} is {value}, which is not an object. Write each row like {example}."
                    ).format(where=self.at(number), value=shown(_json(value)), example='{"id": 1}')
                )
            yield number, value

    def _values(self) -> Iterator[tuple[int, object]]:
        lines = text_lines(self.path, self.options.encoding)
        if self.is_array:
            require_small(
                self.path, _("One JSON array may be at most {most} MB. Save it as JSON Lines.")
            )
            items = _parse("".join(lines), 1)
            assert isinstance(items, list)
            yield from enumerate(items, 1)
            return
        for number, line in enumerate(lines, 1):
            if (text := line.strip()) and not text.startswith(("//", "```")):
                yield number, _parse(text.removesuffix(","), number)

    def _row(self, line: int, record: Record) -> Row:
        if not self._known.issuperset(record):
            key = next(key for key in record if key not in self._known)
            raise Failure(
                _(
                    "{where} has the key {key}, which the first rows lack. Add it under More keys."
                ).format(where=self.at(line), key=shown(key))
            )
        values = map(record.get, self.headings)
        return Row(line, [v if v is None or isinstance(v, str) else _json(v) for v in values])


def _fraction(text: str) -> Number:
    """Without its sign, 12e3 would be taken for a product code."""
    return Number(re.sub(r"[eE](?=\d)", "e+", text))


def _object(pairs: list[tuple[str, object]]) -> Record:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise ValueError(_("an object has the same key twice"))
    return record


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object, parse_float=_fraction, parse_int=Number, parse_constant=Number
)


def _parse(text: str, line: int) -> object:
    try:
        value = _DECODER.decode(text)
        if "\\ud" in text or "\\uD" in text:
            _json(value).encode()
    except json.JSONDecodeError as error:
        line += error.lineno - 1
        near = shown(text[max(0, error.pos - 20) : error.pos + 20])
        cause = _("{error}, at {text}").format(error=error.msg, text=near)
    except UnicodeError:
        cause = _("a \\u escape is half of a character")
    except (ValueError, RecursionError) as error:
        cause = _("it is nested too deeply") if isinstance(error, RecursionError) else str(error)
    else:
        return value
    raise Failure(
        _("Line {line:,} is not valid JSON: {cause}. Correct it, with one object a line.").format(
            line=line, cause=cause
        )
    )


def _json(value: object, depth: int = 0) -> str:
    if depth > 200:
        raise Failure(_("A value is nested more than 200 levels deep. Flatten it."))
    if isinstance(value, dict):
        return "{" + ",".join(f"{_json(k)}:{_json(v, depth + 1)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(_json(item, depth + 1) for item in value) + "]"
    return value if isinstance(value, Number) else json.dumps(value, ensure_ascii=False)
