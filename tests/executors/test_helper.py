"""The `dateloom` module, from inside Python tasks."""

import base64
from datetime import UTC, datetime
from itertools import count

import pytest

from apps.executors.job import Output, OutputSpec
from apps.params.context import Context
from apps.params.dialog import dialog_rows
from apps.params.parameter import Parameter, Source
from apps.params.render import render
from apps.params.template import compile_script
from apps.projects.models import Project
from tests.databases import SERVERS, scratch_source
from tests.executors.jobs import ENDLESS_QUERY, run, running, succeed

PROJECT_IDS = count(910_000, 10)
IMPORT = "from dateloom import *\nfrom datetime import *\nfrom decimal import Decimal\n"
REFUSED = """
def refused(cause, function, *arguments, **options):
    try:
        function(*arguments, **options)
    except DateloomError as error:
        assert cause in str(error), error
    else:
        assert False, cause
"""


@pytest.fixture
def own(transactional_db):
    """A project whose folders no other test has used."""
    return Project.objects.create(pk=next(PROJECT_IDS), name="own")


@pytest.mark.parametrize(
    ("script", "names"),
    [
        (
            "from dateloom import params\nparams['a'], params.get('outer'), params.get('no')",
            "a outer",
        ),
        ("from dateloom import (\n show,\n params as p,\n)\nf\"{p['a']}\"; params['b']", "a"),
        ("import os, dateloom as d\nd.params['a'], '${b}', d.params['c' + x]", "a b"),
        ("from dateloom import *\n# params['a']\n\"params['b']\", x.params['c'], params['é']", "é"),
        ("# from dateloom import params\nparams = {'a': 1}\nparams['a']", ""),
    ],
)
def test_a_name_looked_up_in_params_gets_a_row(script, names):
    rows = dialog_rows(compile_script(script, "python"), [], {"outer"})
    assert [row.name for row in rows] == names.split()


def test_params_are_typed_and_secrets_stay_masked():
    rows = [
        Parameter(name="day", value="$[yyyyMMdd-1]", type="DATE"),
        Parameter(name="at", value="2026/03/01T080910.5-03:30", type="TIMESTAMP"),
        Parameter(name="n", value="+07", type="INTEGER"),
        Parameter(name="on", value="TRUE", type="BOOLEAN", by_hand=True),
    ]
    outer = {name: Parameter(name=name, secret_id=1) for name in ("key", "unread")}
    script = """import sys
from dateloom import params
print(repr(params["day"]), params["at"], params["n"] + 1, params["key"], len(params["key"]))
print(sorted(params), "pyarrow" in sys.modules)
params["un" + "read"]
"""
    context = Context(datetime(2026, 3, 1, tzinfo=UTC), "UTC")
    scopes = {Source.GLOBAL: outer}
    rendered = render(compile_script(script, "python"), rows, scopes, context, lambda _: "hush'")
    assert rendered.script == rendered.shown == script
    outcome = run("python", script, values=rendered.values, secrets=rendered.secrets)
    assert outcome.log.splitlines()[:2] == [
        "datetime.date(2026, 2, 28) 2026-03-01 08:09:10.500000-03:30 8 ****** 5",
        "['at', 'day', 'key', 'n', 'on'] False",
    ]
    assert outcome.error_line == 5
    assert "no parameter unread" in outcome.error


def test_outputs_keep_their_types_and_lines():
    script = """
for name, value in dict(n=3, day=date(2026, 1, 2), text="a\\nb", none=None, stray=1).items():
    output(name, value)
"""
    specs = [OutputSpec(name=name, default="?") for name in ("n", "day", "text", "none")]
    outcome = succeed("python", IMPORT + script, outputs=specs)
    assert outcome.outputs == [
        Output("n", "3", "LONG"),
        Output("day", "2026-01-02", "DATE"),
        Output("text", "a\nb"),
        Output("none", "?"),
    ]
    assert "declares no variable stray" in outcome.log


def test_without_pyarrow_a_list_is_shown_and_query_says_what_is_missing():
    script = """
import sys
sys.modules["pyarrow"] = None
show([{"n": 2**60, "x": float("nan"), "on": True}, {"n": 1, "x": 1.0, "word": "hush\\ud800"}])
show([{"n": n} for n in range(50_000)])
query("select 1")
"""
    outcome = run("python", IMPORT + script, secrets=["hush"])
    first, second = outcome.results
    assert first.columns == ["n", "x", "on", "word"]
    assert repr(first.rows) == repr(
        [[str(2**60), "nan", True, None], [1, 1.0, None, "******\ufffd"]]
    )
    assert (len(second.rows), second.truncated) == (10_000, True)
    assert "query() needs pyarrow" in outcome.error


