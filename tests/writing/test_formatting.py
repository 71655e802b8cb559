import random
import re
from textwrap import dedent

import pytest
from sqlglot import Dialect

from apps.errors import Refused
from apps.params.template import compile_script
from apps.studio.views.writing.formatting import format_sql

WORDS = re.findall(
    r"\S+",
    "select from where and or between case when then else end join left on group by order with as "
    "union all set values , , , . = <> > || - -1 * / :: 1.5e-3 城市 a_rather_long_column_name t",
)
KEPT = ["'a  b'", "'it''s; ('", "'--'", "'two\n  lines'", '"x  ,y"', "'${a},$[yyyy, -1d]'"]
KEPT += ["-- it's  ${gone} (\n", "/* a,\n   b' */", "/*+ hint(a,b) */"]
KEPT += ["${a}", "t_${a}", "$<b>", "$[yyyy-MM-dd  HH,-1d]"]
OWN = {
    "duckdb": ["$$ a ,' $$", "e'\\' ,'"],
    "postgres": ["$f$ a ;' $f$", "/* /* ' */ , */"],
    "mysql": ["'\\' ,'", "`a , b`", "# it's\n", "/*! a,b */"],
    "sqlite": ["[a , b]", "'\\'"],
}


def soup(chance, dialect, depth=0):
    pieces = []
    for _ in range(chance.randrange(1, 25)):
        roll = chance.random()
        if roll < 0.08 and depth < 3:
            pieces.append(f"({soup(chance, dialect, depth + 1)})")
        else:
            pieces.append(chance.choice(WORDS if roll < 0.8 else KEPT + OWN[dialect]))
    return "".join(piece + chance.choice([" ", " ", "\n", "\t "]) for piece in pieces)


def meaning(script, dialect):
    """As read by others than the formatter: sqlglot, and the renderer."""
    places = [(p.name, p.place) for p in compile_script(script, "sql", dialect).placeholders]
    plain = re.sub(r"\$\{\w+\}|\$<\w+>|\$\[[^]]*\]", "hole", script)
    tokens = Dialect.get_or_raise(dialect).tokenize(plain)
    return places, [(token.token_type, token.text) for token in tokens]


@pytest.mark.parametrize("dialect", OWN)
def test_tokens_placeholders_and_comments_survive(dialect):
    chance = random.Random(dialect)
    for _ in range(60):
        script = ";".join("select " + soup(chance, dialect) for _ in range(2))
        formatted = format_sql(script, dialect)
        assert meaning(formatted, dialect) == meaning(script, dialect), script
        assert "".join(formatted.split()) == "".join(script.split())
        for text in map(str.strip, KEPT + OWN[dialect]):
            assert formatted.count(text) == script.count(text), script


def test_it_lays_out_a_script_and_then_leaves_it_alone():
    script = (
        "-- Daily\nwith r as (select id,city from t_${bizdate} where d between '${a}' and 'z') "
        "select city, -- where\ncase when n>100 then 'a big one' when n>10 then 'a medium one' "
        "else 'a small one' end as size from r left join s on s.id=r.id; set a=b"
    )
    expected = dedent("""\
        -- Daily
        with r as (
          select id, city
          from t_${bizdate}
          where d between '${a}' and 'z'
        )
        select
          city, -- where
          case
            when n > 100 then 'a big one'
            when n > 10 then 'a medium one'
            else 'a small one'
          end as size
        from r
        left join s on s.id = r.id;

        set a=b""")
    assert format_sql(script, "duckdb") == format_sql(expected, "duckdb") == expected


@pytest.mark.parametrize(
    "script",
    [
        "select 'a'\n  'b'",
        "select ${may_end_in_a_comment}\n  + 2",
        "select a ${op}= 1, array<int>[1]",
        "create trigger t after insert on a begin select 1; select 2; end;",
    ],
)
def test_whitespace_that_may_matter_stays(script):
    formatted = format_sql(script, "postgres").replace("select\n", "select")
    assert re.split(" +", formatted) == re.split(" +", script)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("select 1;\nselect 'a", "Line 2: This quote is never closed"),
        ("select 1 /* a", "This comment is never closed"),
        ("select (1", "This ( is never closed"),
        ("delimiter //\nselect 1//", "DELIMITER"),
        ("select " + "(" * 500 + ")" * 500, "60 deep"),
    ],
)
def test_it_refuses_what_it_cannot_be_sure_of(script, cause):
    with pytest.raises(Refused, match=re.escape(cause)):
        format_sql(script, "mysql")
