import sqlite3
import subprocess
import sys
from contextlib import closing

import duckdb
import pytest
import sqlglot
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.params.template import compile_script
from tests.params.helpers import rendered

NASTY = [
    *"'\"`\\$(){}[]#;*\n\r\t -/%n0上",
    "$$",
    "'''",
    '"""',
    "${v}",
    "$(echo x)",
    "\nEND\n",
    "--",
]
TEXT = st.lists(
    st.sampled_from(NASTY) | st.characters(min_codepoint=1, codec="utf-8"), max_size=8
).map("".join)


@pytest.fixture(scope="module")
def warehouse():
    with duckdb.connect() as connection:
        yield connection


def script_of(*arguments, **options):
    result = rendered(*arguments, **options)
    assert result.problems == []
    return result.script


def bash(result):
    assert result.problems == []
    done = subprocess.run(["bash", "-c", result.prelude + result.script], capture_output=True)
    assert done.stderr == b""
    return done.stdout.decode()


@given(TEXT)
def test_text_comes_back_from_duckdb_and_sqlite(warehouse, text):
    script = "select /* ' /* ${a} */ */ '''${v}', e'\\'${v}', $q$ ${v} $q$ as \"c${v}\" -- '${b}"
    cursor = warehouse.execute(script_of(script, "sql", text))
    assert cursor.description[2][0] == "c" + text
    assert cursor.fetchall() == [("'" + text, "'" + text, f" {text} ")]
    with closing(sqlite3.connect(":memory:")) as database:
        cursor = database.execute(
            script_of("select '\\${v}' as `c${v}`", "sql", text, dialect="sqlite")
        )
        assert (cursor.description[0][0], cursor.fetchall()) == ("c" + text, [("\\" + text,)])


@pytest.mark.parametrize(
    ("dialect", "script"),
    [
        ("postgres", "select 'x${v}', \"x${v}\""),
        ("mysql", "select 'x${v}', \"x${v}\", `x${v}` # ${a}"),
        ("hive", "select 'x${v}', \"x${v}\", `x${v}`"),
        ("spark", "select 'x${v}', \"x${v}\", `x${v}`"),
        ("clickhouse", "select 'x${v}', `x${v}`"),
        ("tsql", "select 'x${v}', [x${v}]"),
    ],
)
@settings(max_examples=40)
@given(text=TEXT)
def test_text_comes_back_from_other_dialects(dialect, script, text):
    tokens = sqlglot.tokenize(script_of(script, "sql", text, dialect=dialect), dialect)
    assert [token.text for token in tokens[1::2]] == ["x" + text] * script.count("x$")


@pytest.mark.parametrize(
    ("script", "dialect", "value", "expected"),
    [
        ("5-${v}", "duckdb", "-1", "5- -1"),
        ("t_${v} /*+ N(${v}) */", "spark", "3", "t_3 /*+ N(3) */"),
        ("x in (${v})", "duckdb", "1, 2.5", "x in (1, 2.5)"),
        ("5--${v}", "mysql", "1", "5--1"),
        ("do $$ f('${v}') -- ${a}\n$$", "postgres", "a'b", "do $$ f('a''b') -- ${a}\n$$"),
        ("E'${v}'", "postgres", "\\'", "E'\\\\'''"),
    ],
)
def test_sql_is_written_for_its_place(script, dialect, value, expected):
    assert script_of(script, "sql", value, dialect=dialect) == expected


@pytest.mark.parametrize(
    ("language", "script", "value"),
    [
        ("sql", "select ${v}", "1 or 1=1"),
        ("sql", "select ${v}", "1\n"),
        ("sql", "select ${v}", ""),
        ("sql", "select $$${v}$$", "a$"),
        ("sql", "do $$ f(${v}) $$", "1); drop table t"),
        ("sql", "select '${v}'", "\0"),
        ("python", "${v}", "exit()"),
        ("python", "f'{${v}}'", "exit()"),
        ("python", "f'{d[\"${v}\"]}'", "it's"),
        ("python", "r'C:\\${v}'", "it's"),
        ("shell", "${v} x", "rm"),
        ("shell", 'eval "echo ${v}"', "a; b"),
        ("shell", "bash -c 'echo ${v}'", "a; b"),
        ("shell", "n=${v}; echo $((n))", "a[$(echo 1)]"),
        ("shell", "echo ${v}", "\ud800"),
    ],
)
def test_what_cannot_stay_a_value_is_refused(language, script, value):
    result = rendered(script, language, value)
    assert [(p.name, p.line, p.warning) for p in result.problems] == [("v", 1, False)]
    assert result.script == result.prelude == ""


