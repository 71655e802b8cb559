import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.api.terminal.layout import as_yaml, file_stems
from apps.api.terminal.yaml_reading import Budget, read_yaml
from apps.errors import Refused

TEXT = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=12)
TRICKY = st.lists(st.sampled_from([*" \t\n\r#:-'\"\\~a\x85\u2028\ufeff", "null", "<<"])).map(
    "".join
)
LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


def read(text):
    return read_yaml(text, "f.yaml", Budget())


@pytest.mark.parametrize(
    "typed", ["on", "no", "02:00", "010", "1.10", "2024-01-05", "1e3", "0x1F", "1_000", "NULL"]
)
def test_a_value_is_what_was_typed(typed):
    assert read(f"{typed}: {typed}") == {typed: typed}


def test_anchors_merges_blanks_and_null():
    text = "---\na: &a {x: 1, y: 2}\nb:\n  y: 3\n  <<: *a\nc:\nd: null\ne: 'null'\n---\n"
    expected = {"a": {"x": "1", "y": "2"}, "b": {"x": "1", "y": "3"}, "d": None, "e": "null"}
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a: 1\nb: 2\na: 3", "3: `a` is given twice, first on line 1"),
        ("a:\n\t- b", "2: .*spaces, not tabs"),
        ("a: 1\nb: 'open\nc: 2\n", "2: .*quote"),
        ("a: 1\nschedule: */5 * * * *", "2: .*quotes"),
        ("a: {value: f(x, y)}", "1: `y\\)` has no value"),
        ("a: 1\nb: {value: ${dt}}", "2: .*quotes"),
        ('a: "C:\\data"', "1: .*single quotes"),
        ("a: !!python/object:os.system x", "1: The tag"),
        ("a: 1\nb: \x07", "2: .*U\\+0007"),
        ("a: 1\n---\nb: 2", "3: A file holds one document"),
        ("a:\xa01\nb: 2", "[12]: .*ordinary spaces"),
        ("a: 1\nb\uff1a2\nc: 3", "2: .*ordinary colon"),
        ("a:\n\u3000b: 1", "2: .*ordinary spaces"),
        ("- a", "1: The file must hold fields"),
        ("a: &a [*a]", "1: No anchor"),
        pytest.param("a: " + "[" * 100_000, "1: .*nest", id="deep"),
        pytest.param(
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(2_000)),
            "41: It is nested",
            id="deep by aliases",
        ),
        pytest.param(LAUGHS, "8: .*more than 32 MiB", id="wide by aliases"),
    ],
)
def test_a_mistake_has_its_line(text, said):
    with pytest.raises(Refused, match=f"^f.yaml:{said}"):
        read(text)


@settings(max_examples=150)
@given(TEXT | TRICKY)
def test_any_text_is_read_as_it_was_written(text):
    data = {"a": text, "b": [text], "c": [{"d": text}]}
    written = as_yaml(data)
    assert "\r" not in written
    assert read(written) == data


def test_file_names_suit_any_disk():
    names = ["load", "Load", "a b", "a:b", "CON", "x.", "-rf", "订单", "é" * 99, "é" * 100, "plain"]
    stems = file_stems(names)
    assert len({stem.casefold() for stem in stems.values()}) == len(names)
    assert [stems[n] for n in ("plain", "订单", "x.", "-rf")] == ["plain", "订单", "x_", "_rf"]
    assert stems["CON"].startswith("CON~")
    assert stems == file_stems(reversed(names))
