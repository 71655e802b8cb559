"""SQL that types the plainly written values of a column, as `Column.value` would."""

from apps.executors.uploads.column import NAME_CHARACTERS, NUMBERS, TEXT, Column, Type
from apps.executors.uploads.spelling import NATIVE
from apps.sources.drivers.support.tables import literal

_YEAR = r"[1-9]\d{3}"
_ISO = rf"{_YEAR}-\d\d-\d\d"
# Several times cheaper than a pattern. The cast checks the digits.
_QUICK_TESTS = {
    "BOOLEAN": "{0} = 'true' or {0} = 'false'",
    "DATE": "{0} like '____-__-__' and {0} >= '1'",
    "TIMESTAMP": "{0} like '____-__-__ __:__:__' and {0} >= '1' and not suffix({0}, '24:00:00')",
}
_ORDERED = {"dmy": r"\3-\2-\1", "mdy": r"\3-\1-\2"}


def typed(column: Column, text: str, *, strict: bool) -> str:
    """Any other value raises an error if `strict`, and is otherwise NULL."""
    assert column.type
    # The likeliest cases come first, as each is tried only on the values that are left.
    cases = []
    if column.missing:
        cases.append((f"trim({text}, ' ') in ({', '.join(map(literal, column.missing))})", "null"))
    otherwise = "error('not plain')" if strict else "null"
    if column.type.length:
        cases.append((f"length({text}) > {column.type.length}", otherwise))
    if column.type.name == TEXT:
        cases += _texts(column, text, strict)
    else:
        cast = "cast" if strict else "try_cast"
        forms = [
            (f"regexp_full_match({text}, {literal(pattern)}){also}", value)
            for pattern, also, value in _forms(column, column.type, text)
        ]
        if test := _QUICK_TESTS.get(column.type.name):
            forms.insert(0, (test.format(text), text))
        cases += [(test, f"{cast}({value} as {column.type})") for test, value in forms]
        cases += [(f"{text} is null or trim({text}, ' ') = ''", "null")]
    whens = " ".join(f"when {test} then {value}" for test, value in cases)
    return f"cast(case {whens} else {otherwise} end as {column.type})"


def _texts(column: Column, text: str, strict: bool) -> list[tuple[str, str]]:
    # Only workbooks mark their numbers, and they are never read strictly.
    marked = [] if strict else [(f"prefix({text}, {literal(NATIVE)})", "null")]
    if not column.tidy:
        return [*marked, ("true", text)]
    trimmed = f"trim({text}, ' ')"
    kept, others = f"[{NAME_CHARACTERS}]", f"[^{NAME_CHARACTERS}]"
    runs = f"regexp_extract_all({trimmed}, '{kept}+|{others}+')"
    composed = f"lambda run: if(regexp_matches(run, '{kept}'), run, nfc_normalize(run))"
    whole = f"nfc_normalize({trimmed})"
    return [
        *marked,
        (f"{text} >= '!' and not suffix({text}, ' ') and nfc_normalize({text}) = {text}", text),
        (
            f"regexp_matches({text}, '{kept}')",
            f"array_to_string(list_transform({runs}, {composed}), '')",
        ),
        ("true", whole if column.keeps_blanks else f"nullif({whole}, '')"),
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
    if kind.bounds != Type(kind.name).bounds:
        within = f" and try_cast({text} as bigint) between {kind.bounds[0]} and {kind.bounds[-1]}"
        return [(whole, within, text)]
    value = f"replace({text}, ',', '.')" if mark == "," else text
    forms = [(whole + part, short, value)]
    if column.spelling:
        ungrouped = f"replace(replace({text}, '{gap}', ''), ',', '.')"
        forms += [(rf"-?[1-9]\d{{0,2}}(?:[{gap}]\d{{3}})+{part}", short, ungrouped)]
    if kind.name == "DOUBLE" and column.spelling == "point":
        prints_back = f" and try_cast({text} as double)::varchar = {text}"
        forms += [(rf"{whole}{part}(?:e[-+]\d+)?", prints_back, text)]
    return forms