def test_an_author_may_write_code():
    assert script_of("select ${v}", "sql", "2 * 3", via="workflow") == "select 2 * 3"
    assert script_of("in ('${v}')", "sql", "a', 'b", via="task", raw=True) == "in ('a', 'b')"
    assert bash(rendered("${v}", "shell", "echo a; echo b", via="task", raw=True)) == "a\nb\n"


@pytest.mark.parametrize("prefix", ["", "r", "b", "f", "rb", "fR"])
@pytest.mark.parametrize("quote", ["'", '"""'])
@settings(max_examples=40)
@given(text=TEXT)
def test_text_comes_back_from_python(prefix, quote, text):
    script = f"# 上 ' ${{a}}\n{prefix}{quote}${{v}}|${{v}}{quote}"
    expected = f"{text}|{text}"
    assert eval(script_of(script, "python", text)) == (
        expected.encode() if "b" in prefix else expected
    )


def test_a_backslash_before_a_placeholder_stays_one():
    assert eval(script_of("'C:\\${v}', r'C:\\${v}'", "python", "new")) == ("C:\\new", "C:\\new")


SHELL_PLACES = [
    ('printf %s "上${v}" # it\'s ${a}', "上@"),
    ("printf %s '${v}' $'\\\\' $'\\t${v}\\''", "@\\\t@'"),
    ("x=${v}; printf %s \"$x\" \\ #'${v}'", "@ #@"),
    ('printf %s "$(printf %s "$(printf %s \'${v}.\')")" "`printf %s \'${v}.\'`"', "@.@."),
    ("printf %s \"$(case a in a) printf %s '${v}.';; esac)\"", "@."),
    ('printf %s "${u:-\'${v}\'}" "\\${v}" $((1<<2))', "'@'${v}4"),
    ("cat <<END|cat\n  '${v}' # $(printf %s '${v}.')\n  END\nEND", "  '@' # @.\n  END\n"),
    ("cat <<-'END'\n\t$x `a` ${HOME} \\${v}\\\n\tEND", "$x `a` ${HOME} \\@\\\n"),
    ('cat <<A; cat <<"B"\n${v}\nA\n$<v> $x\nB', "@\n@ $x\n"),
    ('printf %s "${v:0}" "$v"', "@@"),
]


@settings(max_examples=40)
@given(TEXT)
def test_text_comes_back_from_bash(text):
    script = "\n".join(script for script, _ in SHELL_PLACES)
    result = rendered(script, "shell", text, via="workflow")
    assert bash(result) == "".join(output for _, output in SHELL_PLACES).replace("@", text)
    assert result.script.count("\n") == script.count("\n")


def test_a_bare_shell_value_is_split_and_not_run():
    result = rendered("printf '<%s>' ${v}", "shell", "a;  $(b)")
    assert (bash(result), result.shown) == ("<a;><$(b)>", "printf '<%s>' a;  $(b)")


@pytest.mark.parametrize(
    "script",
    [
        "echo $((${v} + 1))",
        "echo $[${v}]",
        "((x = ${v}))",
        '[[ "${v}" -gt 0 ]]',
        "test ${v} -gt 0",
        "a=(1 2); echo ${a[${v}]}",
        "a=([${v}]=1)",
        "s=abc; echo ${s:${v}}",
        "for ((i = 0; i < ${v}; i++)); do :; done",
        "declare -i n=${v}",
        "let n=${v}",
        "echo $(($v))",
        "cat <<END\n  $((${v}))\nEND",
    ],
)
def test_arithmetic_takes_only_integers(script):
    bash(rendered(script, "shell", "1"))
    assert "integer" in rendered(script, "shell", "x+1", via="task").problems[0].message


@given(
    st.sampled_from(["sql", "python", "shell"]),
    st.lists(st.sampled_from([*NASTY, "<<", "END", "$["])),
)
def test_any_script_can_be_lexed(language, pieces):
    script = "".join(pieces)
    for placeholder in compile_script(script, language).placeholders:
        assert script[placeholder.start] == "$"
    assert isinstance(rendered(script, language, "1").shown, str)


def test_no_value_is_written_into_a_unicode_string():
    [problem] = rendered("select U&'${v}'", "sql", "\\0041", dialect="postgres").problems
    assert "U& string" in problem.message
    assert script_of("select U&'a', '${v}'", "sql", "\\", dialect="postgres").endswith("'\\'")


def test_limits_are_refused():
    assert "placeholders" in compile_script("${v}" * 10_001, "sql").problems[0].message
    assert "nested" in compile_script("$(" * 500, "shell").problems[0].message
    assert "8,000,000" in rendered("'${v}'," * 200, "sql", "x" * 60_000).problems[0].message


def test_rendering_loads_no_lexer():
    code = "import sys, apps.params.rows; print({'sqlglot', 'tree_sitter'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
