from datetime import UTC, datetime, timedelta
from random import Random

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.executors.job import OutputSpec
from apps.params.parameter import Parameter
from apps.sources.models import DataSource
from apps.studio import compiler as compiling
from apps.studio.changes import propose
from apps.studio.compiler import Compiler
from apps.studio.models import Workflow
from apps.studio.scoping import Scoping
from apps.studio.specs import Edge, Kind, TaskSettings, TaskSpec, WorkflowSettings
from apps.studio.submit import review
from apps.studio.views.settings.verdict import syntax_findings
from apps.studio.world import Outline
from tests.engine import flow, noop, shell

NOON = datetime(2024, 3, 30, 12, tzinfo=UTC)
DAILY = "0 2 * * *"
# A date only in a month that has a 31st.
MONTH_END = "$[yyyy-MM]-31"


def scope(**values):
    return {name: Parameter(name=name, value=value) for name, value in values.items()}


CHOICES = {
    "time": [NOON, NOON + timedelta(hours=1), NOON + timedelta(hours=40), NOON + timedelta(days=5)],
    "zone": ["UTC", "Pacific/Kiritimati"],
    "script": ["select '${day}', '${v}'", "select ${day}", "select `${v}`", "select ${bizdate}"],
    "name": ["reader", "renamed"],
    "row": [(), (Parameter(name="day", value=MONTH_END, type="DATE"),)],
    "workflow": [{}, scope(day="${end}"), scope(day="1"), scope(day="${sys_plan_day}")],
    "globals": [
        scope(day="1", end="2", v="3"),
        scope(day="1", v="3"),
        scope(day="1", v="3") | {"end": Parameter(name="end", value=MONTH_END, type="DATE")},
        scope(day="1", end="2"),
    ],
    "prompts": [{}, scope(day="${nowhere}"), scope(v="4")],
    "source": ["duckdb", "mysql", None],
    "after": [(Edge(task_id=1),), (), (Edge(task_id=1, previous=True),)],
    "outputs": [(), (OutputSpec(name="v"),)],
    "included": [(1, 2), (2,)],
    "environment": ["", "science"],
    "environments": [["science"], []],
}


@pytest.fixture
def compiled(monkeypatch):
    def compile_with(**chosen):
        c = {name: values[0] for name, values in CHOICES.items()} | chosen
        monkeypatch.setattr(compiling.environments, "names", lambda: c["environments"])
        settings = TaskSettings(source_id=7, after=c["after"], environment=c["environment"])
        tasks = {
            1: TaskSpec(name="maker", kind=Kind.SHELL, settings=TaskSettings(outputs=c["outputs"])),
            2: TaskSpec(
                name=c["name"],
                kind=Kind.SQL,
                script=c["script"],
                params=c["row"],
                settings=settings,
            ),
        }
        shared = WorkflowSettings(timezone=c["zone"], params=tuple(c["workflow"].values()))
        scoping = Scoping(Outline(Workflow(pk=1), shared, tasks), globals_=c["globals"])
        sources = {7 if c["source"] else 8: DataSource(kind=c["source"] or "duckdb")}
        compiler = Compiler(scoping, c["time"], c["prompts"], sources=sources)
        plan = compiler.plan({pk: tasks[pk] for pk in c["included"]})
        codes = [(code.digest, code.script, code.template) for code in compiler.codes.values()]
        return plan, compiler.problems, codes

    return compile_with


def test_a_remembered_task_compiles_as_a_new_one_would(compiled, monkeypatch):
    random = Random(1)
    for _ in range(30):
        base = {name: random.choice(CHOICES[name]) for name in random.sample(list(CHOICES), 4)}
        for name, values in CHOICES.items():
            compiled(**base)
            changed = base | {name: random.choice([v for v in values if v != base.get(name)])}
            with monkeypatch.context() as forgetful:
                forgetful.setattr(compiling, "place_for", lambda inputs: [])
                anew = compiled(**changed)
            assert compiled(**changed) == anew, changed


@pytest.mark.parametrize(
    "chosen",
    [
        pytest.param({"row": CHOICES["row"][1]}, id="its own value"),
        pytest.param({"workflow": scope(day="${end}"), "globals": CHOICES["globals"][2]}, id="far"),
    ],
)
def test_a_task_that_was_sound_in_march_is_refused_in_april(compiled, chosen):
    plan, problems, _ = compiled(**chosen)
    assert problems == []
    assert compiled(**chosen, time=NOON + timedelta(hours=1))[0].nodes[2] is plan.nodes[2]
    [problem] = compiled(**chosen, time=NOON + timedelta(days=5))[1]
    assert "2024-04-31" in problem.message


def test_a_sound_task_is_refused_once_a_second_upstream_produces_its_variable(engine):
    def apply(*outputs):
        engine.apply(
            flow("one", shell("t", outputs=[{"name": "v"}]), schedule=DAILY),
            flow("two", shell("t", outputs=list(outputs)), schedule=DAILY),
        )

    apply()
    engine.apply(flow("w", shell("a", 'echo "${v}"', after=["one.t", "two.t"]), schedule=DAILY))
    apply({"name": "v"})
    [problem] = review(engine.user, [propose(engine.workflow("w"), ())], NOON).problems
    assert problem.message == "a: one.t and two.t each produce v. Rename one of them."


def test_an_unchanged_edge_waits_for_slots_once_its_upstream_has_moved_out(engine):
    engine.apply(flow("w", noop("a"), noop("b", after=["a"]), schedule=DAILY))
    a, b = engine.task("a").pk, engine.task("b").pk
    proposal = propose(engine.workflow("w"), ())
    assert Compiler(Scoping(proposal), NOON).plan({b: proposal.tasks[b]}).nodes[b].slot_edges == ()
    alone = Outline(proposal.workflow, proposal.settings, tasks := {b: proposal.tasks[b]})
    assert Compiler(Scoping(alone), NOON).plan(tasks).nodes[b].slot_edges == (Edge(task_id=a),)


def test_a_review_asks_no_more_for_more_neighbours_or_readers_of_a_secret(engine):
    secret = {"name": "key", "value": "hush", "secret": True}

    def queries(*names):
        readers = [shell(name, 'echo "${key}"', after=[f"up_{name}.t"]) for name in names]
        engine.apply(
            *(flow(f"up_{name}", noop("t"), schedule=DAILY) for name in names),
            flow("w", noop("t"), *readers, schedule=DAILY, params=[secret]),
            *(flow(f"down_{name}", noop("t", after=["w.t"]), schedule=DAILY) for name in names),
        )
        proposals = [propose(engine.workflow("w"), ())]
        assert review(engine.user, proposals, NOON).problems == []
        with CaptureQueriesContext(connection) as captured:
            review(engine.user, proposals, NOON)
        return len(captured)

    assert queries("a") == queries("a", "b", "c")


def test_checking_more_scripts_asks_no_more(engine):
    engine.apply(flow("w", shell("a", "if"), shell("b", "if")))
    counts = []
    for names in ("a", "ab"):
        workflow, task_ids = engine.workflow("w"), [engine.task(name).pk for name in names]
        with CaptureQueriesContext(connection) as captured:
            assert len(syntax_findings(workflow, task_ids)) == len(names)
        counts.append(len(captured))
    assert counts[0] == counts[1]