def test_a_script_that_does_not_use_the_module_does_not_load_it():
    script = "import sys; print({'dateloom', 'socket', 'json'} & set(sys.modules))"
    assert succeed("python", script).log == "set()\n"


def test_tables_of_each_library_are_written_read_and_shown(own):
    Project.objects.create(name="other").sources.create(name="theirs")
    script = """
import pandas, polars
from concurrent.futures import ThreadPoolExecutor
from matplotlib.figure import Figure

frame = pandas.DataFrame({"city": pandas.Categorical(["a", "a", "b"]), "n": [1, 2, 3]})
assert write("sums", frame.groupby("city").sum()) == 2
write("main.sums", polars.LazyFrame({"n": [4], "city": ["c"]}), mode="append")
write("sums", [{"city": "d"}, {"city": "e", "n": 5}], mode="append")
assert write("sums", [], mode="append") == 0
refused("already", write, "sums", query("from range(300000)"))
refused("mode", write, "sums", frame, mode="overwrite")
refused("values of n do not fit", write, "mixed", [{"n": 1}, {"n": "one"}])
refused("not a table", write, "sums", "text")
refused("more than read", query, "delete from sums")
refused("no data source theirs. It has: warehouse.", query, "select 1", source="theirs")
refused("one ? for each", query, "select '?'", [1])
refused("source=", query, "select 1", "warehouse")
assert write("many", query("from range(300000)")) == 300000
with ThreadPoolExecutor(20) as pool:
    assert list(pool.map(lambda n: query("select ?", [n])[0][0].as_py(), range(40))) == [*range(40)]
show(polars.from_arrow(query("from sums order by city")))
show(pandas.DataFrame({"at": [pandas.Timestamp("2026-01-02 03:04:05.000000006")]}))
show(Figure(figsize=(1, 1)))
"""
    outcome = succeed("python", IMPORT + REFUSED + script, project_id=own.pk)
    sums, times, figure = outcome.results
    assert sums.rows == [["a", 3], ["b", 3], ["c", 4], ["d", None], ["e", 5]]
    assert times.rows == [["2026-01-02 03:04:05.000000006"]]
    assert base64.b64decode(figure.figure.removeprefix("data:image/png;base64,"))[1:4] == b"PNG"


@pytest.mark.parametrize("kind", ["sqlite", *SERVERS])
def test_a_temporary_run_binds_and_writes_on_the_development_connection(own, kind):
    script = r"""
words = ["it's", "back\\", "\\'; --", "? :w %s", "中\n文"]
rows = [{"w": w, "n": n, "d": date(2026, 1, n + 1)} for n, w in enumerate(words)]
write("words", rows, source="sales")
for n, w in enumerate(words):
    sql = "select n, '?' as q /* ? */ from words where w=? and n=0-?"
    found = query(sql, [w, -n], source="sales")
    assert found.to_pylist() == [{"n": n, "q": "?"}], found
values = {"all": words[:3], "d": date(2026, 1, 2), "unused": None}
print(query("select n from words where w in :all and d > :d", values, source="sales").to_pylist())
"""
    with scratch_source(own, kind, development=True) as source:
        outcome = succeed("python", IMPORT + script, project_id=own.pk, temporary=True)
        assert outcome.log == "Using the development connection of sales.\n[{'n': 2}]\n"

        counting = "select count(*) from words"
        outcome = succeed("sql", counting, source=source, temporary=True)
        assert outcome.log.startswith("Using the development connection of sales.\n")
        assert outcome.results[0].rows == [[5]]
        outcome = run("sql", counting, source=source, has_files=kind not in SERVERS)
        assert outcome.log.startswith("Using the production connection of sales.\n")
        assert "words" in outcome.error


def test_a_stop_cancels_a_query(own):
    script = f"query({ENDLESS_QUERY!r})"
    with running("python", IMPORT + script, until="Using", project_id=own.pk) as (future, stop, _):
        stop.set()
        assert future.result().state == "stopped"
