import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.executors.uploads import numbers
from apps.executors.uploads.column import Column, Type
from apps.executors.uploads.converting import selection
from apps.executors.uploads.source import Row, batch_of

NUMBERS = [
    sign + whole + part
    for sign in ("", "-", "+")
    for whole in ("", "0", "007", "12", "1,234", "1.234", "1_0", "0x1", "9" * 15, "9" * 19)
    for part in ("", ".0", ".5", ",5", ".125", ".30000000000000004", "e3", "e-400", ".5e+30")
]
MOMENTS = [
    day + clock
    for day in ("2024-01-02", "2024/1/2", "2024-02-30", "24-01-02", "01/02/2024", "31.1.2024", "")
    for clock in (
        "",
        " 10:00:00",
        " 24:00:00",
        "10:00:00.5",
        " 10:00:00.1234567",
        "T10:00:00-03:30",
    )
]
TEXTS = [*NUMBERS, *MOMENTS, " a ", "e\u0301", "\t", "TRUE", "nan", "n/a"]


@pytest.mark.parametrize(
    ("kind", "spellings"),
    [
        *[(kind, ["", "point", "comma"]) for kind in ("BIGINT", "DOUBLE", "FLOAT", "DECIMAL(9,2)")],
        *[(kind, ["", "dmy", "mdy"]) for kind in ("DATE", "TIMESTAMP", "TIMESTAMPTZ")],
        *[(kind, [""]) for kind in ("TIME", "BOOLEAN", "VARCHAR")],
    ],
)
def test_duckdb_types_a_value_as_python_would_or_leaves_it(kind, spellings):
    columns = [
        Column(0, f"_{each}", Type.parse(kind), each, missing=("n/a",)) for each in spellings
    ]
    texts = duckdb.from_arrow(batch_of([Row(1, [text]) for text in TEXTS], 1).table)
    typed = texts.query("file", f"select {selection(columns, strict=False)} from file")
    for column, values in zip(columns, typed.to_arrow_table().columns, strict=True):
        taken = {t: v for t, v in zip(TEXTS, values.to_pylist(), strict=True) if v is not None}
        assert taken
        assert taken == {text: column.value(text) for text in taken}


def test_tidying_composes_accents_and_keeps_the_characters_of_names():
    column = Column(0, "name", Type.parse("VARCHAR"))
    given, kept = " \ufa19e\u0301\n\U0002f800 ", "\ufa19\xe9\n\U0002f800"
    texts = duckdb.from_arrow(batch_of([Row(1, [given])], 1).table)
    typed = texts.query("file", f"select {selection([column], strict=True)} from file")
    assert typed.fetchall()[0][0] == column.value(given) == kept


@settings(max_examples=50)
@given(st.decimals(-(10**20), 10**20, places=2), st.sampled_from([",.", ".,", "\u202f,", "'."]))
def test_a_grouped_number_has_one_reading(number, marks):
    text = f"{number:,}".translate(str.maketrans(",.", marks))
    assert list(numbers.readings(text).values()) == [number]
