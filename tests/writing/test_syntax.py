import pytest

from apps.params.template import compile_script
from apps.sources.models import DataSource
from apps.studio.views.writing.script_syntax import python_problems, shell_problems
from apps.studio.views.writing.sql_syntax import sql_problems
from apps.studio.views.writing.tokens import statement_at

VALUES = {"n": "5", "day": "20240131", "filter": "and a = 1", "way": "desc"}
EVERYWHERE = [
    "select * from t_${day} where a > ${n} ${filter} order by a ${way} limit ${n}",
    "select ${unknown} from t; ${statement}; select 1 from t ${clause} order by 1",
    "select '${a}', '$[yyyy-MM-dd]', ')' -- it's (\n/* , from */;;",
    "select form, orders, grout from t form where t.wher = 1",
]
VALID = {
    "duckdb": ["from t select * exclude (a), [x + 1 for x in l], {'a': 1},", "pivot t on a"],
    "postgresql": [
        "create rule r as on insert to t do (select 1; select t.from from t)",
        "select from t where a operator(pg_catalog.=) 1 order by a using <=",
        "do $$ begin raise notice '('; end $$; vacuum (analyze) t; listen x",
        "create function f() returns int begin atomic select 1; end; select 1 as and, a[1:2]",
    ],
    "mysql": [
        "delimiter //\ncreate procedure p() begin select 1; end//\ndelimiter ;",
        "select 'it\\'s (', @from, `a(` from t # it's\n; lock tables t read",
        "create procedure p() begin inserts: loop if 1 then leave inserts; end if; end loop; end",
    ],
    "sqlite": ["pragma user_version = 3; create trigger g after insert on t begin select 1; end"],
}
WRONG = [
    ("select 1;\nselect * form t", "form", "from"),
    ("select * form orders", "form", "from"),
    ("select 1 /* open; select 2", "/* open; select 2", None),
    ("SELCT 1", "SELCT", "SELECT"),
    ("select a from t wher a = 1", "wher", "where"),
    ("select 'é😀', (1 + 2 from t", "(", None),
    ("select 1)", ")", None),
    ("select 'open\nfrom t", "'open", None),
    ("select 'ééé' from t where a > ${n} and", "and", None),
]


@pytest.fixture(params=VALID)
def source(request, project):
    if request.param == "duckdb":
        return project.sources.get()
    return DataSource(project=project, name="other", kind=request.param)


def test_valid_sql_is_never_marked(source):
    for script in EVERYWHERE + VALID[source.kind]:
        assert sql_problems(script, source, VALUES) == [], script


def test_a_mistake_in_sql_is_marked_where_it_is(source):
    for script, text, fix in WRONG:
        [problem] = sql_problems(script, source, VALUES)
        assert (script[problem.start : problem.end], problem.fix) == (text, fix), script


@pytest.mark.filterwarnings("ignore:invalid escape sequence")
@pytest.mark.parametrize(
    ("language", "script", "line"),
    [
        ("python", "x = ${n} ${op} 1\ny = f'${a}' + '$[yyyy]'", None),
        ("python", "import re\nre.compile('\\d')", None),
        ("python", "x = '${a}'\nif x\n    pass", 2),
        ("python", "if 1:\npass", 2),
        ("python", "x = (1,\n", 1),
        ("shell", "echo $<a> $[yyyy-MM,(-1d] ${x:-1}\nshopt -s extglob\nls !(a)", None),
        ("shell", "echo ${a}\nfi", 2),
        ("shell", "if true; then\n  echo\n", 2),
        ("shell", "echo\necho 'a", 2),
    ],
)
def test_python_and_shell(language, script, line):
    check = python_problems if language == "python" else shell_problems
    assert [p.line for p in check(compile_script(script, language))] == ([line] if line else [])


def test_checking_shell_runs_nothing(tmp_path):
    shell_problems(compile_script(f"set +n\ntouch {tmp_path}/a; $(touch {tmp_path}/b)", "shell"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("a ';|'; b", "a ';';"),
        ("a;| b", "a;"),
        ("a; |b", "b"),
        ("a; -- one|\nb", "a;"),
        ("a;\n|\nb", "a;"),
        ("a;\n-- about| b;\nb", "b"),
        ("a;\n |  b", "b"),
        ("a\n|\nb; c", "a\n\nb;"),
        ("create trigger t begin a|; b; end; c", "create trigger t begin a; b; end;"),
        ("a; b| /* c; d", "b /* c; d"),
        ("begin; a|; end", "a;"),
        ("-- nothing|;\n;", None),
    ],
)
def test_the_statement_at_the_cursor(marked, expected):
    script = marked.replace("|", "")
    span = statement_at(script, "sqlite", marked.index("|"))
    assert (span and script[slice(*span)]) == expected
