"""What an attempt at a dataflow has beyond any SQL: named outputs, and tables to ready."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date
from functools import lru_cache
from typing import TYPE_CHECKING

from apps.executors.job import Job
from apps.params.render import Rendered
from apps.params.template import Template, compile_script
from apps.studio.specs import TaskSettings
from apps.tables.clock import Clock
from apps.tables.definition import Setting
from apps.tables.flows.dataflow import Dataflow
from apps.tables.logical.table import BUSINESS_DATE

if TYPE_CHECKING:
    from apps.tables.flows.shifting import Shifted


@lru_cache(maxsize=256)
def _surveys(flow: Dataflow, setting: Setting) -> dict[str, tuple[Template, Template]]:
    from apps.tables.expressions import sql_of, table
    from apps.tables.flows.graph import Graph
    from apps.tables.flows.runner import referrers_scripts, survey_scripts

    dialect, graph = setting.dialect, Graph(flow, setting)
    scripts = survey_scripts(graph) | referrers_scripts(graph)
    return {
        output.name: (
            compile_script(scripts.get(output.name, ""), "sql", dialect),
            compile_script(sql_of(table(output.table), dialect), "sql", dialect),
        )
        for output in flow.outputs
        if output.writes
    }


@lru_cache(maxsize=256)
def _precaution(flow: Dataflow, setting: Setting) -> tuple[str, Template] | None:
    from apps.tables.flows.graph import Graph
    from apps.tables.flows.overlap import Overlap
    from apps.tables.flows.writing import Writing

    graph = Graph(flow, setting)
    if not (question := Overlap(graph).question()):
        return None
    return question, compile_script(Writing(graph, all_aside=True).script(), "sql", setting.dialect)


def dataflow_job(settings: TaskSettings, job: Job, render: Callable[[Template], Rendered]) -> Job:
    from apps.tables.flows.runner import FlowRunner

    if job.source is None or settings.dataflow is None:
        return job
    setting = settings.setting(job.source.dialect)
    surveys = {
        name: (render(survey).script, render(target).script)
        for name, (survey, target) in _surveys(settings.dataflow, setting).items()
    }
    runner = FlowRunner(settings.dataflow, setting.dialect, surveys)
    if precaution := _precaution(settings.dataflow, setting):
        question, careful = precaution
        runner = replace(runner, question=question, careful_script=render(careful).script)
    if setting.dialect == "mysql" and (day := _business_date(render)):
        clock = Clock(job.timezone, day, day)
        job = replace(job, offset_at=clock.anchor)
        runner = replace(runner, shifted=_shifted(settings.dataflow, setting, clock, render))
    return replace(job, runner=runner)


def _business_date(render: Callable[[Template], Rendered]) -> date | None:
    """Any scope can shadow the built-in, so its value decides."""
    text = render(compile_script(f"'${{{BUSINESS_DATE}}}'", "sql", "mysql")).script
    try:
        return date.fromisoformat(text.strip("'"))
    except ValueError:
        return None


def _shifted(
    flow: Dataflow, setting: Setting, clock: Clock, render: Callable[[Template], Rendered]
) -> "Shifted | None":
    from apps.tables.flows.graph import Graph
    from apps.tables.flows.shifting import Shifted, cuts_by_date, question
    from apps.tables.flows.writing import Writing

    if not (clock.changes and cuts_by_date(flow)):
        return None
    graph = Graph(flow, replace(setting, clock=clock))
    scripts = (Writing(graph, all_aside=careful).script() for careful in (False, True))
    texts = question(Graph(flow, setting)), *scripts
    return Shifted(clock, *(render(compile_script(t, "sql", "mysql")).script for t in texts))
