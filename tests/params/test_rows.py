import pytest

from apps.params.rows import check_script, dialog_rows
from apps.params.template import compile_script
from tests.params.helpers import CONTEXT, row, scopes


def states(script, language="shell", saved=(), outer=("dt",)):
    rows = dialog_rows(compile_script(script, language), saved, outer)
    return {
        r.name: "ignored" if r.ignore else "inherited" if r.inherited else r.value for r in rows
    }


def check(script, language="sql", saved=(), **outer):
    return check_script(compile_script(script, language), saved, scopes(**outer), CONTEXT)


def test_untouched_rows_follow_the_script():
    script = "select ${dt}, $<bizdate>, ${new}, '$[yyyy]', '$[0]', ${a-b} -- ${old}"
    assert states(script, "sql") == {
        "dt": "inherited",
        "bizdate": "bizdate",
        "new": None,
        "$[yyyy]": "$[yyyy]",
        "${a-b}": None,
    }


def test_settings_come_back_with_the_placeholder():
    saved = [row("a", "1"), row("b", "2", by_hand=True)]
    assert states("", "sql", saved) == {"b": "2"}
    assert states("${a}", "sql", saved) == {"a": "1", "b": "2"}


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("x=1; echo ${x} ${HOME}", {"x": "ignored", "HOME": "ignored"}),
        ("for x in a; do echo ${x}; done", {"x": "ignored"}),
        ("read -r -p y x; echo ${x} ${y}", {"x": "ignored", "y": None}),
        ("for ((i=0; i<2; i++)); do echo ${i}; done", {"i": "ignored"}),
        ("f() { local x; echo ${x}; }", {"x": "ignored"}),
        ("x=1; echo ${x} $<x>", {"x": None}),
        ('export x="${x}"', {"x": None}),
        ("echo ${1} ${x:-d} $y ${PWD%/*} '${z:0:1}' \\${w} # ${c}", {}),
        ("f=a.csv; echo ${f%.csv}", {}),
        ("echo $dt ${bizdate:0:6}", {"dt": "inherited", "bizdate": "bizdate"}),
        ("rm -r out/${day:0:6}", {"day": None}),
        ("cat <<END\n  ${day:0:6}\nEND", {"day": None}),
    ],
)
def test_shell_keeps_its_own_variables(script, expected):
    assert states(script) == expected


def test_problems_point_into_the_script():
    script = "select '上',\n'$[yyyymmdd]',\n${x}, ${yyyy-MM}"
    assert [(p.line, script[p.start : p.end], p.fix) for p in check(script)] == [
        (2, "$[yyyymmdd]", "$[yyyyMMdd]"),
        (3, "${x}", None),
        (3, "${yyyy-MM}", "$[yyyy-MM]"),
    ]
    ignored = [row(name, ignore=True) for name in ("$[yyyymmdd]", "x", "${yyyy-MM}")]
    assert check(script, saved=ignored) == []


def test_a_bare_date_is_offered_quotes():
    [problem] = check("where pt = ${sys_biz_day} or pt = '${sys_biz_day}' or n = ${bizdate}")
    assert (problem.warning, problem.fix) == (True, "'${sys_biz_day}'")


def test_submit_asks_which_is_meant_until_the_row_is_touched():
    script, workflow = "dt=1; echo ${dt}", [row("dt", "2")]
    assert "Which is meant" in check(script, "shell", workflow=workflow)[0].message
    assert check(script, "shell", [row("dt", ignore=True)], workflow=workflow) == []


def test_a_variable_that_will_be_produced_passes():
    saved = [row("y", "${x}0", type="INTEGER")]
    assert check("select ${x}, ${y}", saved=saved, variable=[row("x")]) == []


def test_a_misspelt_built_in_in_a_script_is_named():
    assert "Did you mean ${bizdate}?" in check("select '${bizdata}'")[0].message
