"""SQL that types the plainly written values of a column, as `Column.value` would."""

from apps.executors.uploads.column import NUMBERS, TEXT, Column, Type

_YEAR = r"[1-9]\d{3}"
_ISO = rf"{_YEAR}-\d\d-\d\d"
_ORDERED = {"dmy": r"\3-\2-\1", "mdy": r"\3-\1-\2"}


def literal(text: str) -> str:
    return "'{}'".format(text.replace("'", "''"))


def identifier(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def typed(column: Column, text: str, *, strict: bool) -> str:
    """Any other value raises an error if `strict`, and is otherwise NULL."""
    assert column.type
    otherwise = "error('not plain')" if strict else "null"
    cases = [f"when {text} is null then null"]
    if column.missing:
        cases += [
            f"when trim({text}, ' ') in ({', '.join(map(literal, column.missing))}) then null"
        ]
    if column.type.name == TEXT:
        cases += _texts(column, text, strict)
    else:
        cast = "cast" if strict else "try_cast"
        cases += [
            f"when regexp_full_match({text}, {literal(pattern)}){also} "
            f"then {cast}({value} as {column.type})"
            for pattern, also, value in _forms(column, column.type, text)
        ]
    return f"cast(case {' '.join(cases)} else {otherwise} end as {column.type})"


def _texts(column: Column, text: str, strict: bool) -> list[str]:
    # Only workbooks mark their numbers, and they are never read strictly.
    marked = [] if strict else [f"when prefix({text}, chr(64976)) then null"]
    if not column.tidy:
        return [*marked, f"when true then {text}"]
    return [
        *marked,
        f"when {text} >= '!' and not suffix({text}, ' ') then nfc_normalize({text})",
        f"when true then nfc_normalize(trim({text}, ' '))",
    ]


def _forms(column: Column, kind: Type, text: str) -> list[tuple[str, str, str]]:
    """Each is a pattern, a further condition, and the text to cast."""
    if kind.name in NUMBERS:
        return _number_forms(column, kind, text)
    if kind.name == "BOOLEAN":
        return [("true|false|True|False|TRUE|FALSE|[01]", "", text)]
    fraction = rf"(?:\.\d{{1,{kind.scale}}}0{{0,6}})?" if kind.scale else ""
    clock = rf"(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d{fraction}"
    if kind.name == "TIME":
        return [(clock, "", text)]
    if kind.name == "TIMESTAMPTZ":
        return [(rf"{_ISO}[ T]{clock}(?:Z|[-+](?:0\d|1[0-4])(?::[0-5]\d)?)", "", text)]
    rest = "" if kind.name == "DATE" else f"(?:[ T]{clock})?"
    forms = [(_ISO + rest, "", text), (rf"{_YEAR}/\d\d?/\d\d?{rest}", "", text)]
    if order := _ORDERED.get(column.spelling):
        day = rf"^(\d\d?)[-/.](\d\d?)[-/.]({_YEAR})"
        same_marks = rf"\d\d?(?:-\d\d?-|/\d\d?/|\.\d\d?\.){_YEAR}{rest}"
        forms += [(same_marks, "", f"regexp_replace({text}, '{day}', '{order}')")]
    return forms


def _number_forms(column: Column, kind: Type, text: str) -> list[tuple[str, str, str]]:
    if kind.name == "FLOAT":
        return [(r"0|-?[1-9]\d{0,5}", "", text)]
    whole = r"-?(?:0|[1-9]\d*)"
    mark, gap = (",", ".") if column.spelling == "comma" else (".", ",")
    digits = {"BIGINT": "0+", "DOUBLE": r"\d+"}.get(
        kind.name, rf"\d{{1,{kind.scale}}}0*" if kind.scale else "0+"
    )
    part = f"(?:[{mark}]{digits})?" if column.spelling else ""
    # Fifteen digits always survive in a DOUBLE.
    short = f" and strlen({text}) <= 15" if kind.name == "DOUBLE" else ""
    value = f"replace({text}, ',', '.')" if mark == "," else text
    forms = [(whole + part, short, value)]
    if column.spelling:
        ungrouped = f"replace(replace({text}, '{gap}', ''), ',', '.')"
        forms += [(rf"-?[1-9]\d{{0,2}}(?:[{gap}]\d{{3}})+{part}", short, ungrouped)]
    if kind.name == "DOUBLE" and column.spelling == "point":
        prints_back = f" and try_cast({text} as double)::varchar = {text}"
        forms += [(rf"{whole}{part}(?:e[-+]\d+)?", prints_back, text)]
    return forms
