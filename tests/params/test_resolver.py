import pytest

from apps.errors import Refused
from apps.params.parameter import MASK, Source
from apps.params.render import render
from apps.params.resolver import Resolved, resolve, resolve_scope
from apps.params.template import compile_script
from tests.params.helpers import CONTEXT, row, scopes

INHERITED = row("x", inherited=True)


def first(rows, **outer):
    return resolve(rows, scopes(**outer), CONTEXT)[0]


def test_the_record_tells_the_story():
    outer = {"workflow": [row("x", "bizdate", set_by="bo")], "global": [row("x", "g")]}
    record = first([row("x", "$[MMdd,-1d]", set_by="ada")], **outer)
    assert (record.value, record.source, record.set_by) == ("0114", "task", "ada")
    assert [label for label, _ in record.steps] == ["plan time", "-1d", "MMdd"]
    assert [(s.source, s.value) for s in record.shadowed] == [
        ("workflow", "20250114"),
        ("global", "g"),
    ]
    assert Resolved.model_validate_json(record.model_dump_json()) == record


@pytest.mark.parametrize("winner", range(len(Source)))
def test_the_nearest_scope_wins(winner):
    outer = {source.value: [row("x", source.value)] for source in list(Source)[winner:]}
    assert first(outer.pop("task", [INHERITED]), **outer).value == list(Source)[winner]


def test_references_look_outwards():
    record = first(
        [row("x", "${x}/${y}"), row("y", "task")],
        workflow=[row("x", "${y}"), row("y", "default")],
        trigger=[row("y", "given")],
    )
    assert (record.value, record.untrusted, record.built_from) == ("given/task", True, ["x", "y"])
    outer = scopes(workflow=[row("x", "${x}!")], **{"global": [row("x", "g")]})
    assert resolve_scope(Source.WORKFLOW, outer, CONTEXT)[0].value == "g!"


def test_a_variable_is_never_evaluated():
    assert first([INHERITED], variable=[row("x", "$[yyyy]${y}")]).value == "$[yyyy]${y}"


@pytest.mark.parametrize(
    ("rows", "outer", "cause"),
    [
        (
            [row("x", "${y}"), row("y", "${x}")],
            {},
            "Parameter x: These values form a cycle: x → y → x",
        ),
        ([row("x")], {"workflow": [row("x", "1")]}, "no value"),
        ([INHERITED], {}, "inherited"),
        ([INHERITED], {"variable": [row("x")], "workflow": [row("x", "1")]}, "no value yet"),
        ([INHERITED], {"trigger": [row("x", "${y}")], "workflow": [row("y", "1")]}, "cannot refer"),
        (
            [INHERITED],
            {"trigger": [row("x", "a")], "workflow": [row("x", "1", type="LONG")]},
            "LONG",
        ),
        ([row("x", "1", type="DATE")], {"prompt": [row("x", "a")]}, "DATE"),
        ([INHERITED], {"trigger": [row("x", "a'")], "workflow": [row("x", "1", raw=True)]}, "raw"),
        (
            [INHERITED],
            {"trigger": [row("y", "a'")], "workflow": [row("x", "${y}", raw=True)]},
            "raw",
        ),
        ([row(f"p{n}", f"${{p{n + 1}}}") for n in range(50)], {}, "deep"),
        ([*(row(f"p{n}", f"${{p{n + 1}}}" * 10) for n in range(10)), row("p10", "x")], {}, "limit"),
    ],
)
def test_what_cannot_resolve_says_why(rows, outer, cause):
    record = first(rows, **outer)
    assert record.value is None
    assert cause in record.problems[0].message


def test_a_trigger_cannot_mark_its_value_raw():
    assert not first([INHERITED], trigger=[row("x", "a'", raw=True)]).raw


@pytest.mark.parametrize("language", ["sql", "python", "shell"])
def test_secrets_are_used_but_never_shown(language):
    template = compile_script("'${url}', '${n}'", language)
    rows = [row("url", "db:${key}"), row("n", "1")]
    outer = scopes(workflow=[row("key", secret_id=1), row("n", secret_id=2)])
    result = render(template, rows, outer, CONTEXT, lambda p: {1: "hunter'2"}[p.secret_id])
    assert "hunter" in result.script + result.prelude
    assert "hunter" not in repr(result)
    assert {"hunter'2", "db:hunter'2"} <= set(result.secrets)
    assert [result.shown[slice(*record.spans[0])] for record in result.params] == [MASK, "1"]


def test_errors_hold_no_secret():
    def refuse(parameter):
        raise Refused("Not for this workflow.")

    rows = [row("x", secret_id=1, type="INTEGER")]
    assert resolve(rows, {}, CONTEXT)[0].value == MASK
    [wrong] = resolve(rows, {}, CONTEXT, lambda p: "hunter2")
    assert wrong.problems and "hunter2" not in wrong.model_dump_json()
    assert "Not for" in resolve(rows, {}, CONTEXT, refuse)[0].problems[0].message
    typed = first([row("x", secret_id=1)], prompt=[row("x", "hunter2")])
    assert typed.secret and "hunter2" not in typed.model_dump_json()
