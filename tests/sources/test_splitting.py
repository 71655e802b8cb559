import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from apps.sources.drivers.support.splitting import split
from apps.sources.session import Effect, QueryError

STATEMENTS = {
    "postgres": [
        r"select '\', ';'",
        r"select E'\';', 1 # 2",
        "select a$$b, $1, $$;$$, $x$ $$; $x$",
        'select /* ; /* ; */ ; */ "a;""b"',
        "do $$ begin perform 1; end $$",
        "create function f() returns int begin atomic select case when a then 1 end; select 2; end",
        "create rule r as on insert to t do (select 1; select 2)",
        "create trigger t before update on t for each row execute function f()",
        "begin",
    ],
    "mysql": [
        r"""select '\';', "\";", `a;\`""",
        "select 1 # it's;\n+ 2--1",
        "select /* /* ; */ a$$, $b$",
        "/*!40101 set @a = ';' */",
        "/*M!100100 select 1 */",
        "create table event (begin int, end int)",
        "create trigger t before insert on t for each row set new.end = if(a, 1, 2)",
        "create trigger t before insert on t for each row if a then set @a = 1; end if",
        "create definer = 'a'@'b' procedure p() l: begin declare exit handler for sqlexception "
        "begin end; select begin, end from t; drop table if exists t; while a do "
        "set a = case when b then if(c, 1, 2) end; end while; case a when 1 then do 1; end case; "
        "repeat do 1; until a end repeat; m: loop leave m; end loop m; end l",
        "begin not atomic select 1; end",
    ],
    "sqlite": [
        r"select '\', [a;b], `;`",
        "select /* /* ; */ $a$b",
        "create temp trigger t after insert on t begin select case when 1 then 2 end; "
        "select 1; end",
        "begin immediate",
    ],
}
GAPS = ["", " ", "\n", "\r\n", ";", " -- it's; here\n", "/* ;\n */"]


@pytest.mark.parametrize("dialect", STATEMENTS)
@hypothesis_settings(max_examples=40)
@given(st.data())
def test_a_script_splits_into_its_statements_with_their_lines(dialect, data):
    script, expected = "", []
    for text in data.draw(st.permutations(STATEMENTS[dialect])):
        script += data.draw(st.sampled_from(GAPS))
        expected.append((text, script.count("\n") + 1))
        script += text + ";"
    assert [(found.text, found.line) for found in split(script, dialect)] == expected


@pytest.mark.parametrize("mark", ["$$", "//", ";;"])
def test_delimiter(mark):
    body = f"create procedure p() begin select '{mark}'; end"
    script = f"DELIMITER {mark}\r\n{body}{mark}\r\ndelimiter ;\r\nselect\ndelimiter from t; do 1"
    texts = [found.text for found in split(script, "mysql")]
    assert texts == [body, "select\ndelimiter from t", "do 1"]


def test_an_unclosed_comment_does_not_swallow_statements():
    with pytest.raises(QueryError, match="line 2 is never closed"):
        split("select 1;\n/* old\ndelete from t;", "sqlite")


@pytest.mark.parametrize(
    ("dialect", "text", "effect"),
    [
        ("postgres", "with gone as (delete from t returning *) table gone", Effect.WRITE),
        ("postgres", "select * into u from t", Effect.WRITE),
        ("postgres", "select 'update', \"into\"", Effect.READ),
        ("postgres", "explain delete from t", Effect.READ),
        ("postgres", "explain (analyze) delete from t", Effect.WRITE),
        ("postgres", "create unique index concurrently i on t (n)", Effect.STANDALONE),
        ("postgres", "create index i on t (n)", Effect.WRITE),
        ("postgres", "rollback to savepoint a", Effect.WRITE),
        ("postgres", "commit prepared 'a'", Effect.STANDALONE),
        ("postgres", "END", Effect.COMMIT),
        ("mysql", "truncate t", Effect.STANDALONE),
        ("mysql", "/*!50001 drop view v */", Effect.STANDALONE),
        ("mysql", "create temporary table t (n int)", Effect.WRITE),
        ("mysql", "select insert('a', 1, 1, 'b')", Effect.READ),
        ("mysql", "select 1 into outfile 'a'", Effect.WRITE),
        ("mysql", "begin not atomic select 1; end", Effect.WRITE),
        ("sqlite", "pragma foreign_keys = on", Effect.STANDALONE),
        ("sqlite", "pragma table_info(t)", Effect.READ),
    ],
)
def test_a_statements_effect(dialect, text, effect):
    assert [statement.effect for statement in split(text, dialect)] == [effect]
